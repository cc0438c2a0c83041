//! Reports on standard output.

use std::io::{ErrorKind, Write, stdout};

use indicatif::HumanCount;

/// Prints a line. It is not an error if the reader, such as `head`, has closed the pipe.
pub fn line(text: impl std::fmt::Display) -> anyhow::Result<()> {
    match writeln!(stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(report: &impl serde::Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string_pretty(report)?)
}

/// A number with thousands separators.
pub fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

/// Replaces control characters, so that text from a file or a server cannot control the terminal.
pub fn printable(text: &str) -> String {
    let changes_direction = |it| matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|it: char| it.is_control() || changes_direction(it), " ")
}

/// Aligns rows: the first column to the left, the others to the right.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let cell = |(column, text): (usize, &String)| {
        let width = width(column).unwrap_or(0);
        if column == 0 { format!("{text:<width$}") } else { format!("  {text:>width$}") }
    };
    let lines = rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>());
    lines.collect::<Vec<_>>().join("\n")
}

/// A number with exactly `scale` decimal places.
pub fn decimal(units: i128, scale: u64) -> String {
    let places = scale as usize;
    let digits = format!("{:0width$}", units.unsigned_abs(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!(
        "{}{whole}{}{fraction}",
        if units < 0 { "-" } else { "" },
        if places > 0 { "." } else { "" }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_keeps_every_digit_and_its_sign() {
        let amounts = [(5, 2), (-5, 2), (-1_200, 2), (0, 3), (7, 0), (9_007_199_254_740_991, 18)];
        let expected = ["0.05", "-0.05", "-12.00", "0.000", "7", "0.009007199254740991"];
        assert_eq!(amounts.map(|(units, scale)| decimal(units, scale)), expected);
    }
}
