//! Writes the elements of one list, from one or several books, in the chosen format.

use std::io::{BufWriter, Write};

use jiff::tz::TimeZone;
use serde::Serialize;

use super::cell::Cell;
use super::csv;
use super::rows::{Currency, Rows};
use super::xlsx::Spreadsheet;
use crate::flags::TimeRange;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Jsonl,
    Xlsx,
}

pub struct Sink<'a> {
    out: BufWriter<&'a mut (dyn Write + Send)>,
    format: Format,
    zone: Option<TimeZone>,
    pub range: TimeRange,
    /// The book that is being written, if the export can have several.
    pub book: Option<String>,
    pub currency: Currency,
    has_header: bool,
    spreadsheet: Option<Spreadsheet>,
}

#[derive(Serialize)]
struct InBook<'a, T> {
    book: &'a str,
    #[serde(flatten)]
    element: &'a T,
}

impl<'a> Sink<'a> {
    pub fn new(
        out: &'a mut (dyn Write + Send),
        format: Format,
        range: TimeRange,
        zone: Option<TimeZone>,
    ) -> Self {
        let (out, currency) = (BufWriter::new(out), Currency::default());
        Self {
            out,
            format,
            zone,
            range,
            book: None,
            currency,
            has_header: false,
            spreadsheet: None,
        }
    }

    /// Writes those of `elements` that are in the range. The first call also writes the header.
    pub fn write<T: Rows>(&mut self, mut elements: Vec<T>) -> anyhow::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            self.write_header(&format!(
                "{}{}",
                self.book.as_ref().map_or("", |_| "book,"),
                T::COLUMNS
            ))?;
        }
        elements.retain(|element| element.time().is_none_or(|time| self.range.contains(time)));
        let with_book =
            |row| self.book.clone().map(Cell::Word).into_iter().chain(row).collect::<Vec<_>>();
        let mut rows =
            elements.iter().flat_map(|element| element.rows(&self.currency)).map(with_book);
        if let Some(spreadsheet) = &mut self.spreadsheet {
            return rows.try_for_each(|row| spreadsheet.add_row(row));
        }
        if self.format == Format::Csv {
            return Ok(self.out.write_all(&csv::encode(rows, self.zone.as_ref())?)?);
        }
        for element in &elements {
            let line = match &self.book {
                Some(book) => serde_json::to_string(&InBook { book, element })?,
                None => serde_json::to_string(element)?,
            };
            writeln!(self.out, "{line}")?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.spreadsheet.map(|spreadsheet| spreadsheet.save(&mut self.out)).transpose()?;
        Ok(self.out.flush()?)
    }

    fn write_header(&mut self, columns: &str) -> anyhow::Result<()> {
        match self.format {
            Format::Csv => csv::write_header(&mut self.out, columns)?,
            Format::Xlsx => {
                self.spreadsheet =
                    Some(Spreadsheet::new(columns, self.zone.clone().unwrap_or(TimeZone::UTC))?)
            }
            Format::Jsonl => {}
        }
        Ok(())
    }
}
