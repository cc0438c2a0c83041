//! A file as people really save it, read any number of times as a series of records.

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
pub(crate) use row::{Content, Record};

use delimited::Delimited;
use json_rows::Values;
use layout::Layout;
use lines::Lines;

const SNIFFED_BYTES: u64 = 256 << 10;

/// An input, and what was found out about it.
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
    bytes: Bytes,
    #[serde(skip)]
    shape: Shape,
}

enum Shape {
    Table(Layout),
    JsonLines,
    JsonValues,
}

struct Bytes {
    file: File,
    /// As at opening, so that every pass sees the same rows of a file that grows.
    length: u64,
    is_gzip: bool,
    encoding: &'static Encoding,
}

impl Bytes {
    fn new(file: File) -> io::Result<Self> {
        let mut bytes =
            Self { length: file.metadata()?.len(), file, is_gzip: false, encoding: UTF_8 };
        bytes.is_gzip = start_of(bytes.raw()?)?.starts_with(b"\x1f\x8b");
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

fn start_of(bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    bytes.take(SNIFFED_BYTES).read_to_end(&mut start).map(|_| start)
}

fn spool(mut stream: impl Read) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut stream, &mut copy).map(|_| copy)
}

impl Source {
    /// Opens a file, or for `-` standard input. Whatever cannot be read twice is first copied to
    /// a temporary file. `zone` is that of a workbook's dates.
    pub fn open(path: &Path, options: &ReadOptions, zone: &TimeZone) -> anyhow::Result<Self> {
        let open = || {
            let file = match path.to_str() {
                Some("-") => spool(io::stdin())?,
                _ if path.is_file() => File::open(path)?,
                _ => spool(File::open(path)?)?,
            };
            Self::examine(path.display().to_string(), Bytes::new(file)?, options.clone(), zone)
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    fn examine(
        name: String,
        mut bytes: Bytes,
        mut options: ReadOptions,
        zone: &TimeZone,
    ) -> anyhow::Result<Self> {
        let (gzip, start, mut sheet) = (bytes.is_gzip, start_of(bytes.raw()?)?, None);
        if start.starts_with(b"\xd0\xcf\x11\xe0") {
            bail!("it is an old or a password-protected Excel file; save it as xlsx or CSV");
        }
        if start.starts_with(b"PK\x03\x04") || options.format == Some(Format::Xlsx) {
            let (copy, name) = xlsx::to_csv(spool(bytes.raw()?)?, options.sheet.as_deref(), zone)?;
            (bytes, sheet) = (Bytes::new(copy)?, Some(name));
            (options.format, options.delimiter, options.encoding) =
                (Some(Format::Xlsx), Some(b','), None);
        }
        let survey = encoding::survey(bytes.raw()?)?;
        bytes.encoding = match &options.encoding {
            Some(label) => {
                encoding_named(label).ok_or_else(|| anyhow!("{label:?} is not a known encoding"))?
            }
            None => survey.encoding,
        };
        let start = start_of(bytes.text()?)?;
        ensure!(
            start.iter().filter(|&&byte| byte == 0).count() * 200 <= start.len().max(400),
            "it is not text"
        );
        let format = options.format.unwrap_or(if looks_like_json(&start) {
            Format::Json
        } else {
            Format::Csv
        });
        let shape = match format {
            Format::Json if json_rows::has_a_row_per_line(&start) => Shape::JsonLines,
            Format::Json => Shape::JsonValues,
            _ => Shape::Table(layout::find(|| bytes.text().map(Lines::new), &options)?),
        };
        let layout = if let Shape::Table(layout) = &shape { Some(layout) } else { None };
        Ok(Self {
            name,
            format,
            gzip,
            encoding: bytes.encoding.name(),
            delimiter: layout.filter(|_| format == Format::Csv).map(|it| it.delimiter.into()),
            header_line: layout.and_then(|layout| layout.header_line),
            sheet,
            has_decimal_comma: options.has_decimal_comma && format == Format::Csv,
            digest: survey.digest,
            bytes,
            shape,
        })
    }

    /// The columns' names as written. JSON has none.
    pub(crate) fn names(&self) -> &[String] {
        if let Shape::Table(layout) = &self.shape { &layout.names } else { &[] }
    }

    /// Reads every row from the start, and gives it to `each` until that returns `false`.
    pub(crate) fn read(
        &self,
        mut each: impl FnMut(Record) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        let failed = || format!("cannot read {}", self.name);
        let mut next = self.reader().with_context(failed)?;
        while let Some(mut record) = next().with_context(failed)? {
            if self.repeats_header(&record) {
                record.content = Err("it repeats the header".to_owned());
            }
            if !each(record)? {
                break;
            }
        }
        Ok(())
    }

    fn reader(&self) -> io::Result<Box<dyn FnMut() -> io::Result<Option<Record>>>> {
        let text = self.bytes.text()?;
        Ok(match &self.shape {
            Shape::Table(Layout { delimiter, is_spaced, names, leading_rows, .. }) => {
                let mut rows = Delimited::new(Lines::new(text), *delimiter);
                (0..*leading_rows).try_for_each(|_| rows.next().map(drop))?;
                (rows.width, rows.is_spaced) = (Some(names.len()), *is_spaced);
                Box::new(move || rows.next())
            }
            Shape::JsonLines => {
                let mut lines = Lines::new(text);
                Box::new(move || json_rows::next_line(&mut lines))
            }
            Shape::JsonValues => {
                let mut values = Values::new(text);
                Box::new(move || values.next())
            }
        })
    }

    /// As in files that were joined with `cat`. In a single column it may well be a value.
    fn repeats_header(&self, record: &Record) -> bool {
        let Ok(Content::Cells(cells)) = &record.content else { return false };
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

/// A header such as `[id],[name]` is no JSON.
fn looks_like_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']') | None))
}
