//! Reads a table's rows of data, and leaves out its units, and the totals and notes at its end.

use std::collections::VecDeque;
use std::io;

use super::cell_kind::{CellKind, is_filled, is_marked_as_note, is_surely_a_note};
use super::delimited::DelimitedReader;
use super::layout::Layout;
use super::lines::Lines;
use super::row::{RowContent, RowReader, SourceRow};
use super::row_notice::RowNotice;

const TOTAL_LABELS: [&str; 14] = [
    "total",
    "totals",
    "grandtotal",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "合计",
    "总计",
    "小计",
    "共计",
    "合計",
    "總計",
];
/// A longer row, or a longer run of them, is data.
const MAX_FOOTER_ROW_BYTES: usize = 64 << 10;
const MAX_FOOTER_ROWS: usize = 200;

pub struct TableReader {
    rows: DelimitedReader,
    layout: Layout,
    /// Rows that look like a footer. They are one only if no data follows.
    held: Vec<SourceRow>,
    ready: VecDeque<SourceRow>,
    /// The first line that looks like a total, but has data after it.
    inner_total: Option<u64>,
    /// The line of the last row of data, if it could also be a note or a total.
    doubtful_end: Option<u64>,
}

impl TableReader {
    pub fn new(lines: Lines, layout: &Layout) -> io::Result<Self> {
        let mut rows = DelimitedReader::new(lines.skip_to(layout.first_line)?, layout.delimiter);
        (0..layout.header_rows).try_for_each(|_| rows.next().map(drop))?;
        (rows.width, rows.is_padded) = (Some(layout.names.len()), layout.is_padded);
        let (held, ready) = Default::default();
        Ok(Self {
            rows,
            layout: layout.clone(),
            held,
            ready,
            inner_total: None,
            doubtful_end: None,
        })
    }

    /// Whether a row repeats the header, as in files that were joined with `cat`.
    fn repeats_header(&self, row: &SourceRow) -> bool {
        let Ok(RowContent::Cells(cells)) = &row.content else { return false };
        cells.iter().map(|it| it.trim_start_matches('\u{feff}').trim()).eq(&self.layout.names)
    }

    fn may_be_footer(&self, row: &SourceRow) -> bool {
        if row.text.len() > MAX_FOOTER_ROW_BYTES || self.held.len() == MAX_FOOTER_ROWS {
            return false;
        }
        let is_set_apart = self.rows.follows_blank || !self.held.is_empty();
        let is_note = |cell: &str| {
            self.layout.starts_with_values && CellKind::of(cell) == CellKind::Text
                || !self.layout.starts_with_notes && is_surely_a_note(cell, is_set_apart)
        };
        match &row.content {
            Ok(RowContent::Cells(cells)) => {
                is_total(cells) || lone_text(cells).is_some_and(is_note)
            }
            // A note has fewer cells than the table, unless a spreadsheet has padded it.
            _ => {
                let text = String::from_utf8_lossy(&row.text);
                let mut cells = text.split(char::from(self.layout.delimiter));
                let is_short = cells.clone().count() < self.layout.names.len();
                let first = cells.next().unwrap_or_default().trim().trim_matches('"');
                is_short
                    && !CellKind::of(first).is_value()
                    && (is_set_apart || !self.layout.starts_with_notes && is_marked_as_note(first))
            }
        }
    }

    /// Whether a row could be a note or a total, but could as well be data.
    fn is_unlike_data(&self, row: &SourceRow) -> bool {
        let Ok(RowContent::Cells(cells)) = &row.content else { return false };
        let first = cells[0].trim();
        first.is_empty()
            || lone_text(cells).is_some()
            || starts_as_total(first)
            || first.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("total"))
            || self.layout.starts_with_values && CellKind::of(first) == CellKind::Text
    }

    fn release_held(&mut self) {
        let is_total =
            |row: &&SourceRow| matches!(&row.content, Ok(RowContent::Cells(it)) if is_total(it));
        self.inner_total = self.inner_total.or(self.held.iter().find(is_total).map(|row| row.line));
        self.ready.extend(self.held.drain(..));
    }
}

impl RowReader for TableReader {
    fn next_row(&mut self) -> io::Result<Option<SourceRow>> {
        while self.ready.is_empty() {
            let Some(mut row) = self.rows.next()? else { break };
            // In a table of one column, a name or a note may well be a value.
            let is_wide = self.layout.names.len() > 1;
            if is_wide && self.repeats_header(&row) {
                row.content = Err("it repeats the header".to_owned());
            }
            match &self.layout.data_lines {
                Some(lines) if row.line > *lines.end() => break,
                Some(lines) if row.line < *lines.start() => row.content = Ok(RowContent::Skipped),
                Some(_) => {}
                None if Some(row.line) == self.layout.units_line => {
                    row.content = Ok(RowContent::Skipped)
                }
                None if is_wide && self.may_be_footer(&row) => {
                    self.held.push(row);
                    continue;
                }
                None => {
                    self.doubtful_end = (is_wide && self.is_unlike_data(&row)).then_some(row.line)
                }
            }
            self.release_held();
            self.ready.push_back(row);
        }
        Ok(self.ready.pop_front())
    }

    fn notices(&self) -> Vec<RowNotice> {
        let footer = self.held.first().map(|first| {
            let text = String::from_utf8_lossy(&first.text);
            RowNotice::Footer(first.line, text.trim().trim_matches(['"', ',', ';']).to_owned())
        });
        let notices = [
            self.layout.units_line.map(RowNotice::Units),
            footer,
            self.inner_total.map(RowNotice::InnerTotal),
            self.doubtful_end.map(RowNotice::DoubtfulEnd),
        ];
        notices.into_iter().flatten().collect()
    }
}

/// Whether a row has a label such as `Total`, and otherwise only values.
pub fn is_total(cells: &[String]) -> bool {
    let mut filled = cells.iter().filter(|cell| is_filled(cell));
    let Some(label) = filled.next() else { return false };
    let letters = label.chars().filter(|it| !it.is_whitespace() && !":：".contains(*it));
    let letters = letters.map(|it| it.to_ascii_lowercase());
    let mut kinds =
        filled.map(|cell| CellKind::of(cell)).filter(|kind| *kind != CellKind::Blank).peekable();
    TOTAL_LABELS.iter().any(|word| letters.clone().eq(word.chars()))
        && kinds.peek().is_some()
        && kinds.all(CellKind::is_value)
}

/// Whether a cell starts with a label such as `Total`, as `Total: 2` does and `TOTAL-50` does not.
pub fn starts_as_total(cell: &str) -> bool {
    let continues_word = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    TOTAL_LABELS.iter().any(|label| {
        let rest = label.chars().try_fold(cell, |rest, letter| {
            rest.trim_start().strip_prefix([letter, letter.to_ascii_uppercase()])
        });
        // Chinese has no spaces between words.
        rest.is_some_and(|rest| !label.is_ascii() || !rest.starts_with(continues_word))
    })
}

/// The first cell, if it is text and the only one that is filled.
fn lone_text(cells: &[String]) -> Option<&str> {
    let (first, others) = cells.split_first()?;
    (!others.iter().any(|cell| is_filled(cell)) && !CellKind::of(first).is_value()).then_some(first)
}
