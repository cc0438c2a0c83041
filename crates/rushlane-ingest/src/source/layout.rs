//! Finds a table's delimiter and its header.

use std::collections::BTreeMap;
use std::io;

use anyhow::{bail, ensure};

use super::delimited::Delimited;
use super::lines::Lines;
use super::{Content, ReadOptions};

const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
const SAMPLED_ROWS: usize = 100;
const MAX_TITLE_ROWS: usize = 20;

#[derive(Clone, Default)]
pub struct Layout {
    pub delimiter: u8,
    /// Whether the table is written as `a, b, c`.
    pub is_spaced: bool,
    pub names: Vec<String>,
    /// The rows up to and including the header.
    pub leading_rows: usize,
    pub header_line: Option<u64>,
}

/// Each row's line and cells; none for a malformed one.
type Sample = Vec<(u64, Vec<String>)>;

pub fn find(open: impl Fn() -> io::Result<Lines>, options: &ReadOptions) -> anyhow::Result<Layout> {
    let first = open()?.next()?.map(|line| line.bytes).unwrap_or_default();
    // Excel writes and obeys such a first line.
    let announced = match first.trim_ascii_start().strip_prefix(b"sep=") {
        Some([delimiter, rest @ ..]) if rest.trim_ascii().is_empty() => Some(*delimiter),
        _ => None,
    };
    let candidates = options.delimiter.or(announced).map_or(DELIMITERS.to_vec(), |it| vec![it]);
    let mut best = None::<(_, u8, Sample)>;
    for delimiter in candidates {
        let sample = sample(Delimited::new(open()?, delimiter))?;
        let (rows, width) = usual_width(&sample);
        // A comma in every row's decimals is not in the header, so the true delimiter has one more.
        let splits_header = sample.first().is_some_and(|(_, cells)| cells.len() > 1);
        let fits = splits_header || !options.starts_with_header;
        let score = (fits && width > 1 && rows * 2 >= sample.len().min(4), rows, width);
        if best.as_ref().is_none_or(|(best, ..)| score.0 && score > *best) {
            best = Some((score, delimiter, sample));
        }
    }
    let Some(((_, _, width), delimiter, sample)) = best else { bail!("it has no delimiter") };
    let start = usize::from(announced.is_some());
    if let Some(names) = &options.fields {
        return Ok(Layout {
            delimiter,
            is_spaced: is_spaced(Delimited::new(open()?, delimiter), start)?,
            names: names.clone(),
            leading_rows: start,
            header_line: None,
        });
    }
    let top = || sample.iter().enumerate().skip(start).take(MAX_TITLE_ROWS);
    let names_all = |cells: &[String]| {
        options.expected.iter().all(|name| cells.iter().any(|it| it.trim() == name))
    };
    let by_names = top().find(|(_, (_, cells))| !options.expected.is_empty() && names_all(cells));
    let header = by_names
        .or_else(|| {
            top().find(|(_, (_, cells))| options.starts_with_header || !is_title(cells, width))
        })
        .or_else(|| top().next());
    let Some((index, (line, cells))) = header else {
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
    let is_spaced = is_spaced(Delimited::new(open()?, delimiter), index)?;
    Ok(Layout { delimiter, is_spaced, names, leading_rows: index + 1, header_line: Some(*line) })
}

/// Whether a space follows every delimiter of the row with this index.
fn is_spaced(mut rows: Delimited, index: usize) -> io::Result<bool> {
    rows.skip(index)?;
    let text = rows.next()?.map(|record| record.text).unwrap_or_default();
    let parts = text.trim_ascii_end().split(|&byte| byte == rows.delimiter).skip(1);
    let mut firsts = parts.filter_map(<[u8]>::first).peekable();
    Ok(firsts.peek().is_some() && firsts.all(|&byte| byte == b' '))
}

fn sample(mut rows: Delimited) -> io::Result<Sample> {
    let mut sample = Vec::new();
    while sample.len() < SAMPLED_ROWS
        && let Some(record) = rows.next()?
    {
        let cells = if let Ok(Content::Cells(cells)) = record.content { cells } else { Vec::new() };
        sample.push((record.line, cells));
    }
    Ok(sample)
}

/// How many rows have the most common number of cells, and that number.
fn usual_width(sample: &Sample) -> (usize, usize) {
    let mut counts = BTreeMap::<usize, usize>::new();
    sample.iter().for_each(|(_, cells)| *counts.entry(cells.len()).or_default() += 1);
    counts.into_iter().map(|(width, rows)| (rows, width)).max().unwrap_or_default()
}

/// A spreadsheet pads a title with empty cells, so it is the filled ones that count.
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
