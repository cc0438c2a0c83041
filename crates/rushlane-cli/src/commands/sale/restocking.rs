//! `rushlane sale restock`.

use anyhow::Context;
use http::Method;
use jiff::tz::TimeZone;
use serde_json::json;

use super::settings::zone_of;
use super::showing::print_items;
use super::spreadsheets::sku_and_number;
use crate::api::{Api, RequestId, path};
use crate::flags::{parse_time, parse_zone};
use crate::{output, tables};

#[derive(clap::Args)]
pub struct Args {
    /// The sale
    name: String,
    /// The units to add to each item, such as moutai=50. A negative number removes units
    #[arg(required = true, value_name = "SKU=UNITS")]
    lines: Vec<String>,
    /// Apply it at this time, such as 2026-11-11T20:00+08:00 [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// The zone of that time [default: the sale's]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true)]
    timezone: Option<TimeZone>,
    #[command(flatten)]
    id: RequestId,
}

pub async fn run(api: &Api, args: Args, as_json: bool) -> anyhow::Result<()> {
    let lines = args.lines.iter().map(|text| sku_and_number::<i64>(text));
    let lines: Vec<_> =
        lines.collect::<Option<_>>().context("each line must be SKU=UNITS, such as moutai=50")?;
    let sale = api.get(&path(&["sales", &args.name])?).await?;
    let zone = args.timezone.or_else(|| zone_of(&sale));
    let at = args.at.map(|text| parse_time("--at", &text, zone.as_ref())).transpose()?;
    if let Some(at) = at.filter(|at| *at < jiff::Timestamp::now()) {
        eprintln!("warning: {at} is in the past, so the restock is applied at once");
    }
    let items =
        Vec::from_iter(lines.iter().map(|(sku, delta)| json!({ "sku": sku, "delta": delta })));
    let id = args.id.get();
    let (route, body) =
        (path(&["sales", &args.name, "adjustments", id])?, json!({ "items": items, "at": at }));
    let written =
        api.write(Method::PUT, &route, &body).await.map_err(|error| args.id.explain(error))?;
    if as_json {
        return output::json(&json!({ "adjustment": written.object, "existed": written.existed }));
    }
    let (state, zone) = (tables::text(&written.object["state"]), zone.unwrap_or(TimeZone::UTC));
    output::line(match &*state {
        _ if written.existed => {
            format!("The restock {id} was made earlier, and is {state}. Nothing was changed.")
        }
        "scheduled" => format!(
            "The restock {id} is scheduled for {}.",
            tables::time(&written.object["at"], &zone)
        ),
        _ => format!("The restock {id} is {state}."),
    })?;
    let paths = lines.iter().map(|(sku, _)| path(&["sales", &args.name, "items", sku]));
    // The restock has been made, so a failure to show its result must not look like its failure.
    let items = api.get_each(&paths.collect::<anyhow::Result<Vec<_>>>()?).await.unwrap_or_default();
    print_items(items.iter().flatten().map(|item| &**item))
}
