//! Converts a sheet of an xlsx workbook to CSV, so that it gives the same documents as a CSV file
//! would.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};

use anyhow::{Context, anyhow};
use calamine::{DataRef, Reader, SheetVisible, Xlsx};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// Returns a temporary CSV file and the sheet's name. Rows are padded to the width of the widest.
pub fn to_csv(file: File, name: Option<&str>, zone: &TimeZone) -> anyhow::Result<(File, String)> {
    let mut workbook = Xlsx::new(BufReader::new(file)).context("it is not an xlsx workbook")?;
    let sheets = workbook.sheets_metadata();
    let is_wanted = |sheet: &&calamine::Sheet| {
        name.map_or(sheet.visible == SheetVisible::Visible, |it| it == sheet.name)
    };
    let sheet = sheets.iter().find(is_wanted).map(|sheet| sheet.name.clone());
    let sheet =
        sheet.ok_or_else(|| anyhow!("it has only the sheets {:?}", workbook.sheet_names()))?;

    let (mut cells, mut width) = (workbook.worksheet_cells_reader(&sheet)?, 0);
    while let Some(cell) = cells.next_cell()? {
        if *cell.get_value() != DataRef::Empty {
            width = width.max(cell.get_position().1 as usize + 1);
        }
    }
    drop(cells);
    let mut out = BufWriter::new(tempfile::tempfile()?);
    let (mut cells, mut row, mut number) =
        (workbook.worksheet_cells_reader(&sheet)?, Vec::new(), 0);
    while let Some(cell) = cells.next_cell()? {
        let (cell_row, column) = cell.get_position();
        while number < cell_row {
            write_row(&mut out, &mut row)?;
            number += 1;
        }
        if (column as usize) < width {
            row.resize(width, String::new());
            row[column as usize] = cell_text(cell.get_value(), zone);
        }
    }
    write_row(&mut out, &mut row)?;
    Ok((out.into_inner()?, sheet))
}

fn write_row(out: &mut impl Write, row: &mut Vec<String>) -> std::io::Result<()> {
    let quoted: Vec<_> =
        row.drain(..).map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).collect();
    writeln!(out, "{}", quoted.join(","))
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
