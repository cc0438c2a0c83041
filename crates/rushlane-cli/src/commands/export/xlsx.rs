//! Writes rows as an Excel workbook. Every cell has a type, so no text needs escaping.

use std::io::Write;

use anyhow::Context;
use jiff::tz::TimeZone;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::cell::{Cell, EXACT_DIGITS};
use crate::output::decimal;

/// Excel's limit. Further rows go into another sheet.
const ROWS_PER_SHEET: u32 = 1_048_576;
/// A narrower column would show a time as `####`.
const COLUMN_WIDTH: f64 = 20.0;
/// Excel counts days, and this is its number for 1 January 1970.
const UNIX_EPOCH_DAY: f64 = 25_569.0;
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;
const MAX_SCALE: u64 = 18;

pub struct Spreadsheet {
    workbook: Workbook,
    columns: String,
    sheets: usize,
    next_row: u32,
    styles: Styles,
}

struct Styles {
    zone: TimeZone,
    text: Format,
    time: Format,
    /// By the number of decimal places.
    numbers: Vec<Format>,
}

impl Spreadsheet {
    pub fn new(columns: &str, zone: TimeZone) -> anyhow::Result<Self> {
        let format = |pattern: &str| Format::new().set_num_format(pattern);
        let numbers = (0..=MAX_SCALE).map(|scale| format(&decimal(0, scale))).collect();
        let styles =
            Styles { zone, text: format("@"), time: format("yyyy-mm-dd hh:mm:ss"), numbers };
        let mut spreadsheet = Self {
            workbook: Workbook::new(),
            columns: columns.to_owned(),
            sheets: 0,
            next_row: 0,
            styles,
        };
        spreadsheet.add_sheet()?;
        Ok(spreadsheet)
    }

    pub fn add_row(&mut self, cells: Vec<Cell>) -> anyhow::Result<()> {
        if self.next_row == ROWS_PER_SHEET {
            self.add_sheet()?;
        }
        let (sheet, row) = (self.workbook.worksheet_from_index(self.sheets - 1)?, self.next_row);
        for (column, cell) in (0..).zip(cells) {
            self.styles.write(sheet, (row, column), cell).with_context(|| {
                let name = self.columns.split(',').nth(column.into()).unwrap_or_default();
                format!(
                    "cannot write the column {name} of row {} as xlsx; use CSV or JSON Lines",
                    row + 1
                )
            })?;
        }
        self.next_row += 1;
        Ok(())
    }

    pub fn save(mut self, out: impl Write + Send) -> anyhow::Result<()> {
        Ok(self.workbook.save_to_writer(out)?)
    }

    fn add_sheet(&mut self) -> Result<(), XlsxError> {
        let (sheet, bold) =
            (self.workbook.add_worksheet_with_constant_memory()?, Format::new().set_bold());
        sheet.set_freeze_panes(1, 0)?;
        for (column, name) in (0..).zip(self.columns.split(',')) {
            sheet
                .set_column_width(column, COLUMN_WIDTH)?
                .write_string_with_format(0, column, name, &bold)?;
        }
        (self.sheets, self.next_row) = (self.sheets + 1, 1);
        Ok(())
    }
}

impl Styles {
    fn write(
        &self,
        sheet: &mut Worksheet,
        (row, column): (u32, u16),
        cell: Cell,
    ) -> Result<(), XlsxError> {
        let text = match cell {
            Cell::Empty => return Ok(()),
            Cell::Text(lines) => lines.join("\n"),
            Cell::Word(text) | Cell::Json(text) => text,
            Cell::Number(units, scale)
                if units.unsigned_abs() >= 10_u128.pow(EXACT_DIGITS as u32) =>
            {
                decimal(units, scale)
            }
            Cell::Number(units, scale) => {
                let number = units as f64 / 10_f64.powi(scale as i32);
                return sheet
                    .write_number_with_format(row, column, number, &self.numbers[scale as usize])
                    .map(drop);
            }
            Cell::Time(time) => {
                let local =
                    time.as_millisecond() + i64::from(self.zone.to_offset(time).seconds()) * 1_000;
                let days = UNIX_EPOCH_DAY + local as f64 / MILLISECONDS_PER_DAY;
                return sheet.write_number_with_format(row, column, days, &self.time).map(drop);
            }
        };
        sheet.write_string_with_format(row, column, text, &self.text).map(drop)
    }
}
