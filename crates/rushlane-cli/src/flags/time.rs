//! Times and time zones in flags.

use anyhow::{Context, ensure};
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use rushlane::Timestamp;

#[derive(clap::Args)]
pub struct TimeFlags {
    /// Only what was made at this time or later: a date, or a time such as 2026-11-01T08:00
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Only what was made before this time. For all of November, give 2026-12-01
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// The zone of those times and of the times in tables, CSV and xlsx, such as Asia/Shanghai or +08:00 [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true)]
    pub timezone: Option<TimeZone>,
}

#[derive(Clone, Copy)]
pub struct TimeRange {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}

impl TimeFlags {
    pub fn range(&self) -> anyhow::Result<TimeRange> {
        let zone = self.timezone.clone().unwrap_or(TimeZone::UTC);
        let parse = |flag: &str, text: &Option<String>| {
            text.as_deref().map(|text| parse_time(flag, text, Some(&zone))).transpose()
        };
        let (from, to) = (parse("--from", &self.from)?, parse("--to", &self.to)?);
        ensure!(
            from.zip(to).is_none_or(|(from, to)| from < to),
            "--to must be after --from; it is not part of the range"
        );
        Ok(TimeRange { from, to })
    }
}

impl TimeRange {
    pub fn is_bounded(self) -> bool {
        self.from.or(self.to).is_some()
    }

    pub fn contains(self, time: Timestamp) -> bool {
        self.from.is_none_or(|from| from <= time) && self.to.is_none_or(|to| time < to)
    }
}

/// Reads a time. One without an offset is in `zone`, and is refused if there is none.
pub fn parse_time(flag: &str, text: &str, zone: Option<&TimeZone>) -> anyhow::Result<Timestamp> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    let expected =
        || format!("{flag} must be a date such as 2026-11-01, or a time such as 2026-11-01T08:00");
    let local: DateTime = text.parse().ok().with_context(expected)?;
    let zone = zone.with_context(|| {
        format!("{flag} {text} does not say in which zone it is; give --timezone, or an offset such as {local}+08:00")
    })?;
    zone.to_timestamp(local).ok().with_context(expected)
}

pub fn parse_zone(text: &str) -> Result<TimeZone, &'static str> {
    DateTimeParser::new()
        .parse_time_zone(text)
        .map_err(|_| "expected a zone such as Asia/Shanghai, or an offset such as +08:00")
}
