//! `rushlane sale list` and `rushlane sale show`.

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

use super::settings::zone_of;
use crate::api::{Api, Object, path};
use crate::output;
use crate::tables::{self, text, time, timestamp};

const STATES: [&str; 3] = ["open", "paused", "closed"];
const ITEMS_IN_A_TABLE: usize = 50;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only the names that start with this
    #[arg(long)]
    prefix: Option<String>,
    /// Only the sales in this state. An open sale may not have started, or may have ended
    #[arg(long, value_parser = STATES)]
    state: Option<String>,
    /// Only the first N [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(clap::Args)]
pub struct ShowArgs {
    /// The sale
    name: String,
    /// Only the items whose SKU starts with this
    #[arg(long)]
    prefix: Option<String>,
    /// Only the items in this state
    #[arg(long, value_parser = STATES)]
    state: Option<String>,
    /// Only the items that are sold out or, with false, only the others
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = ["true", "false"])]
    sold_out: Option<String>,
    /// Only the first N items [default: 50 in a table, and all in JSON]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Summary {
    sale: Object,
    /// Null if the sale could not be opened.
    totals: Option<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Vec<Object>>,
}

impl Summary {
    fn totals(&self) -> [String; 4] {
        let total = |field| {
            self.totals.as_ref().map_or_else(|| "?".to_owned(), |totals| text(&totals[field]))
        };
        ["items", "available", "held", "sold"].map(total)
    }

    /// What a buyer would meet now.
    fn status(&self) -> String {
        let now = timestamp(&self.sale["now"]);
        let [start, end] = ["starts_at", "ends_at"].map(|field| timestamp(&self.sale[field]));
        let is_sold_out =
            self.totals.as_ref().is_some_and(|it| it["available"] == 0 && it["items"] != 0);
        match &self.sale["state"] {
            state if state != "open" => text(state),
            _ if start > now => "not started".to_owned(),
            _ if end.is_some() && end <= now => "ended".to_owned(),
            _ if is_sold_out => "sold out".to_owned(),
            state => text(state),
        }
    }

    fn time(&self, field: &str) -> String {
        time(&self.sale[field], &zone_of(&self.sale).unwrap_or(TimeZone::UTC))
    }
}

pub async fn list(api: &Api, args: ListArgs, as_json: bool) -> anyhow::Result<()> {
    let filters = [("prefix", args.prefix.as_deref()), ("state", args.state.as_deref())];
    let sales = api.list("/v1/sales", &filters, args.limit).await?;
    let paths = sales
        .iter()
        .map(|sale| path(&["sales", sale["name"].as_str().unwrap_or_default(), "totals"]));
    let totals = api.get_each(&paths.collect::<anyhow::Result<Vec<_>>>()?).await?;
    let summaries = Vec::from_iter(sales.into_iter().zip(totals).map(|(sale, totals)| Summary {
        sale,
        totals,
        items: None,
    }));
    if as_json {
        return output::json(&summaries);
    }
    let row = |it: &Summary| {
        [
            [text(&it.sale["name"]), it.status(), it.time("starts_at"), it.time("ends_at")],
            it.totals(),
        ]
        .concat()
    };
    let headings = ["SALE", "STATUS", "STARTS", "ENDS", ">ITEMS", ">AVAILABLE", ">HELD", ">SOLD"];
    tables::print(&headings, summaries.iter().map(row))
}

pub async fn show(api: &Api, args: ShowArgs, as_json: bool) -> anyhow::Result<()> {
    let sale = api.get(&path(&["sales", &args.name])?).await?;
    let totals = Some(api.get(&path(&["sales", &args.name, "totals"])?).await?);
    let filters = [
        ("prefix", args.prefix.as_deref()),
        ("state", args.state.as_deref()),
        ("sold_out", args.sold_out.as_deref()),
    ];
    // One more item tells whether the table is complete.
    let limit = args.limit.or((!as_json).then_some(ITEMS_IN_A_TABLE + 1));
    let items = api.list(&path(&["sales", &args.name, "items"])?, &filters, limit).await?;
    if as_json {
        return output::json(&Summary { sale, totals, items: Some(items) });
    }
    print_settings(&Summary { sale, totals, items: None })?;
    let shown = items.len().min(args.limit.unwrap_or(ITEMS_IN_A_TABLE));
    output::line("")?;
    print_items(items[..shown].iter().map(|item| &**item))?;
    if shown < items.len() {
        output::line(format_args!(
            "These are the first {shown} items. For others, give --limit or --prefix."
        ))?;
    }
    Ok(())
}

fn print_settings(it: &Summary) -> anyhow::Result<()> {
    let [items, available, held, sold] = it.totals();
    tables::print_fields([
        ("Sale", text(&it.sale["name"])),
        ("Status", it.status()),
        ("Starts", it.time("starts_at")),
        ("Ends", it.time("ends_at")),
        ("Time zone", text(&it.sale["timezone"])),
        ("Hold seconds", text(&it.sale["hold_seconds"])),
        ("Per user", text(&it.sale["per_user"])),
        ("Limits", text(&it.sale["limits"])),
        ("Draw", text(&it.sale["draw"]["source"])),
        ("Version", it.sale["version"].to_string()),
        ("Items", items),
        ("Units", format!("{available} available, {held} held, {sold} sold")),
    ])
}

pub fn print_items<'a>(items: impl Iterator<Item = &'a Value>) -> anyhow::Result<()> {
    let fields =
        ["sku", "state", "total", "available", "claimable", "held", "sold", "waiting", "per_user"];
    let headings = [
        "SKU",
        "STATE",
        ">TOTAL",
        ">AVAILABLE",
        ">CLAIMABLE",
        ">HELD",
        ">SOLD",
        ">WAITING",
        ">PER USER",
    ];
    tables::print(&headings, items.map(|item| fields.map(|field| text(&item[field])).into()))
}
