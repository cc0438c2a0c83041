//! The cases in which a cell's stored value is not what Excel shows.

use std::io::{Read, Seek};

use anyhow::ensure;
use calamine::{DataRef, Style, Xlsx};

/// Excel keeps 15 digits of a number, and replaces the rest by zeros.
const FIRST_ROUNDED: f64 = 1e15;

/// A number that has lost digits gets an exponent. One with a format such as `000000` gets its leading zeros.
pub fn number_text(number: f64, style: Option<&Style>) -> String {
    if number.abs() >= FIRST_ROUNDED {
        return format!("{number:E}").replace('E', "E+");
    }
    let format = style.and_then(|it| it.number_format.as_ref()).map_or("", |it| &it.format_code);
    let is_padded = number.fract() == 0.0 && format.bytes().all(|byte| byte == b'0');
    format!("{number:0width$}", width = if is_padded { format.len() } else { 0 })
}

/// A program that writes a workbook may leave its formulas for Excel to compute. Such a cell would read as blank.
pub fn check_formulas(workbook: &mut Xlsx<impl Read + Seek>, sheet: &str) -> anyhow::Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        ensure!(
            cell.formula.is_none() || cell.value != DataRef::Empty,
            "row {} has a formula without a result; open the file in Excel, and save it again",
            cell.pos.0 + 1
        );
    }
    Ok(())
}
