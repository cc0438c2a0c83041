//! The flags that `import` and `consume` share for their rows' types and batches.

use jiff::tz::TimeZone;
use mongodb::options::{Acknowledgment, WriteConcern};
use rushlane::collections::BulkOptions;
use rushlane_ingest::{ColumnType, TypeOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Writing")]
pub struct Batching {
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
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Typing {
    /// A column's type: string, int, long, double, decimal, bool, date, date(FORMAT) or objectId
    #[arg(long, env = "RUSHLANE_COLUMN", value_name = "NAME=TYPE", value_parser = column)]
    column: Vec<(String, ColumnType)>,
    /// The zone of dates without an offset, as Asia/Shanghai or +08:00
    #[arg(long, env = "RUSHLANE_TIMEZONE", default_value = "UTC", allow_hyphen_values = true, value_parser = zone)]
    timezone: TimeZone,
}

impl Batching {
    pub fn apply(&self, options: BulkOptions) -> BulkOptions {
        options
            .batch_rows(self.batch_size)
            .workers(self.workers)
            .write_concern(self.write_concern.clone())
    }
}

impl Typing {
    pub fn options(&self) -> TypeOptions {
        TypeOptions {
            stated: self.column.iter().cloned().collect(),
            names_have_types: false,
            ignores_blanks: false,
            zone: self.timezone.clone(),
        }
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
