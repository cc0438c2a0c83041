//! Opens a file, detects its format, encoding and layout, and reads its rows any number of times.

mod cell_kind;
mod delimited;
mod encoding;
mod header;
mod input;
mod json_rows;
mod layout;
mod limits;
mod lines;
mod options;
mod row;
mod row_notice;
mod rows_at;
mod sample;
mod shell_json;
mod table;
#[cfg(test)]
mod tests;
mod units;
mod xlsx;
mod xlsx_limits;
mod xlsx_shown;

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use jiff::tz::TimeZone;
use serde::Serialize;
use sha2::Digest;

pub use cell_kind::is_surely_a_note;
pub use options::{Format, ReadOptions};
pub(crate) use row::{RowContent, SourceRow};
pub(crate) use row_notice::RowNotice;
pub(crate) use table::is_total;
pub use table::starts_as_total;

use input::{InputFile, copy_to_temp_file, read_start};
use json_rows::{JsonLineReader, JsonValueReader};
use layout::Layout;
use limits::MAX_CELL_BYTES;
use lines::Lines;
use row::RowReader;
use rows_at::RowsAt;
use table::TableReader;

/// An input file, and what was detected about it.
#[derive(Serialize)]
pub struct Source {
    /// The path, or `-`.
    pub name: String,
    /// The kind of file.
    pub format: Format,
    /// Whether it is compressed.
    pub gzip: bool,
    /// The encoding's name.
    pub encoding: &'static str,
    /// Whether the encoding was chosen from the statistics of the bytes, and may be wrong.
    pub encoding_is_guess: bool,
    /// The delimiter of a CSV file.
    pub delimiter: Option<char>,
    /// The line that was taken for the header.
    pub header_line: Option<u64>,
    /// The sheet that is read.
    pub sheet: Option<String>,
    /// The other sheets that have cells, unless the user has chosen the sheet.
    pub unread_sheets: Vec<String>,
    #[serde(skip)]
    pub(crate) has_decimal_comma: bool,
    #[serde(skip)]
    pub(crate) digest: [u8; 16],
    #[serde(skip)]
    accepts_shell_syntax: bool,
    /// In a workbook, the position of each column that is not empty.
    #[serde(skip)]
    pub(crate) sheet_columns: Vec<u32>,
    #[serde(skip)]
    pub(crate) merged_cells: Vec<calamine::Dimensions>,
    #[serde(skip)]
    bytes: InputFile,
    #[serde(skip)]
    structure: Structure,
}

enum Structure {
    Table(Layout),
    JsonLines,
    JsonValues,
    JsonArraysAt(String),
}

impl Structure {
    fn detect(bytes: &InputFile, options: &ReadOptions) -> anyhow::Result<(Format, Self)> {
        let start = read_start(bytes.text()?)?;
        ensure!(
            start.iter().filter(|&&byte| byte == 0).count() * 200 <= start.len().max(400),
            "it is not text; if it is UTF-16 without a byte order mark, give --encoding utf-16le or utf-16be"
        );
        let detected = if json_rows::is_json(&start) { Format::Json } else { Format::Csv };
        let format = options.format.unwrap_or(detected);
        if format != Format::Json {
            ensure!(options.rows_at.is_none(), "it is not JSON, so --rows-at does not apply");
            return Ok((
                format,
                Self::Table(layout::detect(|| bytes.text().map(Lines::new), options)?),
            ));
        }
        ensure!(
            options.header_lines.is_none() && options.data_lines.is_none(),
            "it is JSON, so --header-line and --data-lines do not apply"
        );
        let structure = match &options.rows_at {
            Some(path) => Self::JsonArraysAt(path.clone()),
            None if json_rows::is_json_lines(&start) => Self::JsonLines,
            None => Self::JsonValues,
        };
        Ok((format, structure))
    }
}

