//! Finds a table's delimiter and its header.

use std::collections::BTreeMap;
use std::io;

use anyhow::{bail, ensure};

use super::delimited::DelimitedReader;
use super::lines::Lines;
use super::options::ReadOptions;
use super::row::RowContent;

const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
const SAMPLED_ROWS: usize = 100;
const MAX_TITLE_ROWS: usize = 20;

#[derive(Clone, Default)]
pub struct Layout {
    pub delimiter: u8,
    /// Whether the table is written as `a, b, c`.
    pub is_padded: bool,
    pub names: Vec<String>,
    /// How many rows come before the data, including the header.
    pub leading_rows: usize,
    pub header_line: Option<u64>,
}

struct SampledRow {
    line: u64,
    /// This is empty for a malformed row.
    cells: Vec<String>,
    is_padded: bool,
}

type Sample = Vec<SampledRow>;

pub fn detect(
    open: impl Fn() -> io::Result<Lines>,
    options: &ReadOptions,
) -> anyhow::Result<Layout> {
    let first = open()?.next()?.map(|line| line.bytes).unwrap_or_default();
    // Excel writes and understands a first line such as `sep=;`.
    let declared = match first.trim_ascii_start().strip_prefix(b"sep=") {
        Some([delimiter, rest @ ..]) if rest.trim_ascii().is_empty() => Some(*delimiter),
        _ => None,
    };
    let given = options.delimiter.or(declared);
    let mut best = None::<(_, u8, Sample)>;
    for delimiter in given.map_or(DELIMITERS.to_vec(), |it| vec![it]) {
        let sample = read_sample(DelimitedReader::new(open()?, delimiter))?;
        let may_be_decimal = delimiter == b',' && given.is_none();
        let looks_decimal = may_be_decimal && splits_only_digits(&sample);
        if looks_decimal && options.has_decimal_comma {
            continue;
        }
        let loses_ties = looks_decimal || may_be_decimal && options.has_decimal_comma;
        let (rows, width) = most_common_width(&sample);
        // Decimal commas split the data rows but not the header, so the true delimiter gives one
        // more row of the usual width.
        let splits_header = sample.first().is_some_and(|row| row.cells.len() > 1);
        let fits = splits_header || !options.starts_with_header;
        let is_table = fits && width > 1 && rows * 2 >= sample.len().min(4);
        let score = (is_table, rows, !loses_ties, width);
        if best.as_ref().is_none_or(|(best, ..)| is_table && score > *best) {
            best = Some((score, delimiter, sample));
        }
    }
    let Some(((.., width), delimiter, sample)) = best else { bail!("it has no delimiter") };
    let start = usize::from(declared.is_some());
    if let Some(names) = &options.fields {
        return Ok(Layout {
            delimiter,
            is_padded: names.len() > 1
                && sample.iter().skip(start).all(|row| row.is_padded || row.cells.len() < 2),
            names: names.clone(),
            leading_rows: start,
            header_line: None,
        });
    }
    let top = || sample.iter().enumerate().skip(start).take(MAX_TITLE_ROWS);
    let has_expected_names = |cells: &[String]| {
        options.expected_columns.iter().all(|name| cells.iter().any(|it| it.trim() == name))
    };
    let by_names = top()
        .find(|(_, row)| !options.expected_columns.is_empty() && has_expected_names(&row.cells));
    let header = by_names
        .or_else(|| {
            top().find(|(_, row)| options.starts_with_header || !is_title(&row.cells, width))
        })
        .or_else(|| top().next());
    let Some((index, &SampledRow { line, ref cells, is_padded })) = header else {
        return Ok(Layout { delimiter, leading_rows: start, ..Layout::default() });
    };
    ensure!(
        !cells.is_empty(),
        "its header, on line {line}, has an unclosed quote or undecodable bytes"
    );
    let mut names: Vec<_> = cells.iter().map(|cell| cell.trim().to_owned()).collect();
    while names.len() > width && names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    Ok(Layout { delimiter, is_padded, names, leading_rows: index + 1, header_line: Some(line) })
}

/// Whether a space follows each delimiter that has a cell after it.
fn is_padded(row: &[u8], delimiter: u8) -> bool {
    let (mut is_quoted, mut has_space) = (false, false);
    for pair in row.trim_ascii_end().windows(2) {
        is_quoted ^= pair[0] == b'"';
        if !is_quoted && pair[0] == delimiter && pair[1] != delimiter {
            if pair[1] != b' ' {
                return false;
            }
            has_space = true;
        }
    }
    has_space
}

/// Whether every comma is between two digits and outside quotes, as a decimal comma would be.
fn splits_only_digits(sample: &Sample) -> bool {
    let is_digit = |it: char| it.is_ascii_digit();
    sample.iter().all(|SampledRow { cells, .. }| {
        cells.iter().all(|cell| !cell.contains(','))
            && cells.windows(2).all(|it| it[0].ends_with(is_digit) && it[1].starts_with(is_digit))
    })
}

fn read_sample(mut rows: DelimitedReader) -> io::Result<Sample> {
    let mut sample = Vec::new();
    while sample.len() < SAMPLED_ROWS
        && let Some(row) = rows.next()?
    {
        let cells = if let Ok(RowContent::Cells(cells)) = row.content { cells } else { Vec::new() };
        sample.push(SampledRow {
            line: row.line,
            cells,
            is_padded: is_padded(&row.text, rows.delimiter),
        });
    }
    Ok(sample)
}

/// Finds the most common number of cells. Returns how many rows have it, and the number itself.
fn most_common_width(sample: &Sample) -> (usize, usize) {
    let mut counts = BTreeMap::<usize, usize>::new();
    sample.iter().for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
    counts.into_iter().map(|(width, rows)| (rows, width)).max().unwrap_or_default()
}

/// Whether a row looks like a title or a comment above the header. A spreadsheet pads a title with
/// empty cells, so only the filled cells count.
fn is_title(cells: &[String], width: usize) -> bool {
    let Some(last_filled) = cells.iter().rposition(|cell| !cell.trim().is_empty()) else {
        return false;
    };
    let filled = cells.iter().filter(|cell| !cell.trim().is_empty()).count();
    let is_comment = cells[0].starts_with('#') && cells.len() != width;
    let is_label = cells[0].trim_end().ends_with([':', '：']) && filled < width;
    is_comment
        || is_label
        || width > 1
            && (last_filled == 0
                || filled * 2 < width
                || filled * 2 == width && cells.len() < width)
}
