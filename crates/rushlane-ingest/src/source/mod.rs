//! Opens a file, detects its format, encoding and layout, and reads its rows any number of times.

mod delimited;
mod encoding;
mod json_rows;
mod layout;
mod lines;
mod options;
mod row;
#[cfg(test)]
mod tests;
mod xlsx;

use std::fs::File;
use std::io::{self, BufRead, Read, Seek};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use jiff::tz::TimeZone;
use serde::Serialize;

pub use options::{Format, ReadOptions};
pub(crate) use row::{RowContent, SourceRow};

use delimited::DelimitedReader;
use json_rows::JsonValueReader;
use layout::Layout;
use lines::Lines;

/// How much of a file's start is examined to detect its format.
const DETECTION_BYTES: u64 = 256 << 10;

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
    /// The delimiter of a CSV file.
    pub delimiter: Option<char>,
    /// The line that was taken for the header.
    pub header_line: Option<u64>,
    /// The sheet that is read.
    pub sheet: Option<String>,
    #[serde(skip)]
    pub(crate) has_decimal_comma: bool,
    #[serde(skip)]
    pub(crate) digest: [u8; 16],
    #[serde(skip)]
    bytes: InputFile,
    #[serde(skip)]
    structure: Structure,
}

enum Structure {
    Table(Layout),
    JsonLines,
    JsonValues,
}

/// An open file that can be read from the start any number of times.
struct InputFile {
    file: File,
    /// The length when the file was opened, so that every pass sees the same rows even if the file
    /// grows.
    length: u64,
    is_gzip: bool,
    encoding: &'static Encoding,
}

impl InputFile {
    fn new(file: File) -> io::Result<Self> {
        let mut bytes =
            Self { length: file.metadata()?.len(), file, is_gzip: false, encoding: UTF_8 };
        bytes.is_gzip = read_start(bytes.raw()?)?.starts_with(b"\x1f\x8b");
        Ok(bytes)
    }

    fn raw(&self) -> io::Result<Box<dyn Read>> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        let stored = file.take(self.length);
        Ok(if self.is_gzip { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) })
    }

    fn text(&self) -> io::Result<Box<dyn BufRead>> {
        Ok(encoding::decode(self.raw()?, self.encoding))
    }
}

fn read_start(bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    bytes.take(DETECTION_BYTES).read_to_end(&mut start).map(|_| start)
}

fn copy_to_temp_file(mut stream: impl Read) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut stream, &mut copy).map(|_| copy)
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
        let (gzip, start, mut sheet) = (bytes.is_gzip, read_start(bytes.raw()?)?, None);
        if start.starts_with(b"\xd0\xcf\x11\xe0") {
            bail!("it is an old or a password-protected Excel file; save it as xlsx or CSV");
        }
        if start.starts_with(b"PK\x03\x04") || options.format == Some(Format::Xlsx) {
            let (copy, name) =
                xlsx::to_csv(copy_to_temp_file(bytes.raw()?)?, options.sheet.as_deref(), zone)?;
            (bytes, sheet) = (InputFile::new(copy)?, Some(name));
            (options.format, options.delimiter, options.encoding) =
                (Some(Format::Xlsx), Some(b','), None);
        }
        let scan = encoding::scan(bytes.raw()?)?;
        bytes.encoding = match &options.encoding {
            Some(label) => {
                encoding_named(label).ok_or_else(|| anyhow!("{label:?} is not a known encoding"))?
            }
            None => scan.encoding,
        };
        let start = read_start(bytes.text()?)?;
        ensure!(
            start.iter().filter(|&&byte| byte == 0).count() * 200 <= start.len().max(400),
            "it is not text"
        );
        let format = options.format.unwrap_or(if looks_like_json(&start) {
            Format::Json
        } else {
            Format::Csv
        });
        let structure = match format {
            Format::Json if json_rows::is_json_lines(&start) => Structure::JsonLines,
            Format::Json => Structure::JsonValues,
            _ => Structure::Table(layout::detect(|| bytes.text().map(Lines::new), &options)?),
        };
        let layout = if let Structure::Table(layout) = &structure { Some(layout) } else { None };
        Ok(Self {
            name,
            format,
            gzip,
            encoding: bytes.encoding.name(),
            delimiter: layout.filter(|_| format == Format::Csv).map(|it| it.delimiter.into()),
            header_line: layout.and_then(|layout| layout.header_line),
            sheet,
            has_decimal_comma: options.has_decimal_comma && format == Format::Csv,
            digest: scan.digest,
            bytes,
            structure,
        })
    }

    /// The columns' names as written. JSON has none.
    pub(crate) fn names(&self) -> &[String] {
        if let Structure::Table(layout) = &self.structure { &layout.names } else { &[] }
    }

    /// Reads the rows from the start, and calls `each` with them until it returns `false`.
    pub(crate) fn read(
        &self,
        mut each: impl FnMut(SourceRow) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        let failed = || format!("cannot read {}", self.name);
        let mut next = self.reader().with_context(failed)?;
        while let Some(mut row) = next().with_context(failed)? {
            if self.repeats_header(&row) {
                row.content = Err("it repeats the header".to_owned());
            }
            if !each(row)? {
                break;
            }
        }
        Ok(())
    }

    fn reader(&self) -> io::Result<Box<dyn FnMut() -> io::Result<Option<SourceRow>>>> {
        let text = self.bytes.text()?;
        Ok(match &self.structure {
            Structure::Table(Layout { delimiter, is_padded, names, leading_rows, .. }) => {
                let mut rows = DelimitedReader::new(Lines::new(text), *delimiter);
                (0..*leading_rows).try_for_each(|_| rows.next().map(drop))?;
                (rows.width, rows.is_padded) = (Some(names.len()), *is_padded);
                Box::new(move || rows.next())
            }
            Structure::JsonLines => {
                let mut lines = Lines::new(text);
                Box::new(move || json_rows::next_line(&mut lines))
            }
            Structure::JsonValues => {
                let mut values = JsonValueReader::new(text);
                Box::new(move || values.next())
            }
        })
    }

    /// Whether a row repeats the header, as in files that were joined with `cat`. A file with one
    /// column is exempt, because there the name may well be a value.
    fn repeats_header(&self, row: &SourceRow) -> bool {
        let Ok(RowContent::Cells(cells)) = &row.content else { return false };
        cells.len() > 1
            && cells.iter().map(|it| it.trim_start_matches('\u{feff}').trim()).eq(self.names())
    }
}

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let label = match label.to_ascii_lowercase().as_str() {
        "cp936" => "gbk",
        "utf-8-sig" => "utf-8",
        _ => label,
    };
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// Whether the text starts like JSON. A CSV header such as `[id],[name]` does not.
fn looks_like_json(start: &[u8]) -> bool {
    let mut visible = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (visible.next(), visible.next()),
        (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']') | None)
    )
}
