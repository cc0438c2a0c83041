//! What the readers of items and of codes share.

use std::path::Path;

use anyhow::ensure;
use rushlane::Timestamp;
use rushlane_ingest::{Format, ReadOptions, TextTable};
use serde::Serialize;

const LISTED_PROBLEMS: usize = 100;

/// How to read a file. Whatever is not set is detected.
#[derive(Clone, Default)]
pub struct SheetOptions {
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// A label such as `gbk`.
    pub encoding: Option<String>,
    /// The line that names the columns. 0 says that a list of codes has none.
    pub header_line: Option<u64>,
    /// The column that holds the codes.
    pub column: Option<String>,
}

impl SheetOptions {
    /// With `fields`, the file is read as if it had no header.
    pub(super) fn open(
        &self,
        path: &Path,
        fields: Option<Vec<String>>,
    ) -> anyhow::Result<TextTable> {
        let options = ReadOptions {
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
            header_lines: self.header_line.filter(|&line| line > 0).map(|line| line..=line),
            expected_columns: self.column.iter().cloned().collect(),
            fields,
            ..ReadOptions::default()
        };
        TextTable::open(path, &options)
    }
}

/// What a person should see before the rows of a file are used.
#[derive(Serialize)]
pub struct Findings {
    /// The columns' names as written.
    pub columns: Vec<String>,
    /// The first 100 rows that cannot be used.
    pub problems: Vec<RowProblem>,
    /// The number of all such rows.
    pub problem_count: usize,
    /// What was guessed or left out.
    pub notices: Vec<String>,
    /// The encoding of a text file.
    pub encoding: Option<&'static str>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The other sheets that have cells, unless one was chosen.
    pub other_sheets: Vec<String>,
}

/// A row that cannot be used.
#[derive(Serialize)]
pub struct RowProblem {
    /// The line on which it starts.
    pub line: u64,
    /// What is wrong with it.
    pub reason: String,
}

/// Converts each row that is not blank. `convert` gets its line and its cells, and may leave it out.
pub(super) fn read_rows<T>(
    table: &TextTable,
    max_rows: usize,
    mut convert: impl FnMut(u64, &[String]) -> Result<Option<T>, String>,
) -> anyhow::Result<(Vec<T>, Findings)> {
    let (source, mut values, mut problems, mut problem_count, mut rows) =
        (&table.source, Vec::new(), Vec::new(), 0, 0);
    let mut notices = table.read(|line, cells| {
        rows += 1;
        ensure!(rows <= max_rows, "{} has more than {max_rows} rows; split it", source.name);
        let is_blank = |cells: &[String]| cells.iter().all(|cell| cell.trim().is_empty());
        match cells
            .and_then(|cells| if is_blank(&cells) { Ok(None) } else { convert(line, &cells) })
        {
            Ok(value) => values.extend(value),
            Err(reason) => {
                problems.extend(
                    (problem_count < LISTED_PROBLEMS).then_some(RowProblem { line, reason }),
                );
                problem_count += 1;
            }
        }
        Ok(())
    })?;
    ensure!(values.len() + problem_count > 0, "{} has no rows", source.name);
    if source.encoding_is_guess {
        notices.push(format!(
            "the encoding {} is a guess; if the text looks wrong, name another",
            source.encoding
        ));
    }
    if let Some(sheet) = source.sheet.as_ref().filter(|_| !source.unread_sheets.is_empty()) {
        notices.push(format!("the sheet {sheet:?} was read, and not {:?}", source.unread_sheets));
    }
    let findings = Findings {
        columns: table.names().to_vec(),
        problems,
        problem_count,
        notices,
        encoding: (source.format != Format::Xlsx).then_some(source.encoding),
        sheet: source.sheet.clone(),
        other_sheets: source.unread_sheets.clone(),
    };
    Ok((values, findings))
}

/// Whether `name` is one of `headings`, whatever its case and its separators.
pub(super) fn matches_heading(name: &str, headings: &[&str]) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_uppercase)
    }
    headings.iter().any(|heading| letters(heading).eq(letters(name)))
}

/// The position of the column that has one of `headings`.
pub(super) fn find_column(names: &[String], headings: &[&str]) -> anyhow::Result<Option<usize>> {
    let is_match = |&index: &usize| matches_heading(&names[index], headings);
    match Vec::from_iter((0..names.len()).filter(is_match))[..] {
        [first, second, ..] => anyhow::bail!(
            "the columns {:?} and {:?} could both be {}; rename one",
            names[first],
            names[second],
            headings[0]
        ),
        ref found => Ok(found.first().copied()),
    }
}

/// Reads a code or a SKU, unless a spreadsheet has changed it.
pub(super) fn identifier<'a>(text: &'a str, table: &TextTable) -> Result<&'a str, String> {
    const ERRORS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];
    const ADVICE: &str = "format the column as text, and enter it again";
    // A long number such as `6.90123E+12` has lost its last digits.
    if text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok() {
        Err(format!("a spreadsheet has rounded {text}; {ADVICE}"))
    } else if table.source.format == Format::Xlsx && text.parse::<Timestamp>().is_ok() {
        Err(format!("a spreadsheet has turned it into the date {text}; {ADVICE}"))
    } else if ERRORS.contains(&text) {
        Err(format!("{text} is the error of a formula"))
    } else {
        // Exports use these two forms to keep a spreadsheet from changing a text.
        let in_formula = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
        Ok(in_formula.or(text.strip_prefix('\'')).unwrap_or(text))
    }
}
