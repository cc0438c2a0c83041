//! Writes rows as CSV, escaped so that a spreadsheet treats users' text as text.

use std::io::{self, Write};

use jiff::tz::TimeZone;

use super::cell::{Cell, EXACT_DIGITS};
use crate::output::decimal;

/// Without it, Excel reads the file in the system's code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn write_header(out: &mut impl Write, columns: &str) -> io::Result<()> {
    write!(out, "{BYTE_ORDER_MARK}{columns}\r\n")
}

/// Times are in UTC unless there is a `zone`.
pub fn encode(
    rows: impl Iterator<Item = Vec<Cell>>,
    zone: Option<&TimeZone>,
) -> anyhow::Result<Vec<u8>> {
    let text = |cell| match cell {
        Cell::Empty => String::new(),
        Cell::Text(lines) => Vec::from_iter(lines.iter().map(|line| escape(line))).join("\n"),
        Cell::Word(word) => word,
        // A semicolon may start a new cell, as in `escape`.
        Cell::Json(json) => json.replace(';', "\\u003b"),
        Cell::Number(units, scale) => decimal(units, scale),
        Cell::Time(time) => match zone {
            Some(zone) => time.display_with_offset(zone.to_offset(time)).to_string(),
            None => time.to_string(),
        },
    };
    let mut writer =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(text))?;
    }
    Ok(writer.into_inner()?)
}

/// Escapes a user's text: an apostrophe goes before anything that a spreadsheet would run as a
/// formula or lose digits of. In locales whose list separator is a semicolon, a spreadsheet starts
/// a new cell after each one, so each part is escaped separately.
fn escape(text: &str) -> String {
    let guard = |part: &str| {
        // An apostrophe gets another, so that removing one always gives the original.
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(FORMULA_STARTS);
        if is_formula || part.starts_with('\'') || loses_digits(part) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    text.split(';').map(guard).collect::<Vec<_>>().join(";")
}

fn loses_digits(text: &str) -> bool {
    let is_number = text.starts_with(|it: char| it.is_ascii_digit()) && text.parse::<f64>().is_ok();
    is_number
        && (text.len() > EXACT_DIGITS
            || text.contains(['e', 'E', '.'])
            || text.len() > 1 && text.starts_with('0'))
}
