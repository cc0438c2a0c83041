//! The flags of `import`, which also accepts mongoimport's spellings.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Context;
use rushlane::collections::BulkOptions;
use rushlane_ingest::{Format, ReadOptions, TypeOptions};

use crate::flags::{BatchFlags, CollectionFlags, ColumnTypeFlags, WriteFlags};

#[derive(clap::Args)]
#[command(after_help = "To resume an import that was stopped, run it again.")]
pub struct Args {
    /// CSV, TSV, JSON, JSON Lines or xlsx, gzipped or not [default: - for standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Another file to import
    #[arg(long, env = "RUSHLANE_FILE")]
    file: Option<PathBuf>,
    /// Write each rejected row here, as a line of JSON with its line and the reason
    #[arg(long, env = "RUSHLANE_REJECTS", value_name = "FILE")]
    pub rejects: Option<PathBuf>,
    /// Change nothing, and report what would happen
    #[arg(long, env = "RUSHLANE_DRY_RUN")]
    pub dry_run: bool,
    /// Print the report as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    pub json: bool,
    /// Print nothing but rejects, notes and errors
    #[arg(long, env = "RUSHLANE_QUIET")]
    pub quiet: bool,
    #[command(flatten)]
    pub target: CollectionFlags,
    #[command(flatten)]
    pub writing: WriteFlags,
    /// Write rows in order, and stop at the first that is rejected
    #[arg(long, visible_aliases = ["stopOnError", "maintainInsertionOrder"], overrides_with = "ordered", env = "RUSHLANE_ORDERED")]
    pub ordered: bool,
    /// Drop the collection before writing, but only after the files have been read to their end
    #[arg(long)]
    pub drop: bool,
    /// Identify rows by this name and their position, rather than by their file's content
    #[arg(long, env = "RUSHLANE_SOURCE", value_name = "NAME")]
    pub source: Option<String>,
    #[command(flatten)]
    batching: BatchFlags,
    #[command(flatten)]
    column_types: ColumnTypeFlags,
    #[command(flatten)]
    reading: ReadFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
struct ReadFlags {
    /// The kind of file [default: detected]
    #[arg(long = "type", env = "RUSHLANE_TYPE", value_name = "TYPE", ignore_case = true)]
    kind: Option<FileType>,
    /// The text encoding, such as utf-8, gbk, big5 or utf-16le [default: detected]
    #[arg(long, env = "RUSHLANE_ENCODING")]
    encoding: Option<String>,
    /// The column separator: one character, or tab [default: detected]
    #[arg(long, env = "RUSHLANE_DELIMITER", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Read the comma in a CSV file's numbers as the decimal separator, so 1,5 is one and a half
    #[arg(long, env = "RUSHLANE_DECIMAL_COMMA")]
    decimal_comma: bool,
    /// The sheet of a workbook [default: the first visible one]
    #[arg(long, env = "RUSHLANE_SHEET")]
    sheet: Option<String>,
    /// The columns' names, for a file without a header
    #[arg(long, short, env = "RUSHLANE_FIELDS", value_delimiter = ',', value_name = "NAMES")]
    fields: Option<Vec<String>>,
    /// Read the columns' names from this file, one name per line
    #[arg(long = "fieldFile", conflicts_with = "fields", value_name = "FILE")]
    field_file: Option<PathBuf>,
    /// Treat the first row as the header. By default, title rows above the header are skipped
    #[arg(long, conflicts_with_all = ["fields", "field_file"])]
    headerline: bool,
    /// The line of the header. The names on a range of lines, such as 2-3, are joined [default: detected]
    #[arg(long, env = "RUSHLANE_HEADER_LINE", value_name = "N", value_parser = header_lines, conflicts_with_all = ["fields", "field_file", "headerline"])]
    header_line: Option<RangeInclusive<u64>>,
    /// The lines that hold data, such as 5-120 or 2- [default: all but units, and totals and notes at the end]
    #[arg(long, env = "RUSHLANE_DATA_LINES", value_name = "FIRST-LAST", value_parser = lines)]
    data_lines: Option<RangeInclusive<u64>>,
    /// The dotted path of the array that holds a JSON file's rows, such as data.items
    #[arg(long, env = "RUSHLANE_ROWS_AT", value_name = "PATH")]
    rows_at: Option<String>,
    /// Accept JSON as MongoDB's shell prints it, with ObjectId(…), ISODate(…) and unquoted names
    #[arg(long, env = "RUSHLANE_LEGACY")]
    legacy: bool,
    /// Read cells as they are written: keep padding, ="…", ObjectId(…) and 1,200.50 as text, and tags[0] as a name
    #[arg(long, env = "RUSHLANE_LITERAL_CELLS")]
    literal_cells: bool,
    /// The file is a JSON array, which is detected anyway
    #[arg(long = "jsonArray")]
    json_array: bool,
    /// Column names end in their type, as in zip.string() or born.date(2006-01-02)
    #[arg(long = "columnsHaveTypes", alias = "columns-have-types")]
    columns_have_types: bool,
    /// Leave the field out where a cell has no value
    #[arg(long = "ignoreBlanks", alias = "ignore-blanks", env = "RUSHLANE_IGNORE_BLANKS")]
    ignore_blanks: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FileType {
    Csv,
    Tsv,
    #[value(alias = "jsonl")]
    Json,
    Xlsx,
}

impl Args {
    pub fn files(&self) -> Vec<PathBuf> {
        let files: Vec<_> = self.files.iter().chain(&self.file).cloned().collect();
        if files.is_empty() { vec!["-".into()] } else { files }
    }

