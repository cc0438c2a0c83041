//! Converts a sheet of an xlsx workbook to CSV, so that it gives the same documents as a CSV file
//! would.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};

use anyhow::{Context, anyhow, ensure};
use calamine::{DataRef, Dimensions, Reader, SheetVisible, Xlsx};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use super::limits::{MAX_COLUMNS, WIDE_ROW_REASON, check_expansion};
use super::options::ReadOptions;
use super::{xlsx_limits, xlsx_shown};

/// As many as a sheet in Excel has.
const MAX_ROWS: u32 = 1 << 20;
/// See [`ConvertedSheet::hash`].
const MAX_HASHED_EMPTY_CELLS: u64 = 16 << 20;
const MAX_HASHED_WIDTH_RATIO: u64 = 20;

type Workbook = Xlsx<BufReader<File>>;

pub struct ConvertedSheet {
    /// A temporary CSV file. It leaves out the columns that are empty.
    pub csv: File,
    pub name: String,
    /// The position in the sheet of each column of the CSV file, from 0.
    pub columns: Vec<u32>,
    /// The hash of the CSV text with the empty columns too. It identifies the rows of an import without a key,
    /// so it must stay the same between releases. Those columns are left out only if they would take too long.
    pub hash: Sha256,
    /// The other visible sheets that have cells, unless the user has chosen the sheet.
    pub unread: Vec<String>,
    /// The ranges of merged cells, if the sheet is read as shown.
    pub merged: Vec<Dimensions>,
}

pub fn convert(
    file: File,
    options: &ReadOptions,
    zone: &TimeZone,
) -> anyhow::Result<ConvertedSheet> {
    xlsx_limits::check(&file)?;
    let length = file.metadata()?.len();
    let mut workbook = Xlsx::new(BufReader::new(file)).context("it is not an xlsx workbook")?;
    let mut unread = wanted_sheets(&mut workbook, options.sheet.as_deref())?;
    let name = unread.remove(0);
    let (mut used, rows) = used_columns(&mut workbook, &name)?;
    let mut merged = Vec::new();
    if options.reads_as_shown {
        xlsx_shown::check_formulas(&mut workbook, &name)?;
        merged = workbook.merge_cells_by_sheet_name(&name)?;
    }
    let width = used.last().map_or(0, |&last| u64::from(last) + 1);
    let is_hash_padded = rows * (width - used.len() as u64) <= MAX_HASHED_EMPTY_CELLS
        || width <= used.len() as u64 * MAX_HASHED_WIDTH_RATIO;
    used.extend(0..options.fields.as_ref().map_or(0, Vec::len) as u32);
    let columns = Vec::from_iter(used);
    let hashed_width = is_hash_padded.then_some(width as usize);
    let out = BufWriter::new(tempfile::tempfile()?);
    let mut csv =
        CsvWriter { out, columns: &columns, row: Vec::new(), hash: Sha256::new(), hashed_width };
    let (mut cells, mut number, mut expanded) = (workbook.worksheet_cells_reader(&name)?, 0, 0);
    while let Some((cell, style)) = cells.next_cell_with_style_id()? {
        let (row, column) = cell.get_position();
        while number < row {
            expanded += csv.row.len() * 3;
            csv.end_row()?;
            number += 1;
        }
        if u64::from(column) < width {
            csv.row.resize(columns.len(), String::new());
        }
        if let Ok(index) = columns.binary_search(&column)
            && let Some(text) = csv.row.get_mut(index)
        {
            let shown = match cell.get_value() {
                DataRef::Float(number) if options.reads_as_shown => {
                    xlsx_shown::number_text(*number, cells.styles().get(style))
                }
                value => cell_text(value, zone),
            };
            *text = shown.replace('"', "\"\"");
            expanded += text.len();
        }
        // Many cells can refer to one long shared string.
        check_expansion(length, expanded as u64)?;
    }
    csv.end_row()?;
    let (hash, csv) = (csv.hash, csv.out.into_inner()?);
    drop(cells);
    Ok(ConvertedSheet { csv, name, columns, hash, unread, merged })
}

/// The sheet with this name, or else the visible sheets that have cells. There is at least one.
fn wanted_sheets(workbook: &mut Workbook, name: Option<&str>) -> anyhow::Result<Vec<String>> {
    let is_wanted = |sheet: &&calamine::Sheet| {
        name.map_or(sheet.visible == SheetVisible::Visible, |it| it == sheet.name)
    };
    let mut names = Vec::from_iter(
        workbook.sheets_metadata().iter().filter(is_wanted).map(|it| it.name.clone()),
    );
    let first = names.first().cloned();
    let first =
        first.ok_or_else(|| anyhow!("it has only the sheets {:?}", workbook.sheet_names()))?;
    names.retain(|name| {
        // A sheet that holds only a chart has no reader.
        let Ok(mut cells) = workbook.worksheet_cells_reader(name) else { return false };
        std::iter::from_fn(|| cells.next_cell().transpose())
            .any(|cell| !cell.is_ok_and(|it| *it.get_value() == DataRef::Empty))
    });
    Ok(if names.is_empty() { vec![first] } else { names })
}

/// The columns that have a value in any row, and the number of rows.
fn used_columns(workbook: &mut Workbook, sheet: &str) -> anyhow::Result<(BTreeSet<u32>, u64)> {
    let (mut cells, mut used, mut rows) =
        (workbook.worksheet_cells_reader(sheet)?, BTreeSet::new(), 0);
    while let Some(cell) = cells.next_cell()? {
        let (row, column) = cell.get_position();
        ensure!(row < MAX_ROWS, "it has more than the limit of 1,048,576 rows in a sheet");
        ensure!((column as usize) < MAX_COLUMNS, WIDE_ROW_REASON);
        rows = rows.max(u64::from(row) + 1);
        if *cell.get_value() != DataRef::Empty {
            used.insert(column);
        }
    }
    Ok((used, rows))
}

struct CsvWriter<'a> {
    out: BufWriter<File>,
    columns: &'a [u32],
    /// The cells of the current row, with their quotes doubled. It is empty for a row without cells.
    row: Vec<String>,
    hash: Sha256,
    /// The number of columns in the sheet, if the hash covers the empty ones.
    hashed_width: Option<usize>,
}

impl CsvWriter<'_> {
    fn end_row(&mut self) -> std::io::Result<()> {
        let line = csv_line(&Vec::from_iter(self.row.iter().map(String::as_str)));
        self.out.write_all(line.as_bytes())?;
        match self.hashed_width.filter(|_| !self.row.is_empty()) {
            Some(width) => {
                let mut padded = vec![""; width];
                for (&column, cell) in
                    self.columns.iter().zip(&self.row).take_while(|(it, _)| (**it as usize) < width)
                {
                    padded[column as usize] = cell;
                }
                self.hash.update(csv_line(&padded));
            }
            None => self.hash.update(line),
        }
        self.row.clear();
        Ok(())
    }
}

fn csv_line(cells: &[&str]) -> String {
    if cells.is_empty() { "\n".to_owned() } else { format!("\"{}\"\n", cells.join("\",\"")) }
}

fn cell_text(cell: &DataRef, zone: &TimeZone) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let [month, day, hour, minute, second] =
                [month, day, hour, minute, second].map(u8::cast_signed);
            let civil = DateTime::new(
                year.cast_signed(),
                month,
                day,
                hour,
                minute,
                second,
                i32::from(milli) * 1_000_000,
            );
            civil
                .and_then(|civil| zone.to_timestamp(civil))
                .map_or_else(|_| time.as_f64().to_string(), |it| it.to_string())
        }
    }
}
