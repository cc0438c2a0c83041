//! The flags that set a sale's settings, for `create` and `edit`.

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use serde_json::{Map, Value, json};

use crate::flags::{parse_time, parse_zone};

/// The value that removes a setting.
const NONE: &str = "none";

#[derive(clap::Args)]
#[command(next_help_heading = "Settings (the value none removes one)")]
pub struct SettingFlags {
    /// When claims begin, such as 2026-11-11T00:00+08:00. With a time zone, the offset may be left out
    #[arg(long, value_name = "TIME")]
    starts_at: Option<String>,
    /// When claims end
    #[arg(long, value_name = "TIME")]
    ends_at: Option<String>,
    /// The sale's time zone, such as Asia/Shanghai. Limits by period follow its calendar
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Hold each claim this long, such as 15m, until it is confirmed or released
    #[arg(long, value_name = "TIME")]
    hold: Option<String>,
    /// The most units that one buyer may have
    #[arg(long, value_name = "N")]
    per_user: Option<String>,
    /// All further limits, as MAX:BY[:PERIOD], such as 2:user:day,1:phone
    #[arg(long, value_name = "LIMITS")]
    limits: Option<String>,
}

impl SettingFlags {
    /// The fields of a request. `stored_zone` is that of an existing sale.
    pub fn fields(&self, stored_zone: Option<TimeZone>) -> anyhow::Result<Map<String, Value>> {
        let given = self.timezone.as_deref().filter(|it| *it != NONE).map(parse_zone).transpose();
        let zone =
            given.ok().context("--timezone must be a zone such as Asia/Shanghai")?.or(stored_zone);
        let time = |flag| {
            let zone = zone.as_ref();
            move |text: &str| Ok(json!(parse_time(flag, text, zone)?))
        };
        let mut fields = Map::new();
        add_field(&mut fields, "starts_at", &self.starts_at, time("--starts-at"))?;
        add_field(&mut fields, "ends_at", &self.ends_at, time("--ends-at"))?;
        add_field(&mut fields, "timezone", &self.timezone, |name| Ok(json!(name)))?;
        add_field(&mut fields, "hold_seconds", &self.hold, hold_seconds)?;
        add_field(&mut fields, "per_user", &self.per_user, |text| count("--per-user", text))?;
        add_field(&mut fields, "limits", &self.limits, |text| {
            text.split(',').map(limit).collect()
        })?;
        let start = fields.get("starts_at").and_then(crate::tables::timestamp);
        if let Some(start) = start.filter(|start| *start < Timestamp::now()) {
            eprintln!("warning: the start, {start}, is in the past");
        }
        Ok(fields)
    }
}

/// Adds the field of a flag that was given.
pub fn add_field(
    fields: &mut Map<String, Value>,
    name: &str,
    flag: &Option<String>,
    parse: impl FnOnce(&str) -> anyhow::Result<Value>,
) -> anyhow::Result<()> {
    if let Some(text) = flag.as_deref().map(str::trim) {
        fields.insert(name.to_owned(), if text == NONE { Value::Null } else { parse(text)? });
    }
    Ok(())
}

pub fn count(flag: &str, text: &str) -> anyhow::Result<Value> {
    text.parse::<u64>()
        .map(Value::from)
        .ok()
        .with_context(|| format!("{flag} must be a whole number, or {NONE}"))
}

fn hold_seconds(text: &str) -> anyhow::Result<Value> {
    let time =
        text.parse::<Span>().and_then(|it| it.to_duration(SpanRelativeTo::days_are_24_hours()));
    let time = time
        .ok()
        .filter(|it| it.is_positive())
        .context("--hold must be a time such as 15m or 2d")?;
    ensure!(time.subsec_nanos() == 0, "--hold must be whole seconds");
    Ok(time.as_secs().into())
}

fn limit(text: &str) -> anyhow::Result<Value> {
    let mut parts = text.trim().splitn(3, ':');
    let max = parts.next().and_then(|max| max.parse::<u64>().ok());
    let (max, by) = max
        .zip(parts.next())
        .context("--limits must be MAX:BY or MAX:BY:PERIOD, such as 2:user:day")?;
    Ok(json!({ "max": max, "by": by, "period": parts.next() }))
}

/// A sale's zone, unless it has the default. Its operator may not think in UTC.
pub fn zone_of(sale: &Value) -> Option<TimeZone> {
    sale["timezone"].as_str().filter(|name| *name != "UTC").and_then(|name| parse_zone(name).ok())
}