    pub fn bulk_options(&self) -> anyhow::Result<BulkOptions> {
        let mut options = self.batching.apply(self.writing.options()?);
        // No caller is waiting for a single row, so full batches matter more than low latency.
        options = options.linger(std::time::Duration::from_millis(100));
        options = if self.ordered { options.ordered() } else { options };
        Ok(if self.dry_run { options.dry_run() } else { options })
    }

    pub fn read_options(&self) -> anyhow::Result<ReadOptions> {
        let ReadFlags { kind, encoding, delimiter, sheet, fields, field_file, json_array, .. } =
            &self.reading;
        let listed = field_file.as_ref().map(|path| {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            let names =
                text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty());
            anyhow::Ok(names.map(str::to_owned).collect())
        });
        let fields: Option<Vec<String>> = listed.transpose()?.or_else(|| fields.clone());
        Ok(ReadOptions {
            format: json_array.then_some(FileType::Json).or(*kind).map(|kind| match kind {
                FileType::Csv | FileType::Tsv => Format::Csv,
                FileType::Json => Format::Json,
                FileType::Xlsx => Format::Xlsx,
            }),
            encoding: encoding.clone(),
            delimiter: delimiter.or((*kind == Some(FileType::Tsv)).then_some(b'\t')),
            has_decimal_comma: self.reading.decimal_comma,
            sheet: sheet.clone(),
            fields: fields.map(|names| names.iter().map(|name| name.trim().to_owned()).collect()),
            starts_with_header: self.reading.headerline,
            header_lines: self.reading.header_line.clone(),
            data_lines: self.reading.data_lines.clone(),
            rows_at: self.reading.rows_at.clone(),
            accepts_shell_syntax: self.reading.legacy,
            expected_columns: self.writing.key(),
            reads_as_shown: false,
        })
    }

    pub fn type_options(&self) -> TypeOptions {
        TypeOptions {
            names_have_types: self.reading.columns_have_types,
            ignores_blanks: self.reading.ignore_blanks,
            has_literal_cells: self.reading.literal_cells,
            ..self.column_types.options()
        }
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => Err("expected one ASCII character, or tab"),
    }
}

fn lines(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() { Ok(u64::MAX) } else { last.parse() };
    match (first.parse(), last) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a line from 1, or a range such as 2-5"),
    }
}

fn header_lines(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let lines = lines(text)?;
    if lines.end() - lines.start() < 10 { Ok(lines) } else { Err("a header has at most 10 lines") }
}
