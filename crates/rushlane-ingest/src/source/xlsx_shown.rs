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

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write, read_to_string};

    use calamine::Reader;
    use zip::write::SimpleFileOptions;
    use zip::{ZipArchive, ZipWriter};

    use super::*;

    /// A workbook whose only cell is a formula with this XML.
    fn workbook(cell: &str) -> Xlsx<Cursor<Vec<u8>>> {
        let mut plain = rust_xlsxwriter::Workbook::new();
        plain.add_worksheet().write(0, 0, 7).unwrap();
        let mut plain = ZipArchive::new(Cursor::new(plain.save_to_buffer().unwrap())).unwrap();
        let mut changed = ZipWriter::new(Cursor::new(Vec::new()));
        for index in 0..plain.len() {
            let part = plain.by_index(index).unwrap();
            let name = String::from_utf8_lossy(part.name_raw()).into_owned();
            changed.start_file(name, SimpleFileOptions::default()).unwrap();
            let text = read_to_string(part).unwrap().replace(r#"<c r="A1"><v>7</v></c>"#, cell);
            changed.write_all(text.as_bytes()).unwrap();
        }
        Xlsx::new(changed.finish().unwrap()).unwrap()
    }

    #[test]
    fn only_a_formula_that_was_never_computed_is_refused() {
        for (cell, is_computed) in [
            (r#"<c r="A1"><f>1+1</f><v>2</v></c>"#, true),
            (r#"<c r="A1" t="str"><f>""</f><v/></c>"#, true),
            (r#"<c r="A1"><f>1+1</f><v/></c>"#, false),
        ] {
            assert_eq!(
                check_formulas(&mut workbook(cell), "Sheet1").is_ok(),
                is_computed,
                "{cell}"
            );
        }
    }
}
