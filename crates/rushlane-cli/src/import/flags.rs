//! The flags of `import`, with mongoimport's spellings beside them.

use std::path::PathBuf;

use anyhow::Context;
use jiff::tz::TimeZone;
use mongodb::options::{Acknowledgment, WriteConcern};
use rushlane::collections::BulkOptions;
use rushlane_ingest::{ColumnType, Format, ReadOptions, TypeOptions};

use crate::writing::{Place, Rule};

#[derive(clap::Args)]
#[command(after_help = "To resume an import that was stopped, run it again.")]
pub struct Args {
    /// CSV, TSV, JSON, JSON Lines or xlsx, gzipped or not [default: - for standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// One more file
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
    /// Print nothing but rejects and errors
    #[arg(long, env = "RUSHLANE_QUIET")]
    pub quiet: bool,
    #[command(flatten)]
    pub place: Place,
    #[command(flatten)]
    pub rule: Rule,
    /// Write rows in order, and stop at the first that is rejected
    #[arg(long, visible_aliases = ["stopOnError", "maintainInsertionOrder"], overrides_with = "ordered", env = "RUSHLANE_ORDERED")]
    pub ordered: bool,
    /// Drop the collection first, once the files have been read through
    #[arg(long)]
    pub drop: bool,
    /// Identify rows by this name and their position, rather than by their file's content
    #[arg(long, env = "RUSHLANE_SOURCE", value_name = "NAME")]
    pub source: Option<String>,
    /// The most rows in a batch
    #[arg(
        long,
        alias = "batchSize",
        env = "RUSHLANE_BATCH_SIZE",
        default_value_t = 5_000,
        value_name = "N"
    )]
    batch_size: usize,
    /// Batches in flight
    #[arg(
        long,
        short = 'j',
        alias = "numInsertionWorkers",
        env = "RUSHLANE_WORKERS",
        default_value_t = 2,
        value_name = "N"
    )]
    workers: usize,
    /// majority, a number of members, or a document such as '{w: 2, j: true}'
    #[arg(long, alias = "writeConcern", env = "RUSHLANE_WRITE_CONCERN", default_value = "majority", value_name = "W", value_parser = write_concern)]
    write_concern: WriteConcern,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
struct Reading {
    /// The kind of file [default: detected]
    #[arg(long = "type", env = "RUSHLANE_TYPE", value_name = "TYPE", ignore_case = true)]
    kind: Option<Kind>,
    /// Such as utf-8, gbk, big5 or utf-16le [default: detected]
    #[arg(long, env = "RUSHLANE_ENCODING")]
    encoding: Option<String>,
    /// One character, or tab [default: detected]
    #[arg(long, env = "RUSHLANE_DELIMITER", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The sheet of a workbook [default: the first visible one]
    #[arg(long, env = "RUSHLANE_SHEET")]
    sheet: Option<String>,
    /// A column's type: string, int, long, double, decimal, bool, date, date(FORMAT) or objectId
    #[arg(long, env = "RUSHLANE_COLUMN", value_name = "NAME=TYPE", value_parser = column)]
    column: Vec<(String, ColumnType)>,
    /// The zone of dates without an offset, as Asia/Shanghai or +08:00
    #[arg(long, env = "RUSHLANE_TIMEZONE", default_value = "UTC", allow_hyphen_values = true, value_parser = zone)]
    timezone: TimeZone,
    /// The columns' names, for a file without a header
    #[arg(long, short, env = "RUSHLANE_FIELDS", value_delimiter = ',', value_name = "NAMES")]
    fields: Option<Vec<String>>,
    /// The same from a file, one name per line
    #[arg(long = "fieldFile", conflicts_with = "fields", value_name = "FILE")]
    field_file: Option<PathBuf>,
    /// The first row is the header. By default, titles above it are skipped
    #[arg(long, conflicts_with_all = ["fields", "field_file"])]
    headerline: bool,
    /// The file is a JSON array, which is detected anyway
    #[arg(long = "jsonArray")]
    json_array: bool,
    /// Names end in their type, as in zip.string() or born.date(2006-01-02)
    #[arg(long = "columnsHaveTypes", alias = "columns-have-types")]
    columns_have_types: bool,
    /// Leave the field out where a cell has no value
    #[arg(long = "ignoreBlanks", alias = "ignore-blanks", env = "RUSHLANE_IGNORE_BLANKS")]
    ignore_blanks: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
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
        let mut options = self.rule.options()?.batch_rows(self.batch_size).workers(self.workers);
        // The reader, not a caller, is waiting, so a full batch matters more than a prompt one.
        options = options.linger(std::time::Duration::from_millis(100));
        options = if self.ordered { options.ordered() } else { options };
        options = if self.dry_run { options.dry_run() } else { options };
        Ok(options.write_concern(self.write_concern.clone()))
    }

    pub fn read_options(&self) -> anyhow::Result<ReadOptions> {
        let Reading { kind, encoding, delimiter, sheet, fields, field_file, json_array, .. } =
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
            format: json_array.then_some(Kind::Json).or(*kind).map(|kind| match kind {
                Kind::Csv | Kind::Tsv => Format::Csv,
                Kind::Json => Format::Json,
                Kind::Xlsx => Format::Xlsx,
            }),
            encoding: encoding.clone(),
            delimiter: delimiter.or((*kind == Some(Kind::Tsv)).then_some(b'\t')),
            sheet: sheet.clone(),
            fields: fields.map(|names| names.iter().map(|name| name.trim().to_owned()).collect()),
            starts_with_header: self.reading.headerline,
            expected: self.rule.key(),
        })
    }

    pub fn type_options(&self) -> TypeOptions {
        TypeOptions {
            stated: self.reading.column.iter().cloned().collect(),
            names_have_types: self.reading.columns_have_types,
            ignores_blanks: self.reading.ignore_blanks,
            zone: self.reading.timezone.clone(),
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

fn column(text: &str) -> Result<(String, ColumnType), String> {
    let (name, kind) = text.rsplit_once('=').ok_or("expected NAME=TYPE")?;
    Ok((name.to_owned(), kind.parse()?))
}

fn zone(text: &str) -> Result<TimeZone, &'static str> {
    let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text);
    zone.map_err(|_| "expected a name such as Asia/Shanghai, or an offset such as +08:00")
}

fn write_concern(text: &str) -> Result<WriteConcern, String> {
    let mut concern = WriteConcern::default();
    for part in text.replace(['{', '}', '"', '\'', ' '], "").split(',') {
        match part.split_once(':').unwrap_or(("w", part)) {
            ("w", members) if !members.is_empty() => {
                concern.w =
                    Some(members.parse().map_or_else(|_| members.into(), Acknowledgment::Nodes));
            }
            ("j", journal @ ("true" | "false")) => concern.journal = Some(journal == "true"),
            ("wtimeout", millis) if let Ok(millis) = millis.parse() => {
                concern.w_timeout = Some(std::time::Duration::from_millis(millis));
            }
            _ => return Err(format!("{part:?} is not part of a write concern")),
        }
    }
    Ok(concern)
}