impl Source {
    /// Opens a file, or standard input if the path is `-`. An input that cannot be read twice is
    /// first copied to a temporary file. `zone` is the time zone of a workbook's dates.
    pub fn open(path: &Path, options: &ReadOptions, zone: &TimeZone) -> anyhow::Result<Self> {
        let open = || {
            let file = match path.to_str() {
                Some("-") => copy_to_temp_file(io::stdin())?,
                _ if path.is_file() => File::open(path)?,
                _ => copy_to_temp_file(File::open(path)?)?,
            };
            Self::detect(path.display().to_string(), InputFile::new(file)?, options.clone(), zone)
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    fn detect(
        name: String,
        mut bytes: InputFile,
        mut options: ReadOptions,
        zone: &TimeZone,
    ) -> anyhow::Result<Self> {
        let (gzip, start) = (bytes.is_gzip, read_start(bytes.raw()?)?);
        if start.starts_with(b"\xd0\xcf\x11\xe0") {
            bail!("it is an old or a password-protected Excel file; save it as xlsx or CSV");
        }
        let (mut sheet, mut unread_sheets, mut sheet_columns, mut merged_cells) =
            Default::default();
        let mut encoding_is_guess = false;
        let mut hash = if start.starts_with(b"PK\x03\x04") || options.format == Some(Format::Xlsx) {
            let converted = xlsx::convert(copy_to_temp_file(bytes.raw()?)?, &options, zone)?;
            (sheet, unread_sheets, sheet_columns, merged_cells) =
                (Some(converted.name), converted.unread, converted.columns, converted.merged);
            (options.format, options.delimiter) = (Some(Format::Xlsx), Some(b','));
            bytes = InputFile::new(converted.csv)?;
            converted.hash
        } else {
            let hash = bytes.hash()?;
            let named = |label| {
                encoding::named(label).with_context(|| format!("{label:?} is not a known encoding"))
            };
            let known = options.encoding.as_deref().map(named).transpose()?;
            let known = known.or(Encoding::for_bom(&start).map(|(encoding, _)| encoding));
            bytes.encoding = known.map_or_else(|| encoding::guess(bytes.raw()?), Ok)?;
            encoding_is_guess = known.is_none() && bytes.encoding != UTF_8;
            hash
        };
        // The rows under a key are other rows than the file's own, although they have the same positions.
        hash.update(options.rows_at.as_deref().unwrap_or_default());
        let (format, structure) = Structure::detect(&bytes, &options)?;
        let layout = if let Structure::Table(layout) = &structure { Some(layout) } else { None };
        Ok(Self {
            name,
            format,
            gzip,
            encoding: bytes.encoding.name(),
            encoding_is_guess,
            delimiter: layout.filter(|_| format == Format::Csv).map(|it| it.delimiter.into()),
            header_line: layout.filter(|it| it.header_rows > 0).map(|it| it.first_line),
            sheet,
            unread_sheets,
            has_decimal_comma: options.has_decimal_comma && format == Format::Csv,
            digest: hash.finalize()[..16].try_into()?,
            accepts_shell_syntax: options.accepts_shell_syntax,
            sheet_columns,
            merged_cells,
            bytes,
            structure,
        })
    }

    /// The columns' names as written. JSON has none.
    pub(crate) fn names(&self) -> &[String] {
        if let Structure::Table(layout) = &self.structure { &layout.names } else { &[] }
    }

    /// The number of the column at `index`, from 1, as a spreadsheet would count it.
    pub(crate) fn column_number(&self, index: usize) -> usize {
        self.sheet_columns.get(index).map_or(index, |&position| position as usize) + 1
    }

    /// Reads the rows from the start, and calls `each` with the position of each and the row, until it
    /// returns `false`. Returns what the user should know about the file.
    pub(crate) fn read(
        &self,
        mut each: impl FnMut(u64, SourceRow) -> anyhow::Result<bool>,
    ) -> anyhow::Result<Vec<String>> {
        let failed = || format!("cannot read {}", self.name);
        let (mut reader, mut count, mut hint) = (self.reader().with_context(failed)?, 0, None);
        // A position identifies a row that has no key, so the skipped rows keep theirs.
        for position in 0.. {
            let Some(mut row) = reader.next_row().with_context(failed)? else { break };
            if matches!(row.content, Ok(RowContent::Skipped)) {
                continue;
            }
            count += 1;
            if self.format == Format::Json {
                self.read_shell_syntax(&mut row, count == 1).with_context(failed)?;
                hint = (count == 1).then(|| self.suggest_rows_at(&row)).flatten();
            }
            if !each(position, row)? {
                break;
            }
        }
        let of_rows = match &self.structure {
            Structure::Table(layout) => {
                let first_data_line = layout.first_line + layout.header_rows as u64;
                reader.notices().iter().map(|it| it.with_advice(first_data_line)).collect()
            }
            _ => Vec::from_iter(hint),
        };
        let notices = self.notices_of_detection().chain(of_rows);
        Ok(notices.map(|notice| format!("{}: {notice}", self.name)).collect())
    }

    pub(crate) fn reader(&self) -> io::Result<Box<dyn RowReader>> {
        let (text, has_single_quotes) = (self.bytes.text()?, self.accepts_shell_syntax);
        Ok(match &self.structure {
            Structure::Table(layout) => Box::new(TableReader::new(Lines::new(text), layout)?),
            Structure::JsonLines => Box::new(JsonLineReader(Lines::new(text))),
            Structure::JsonValues => Box::new(JsonValueReader::new(text, has_single_quotes)),
            Structure::JsonArraysAt(path) => {
                let arrays = Box::new(BufReader::new(RowsAt::new(text, path)));
                Box::new(JsonValueReader::new(arrays, has_single_quotes))
            }
        })
    }

    /// Reads a row that is not plain JSON again, in the shell's syntax. Fails if the file has that syntax
    /// although the user has not said so.
    fn read_shell_syntax(&self, row: &mut SourceRow, is_first: bool) -> anyhow::Result<()> {
        if row.content.is_ok() || row.text.is_empty() {
            return Ok(());
        }
        if self.accepts_shell_syntax {
            row.content = json_rows::parse_shell_syntax(&row.text).map(RowContent::Document);
        } else if row.text.len() <= MAX_CELL_BYTES && (is_first || row.text.contains(&b'(')) {
            ensure!(
                json_rows::parse_shell_syntax(&row.text).is_err(),
                "line {} is not JSON, but has the syntax of MongoDB's shell; add --legacy",
                row.line
            );
        }
        Ok(())
    }

    /// A notice for a JSON file that has only this row.
    fn suggest_rows_at(&self, row: &SourceRow) -> Option<String> {
        match (&self.structure, &row.content) {
            (Structure::JsonArraysAt(_), _) => None,
            (_, Ok(RowContent::Document(document))) => rows_at::likely_rows(document).map(|(length, path)| {
                format!("it is one document; to import the {length} in {path} instead, remove it, and give --rows-at {path}")
            }),
            _ => (row.text.len() > MAX_CELL_BYTES / 2)
                .then(|| "if its rows are under a key of this one object, give --rows-at".to_owned()),
        }
    }

    fn notices_of_detection(&self) -> impl Iterator<Item = String> {
        let guess = self.encoding_is_guess.then(|| {
            format!(
                "the encoding {} is a guess; if the text looks wrong, remove these documents, and import it with --encoding",
                self.encoding
            )
        });
        let sheets = self.sheet.as_ref().filter(|_| !self.unread_sheets.is_empty()).map(|sheet| {
            format!(
                "the sheet {sheet:?} was read, and not {:?}; choose another with --sheet",
                self.unread_sheets
            )
        });
        guess.into_iter().chain(sheets)
    }
}
