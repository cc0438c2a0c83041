//! Reads a table as text, for callers that give the cells their own meaning.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::ensure;
use jiff::tz::TimeZone;

use crate::source::{Format, ReadOptions, RowContent, RowNotice, Source, is_total};
use crate::types::parse_number;

/// A CSV file or a sheet of a workbook.
pub struct TextTable {
    /// The file, and what was detected about it.
    pub source: Source,
}

impl TextTable {
    /// Opens a file, or standard input if the path is `-`.
    pub fn open(path: &Path, options: &ReadOptions) -> anyhow::Result<Self> {
        let options = ReadOptions { reads_as_shown: true, ..options.clone() };
        let source = Source::open(path, &options, &TimeZone::UTC)?;
        ensure!(
            source.format != Format::Json,
            "{} is JSON; give a CSV or an xlsx file",
            source.name
        );
        Ok(Self { source })
    }

    /// The columns' names as written.
    pub fn names(&self) -> &[String] {
        self.source.names()
    }

    /// The first rows below the header that share one merged cell of this column. All but the first read as blank.
    pub fn merged_rows(&self, column: usize) -> Option<RangeInclusive<u32>> {
        let (source, header) = (&self.source, self.source.header_line.unwrap_or(0));
        let column = *source.sheet_columns.get(column)?;
        let ranges = source.merged_cells.iter().filter(|it| it.contains(it.start.0, column));
        let mut rows = ranges.map(|it| it.start.0.saturating_add(1)..=it.end.0.saturating_add(1));
        rows.find(|rows| u64::from(*rows.start()) > header && rows.end() > rows.start())
    }

    /// Calls `each` with every row's line, and its cells or the reason why it is malformed. Returns what the user
    /// should know about the rows, such as a total that was left out.
    pub fn read(
        &self,
        mut each: impl FnMut(u64, Result<Vec<String>, String>) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<String>> {
        let mut reader = self.source.reader()?;
        while let Some(row) = reader.next_row()? {
            match row.content {
                Ok(RowContent::Cells(cells)) if is_total(&cells) => {
                    each(row.line, Err("it looks like a total; remove it".to_owned()))?;
                }
                Ok(RowContent::Cells(cells)) => each(row.line, Ok(cells))?,
                Ok(_) => {}
                Err(reason) => each(row.line, Err(reason))?,
            }
        }
        // A total among the rows has been reported as malformed.
        let notices = reader.notices().into_iter();
        let notices = notices.filter(|it| !matches!(it, RowNotice::InnerTotal(_)));
        Ok(notices.map(|it| it.to_string()).collect())
    }
}

/// Reads a count as people write it, such as `1200`, `1,200` or `1200.00`. It refuses `1.200` and `1.000`,
/// whose point may group thousands or be decimal.
pub fn whole_number(text: &str) -> Option<u64> {
    let read = |mark| {
        let number = parse_number(text.trim(), mark).filter(|it| it.currency.is_none())?;
        let (whole, fraction) = number.plain.split_once('.').unwrap_or((&number.plain, ""));
        fraction.bytes().all(|digit| digit == b'0').then(|| whole.parse().ok())?
    };
    match (read('.'), read(',')) {
        (Some(with_point), _) if !text.contains('.') => Some(with_point),
        (Some(with_point), None) => Some(with_point),
        (None, Some(with_comma)) if text.matches('.').count() != 1 || text.contains(',') => {
            Some(with_comma)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_read_unless_its_point_is_ambiguous() {
        let counts =
            ["0", " 1200 ", "1,200", "1,000", "1200.00", "1200,00", "1.200.000", "1.200,00"];
        assert_eq!(
            counts.map(whole_number),
            [0, 1200, 1200, 1000, 1200, 1200, 1_200_000, 1200].map(Some)
        );
        for text in
            ["", "1.000", "1.200", "1.5", "1,5", "-1", "¥5", "1e3", "ten", "99999999999999999999"]
        {
            assert_eq!(whole_number(text), None, "{text}");
        }
    }
}
