//! `rushlane sale create`.

use http::Method;
use rushlane::sale::{NewItem, NewSale};
use serde_json::{Value, json};

use super::settings::SettingFlags;
use super::spreadsheets::{Added, ItemFlags, add_items};
use crate::api::{Api, ApiFlags, MAX_ELEMENTS, Written, path};
use crate::output::{self, count};
use crate::tables::{self, text};

const PREVIEWED_ITEMS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The new sale's name
    name: String,
    /// Give the units out by a draw, whose seed will be this public value. It needs --ends-at
    #[arg(long, value_name = "SOURCE")]
    draw: Option<String>,
    /// Show the items as they were read, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    items: ItemFlags,
    #[command(flatten)]
    settings: SettingFlags,
}

pub async fn run(at: &ApiFlags, args: Args, as_json: bool) -> anyhow::Result<()> {
    let mut fields = args.settings.fields(None)?;
    fields.insert("items".to_owned(), json!([]));
    let mut sale: NewSale = serde_json::from_str(&Value::Object(fields).to_string())?;
    sale = args.draw.into_iter().fold(sale, NewSale::draw);
    sale.items = args.items.read()?;
    let (name, total) = (&args.name, sale.items.len() as u64);
    // A large sale takes several requests, and a late one must not be refused while the sale is open.
    if args.dry_run || sale.items.len() > MAX_ELEMENTS {
        try_on_a_temporary_store(name, &sale).await?;
    }
    if args.dry_run {
        return if as_json { output::json(&sale) } else { preview(&sale.items) };
    }
    let (written, later) = create(at, name, sale).await?;
    let added = if written.existed { later.added } else { total };
    if as_json {
        return output::json(
            &json!({ "sale": written.object, "existed": written.existed, "added": added }),
        );
    }
    output::line(match (written.existed, added) {
        (false, _) => format!("Created the sale {name} (items: {}).", count(added)),
        (true, 0) => format!("The sale {name} exists already. Nothing was changed."),
        (true, _) => format!(
            "The sale {name} exists already. Its missing items were added: {}.",
            count(added)
        ),
    })
}

async fn create(at: &ApiFlags, name: &str, mut sale: NewSale) -> anyhow::Result<(Written, Added)> {
    let rest = sale.items.split_off(sale.items.len().min(MAX_ELEMENTS));
    Api::with(at, true, async |api| {
        let written = api.write(Method::PUT, &path(&["sales", name])?, &sale).await?;
        Ok((written, add_items(api, name, &rest).await?))
    })
    .await
}

async fn try_on_a_temporary_store(name: &str, sale: &NewSale) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let at = ApiFlags::of_store(folder.path().join("trial.db").display().to_string());
    let tried = create(&at, name, sale.clone()).await;
    tried.map(drop).map_err(|error| anyhow::anyhow!("{}; nothing was changed", error.root_cause()))
}

fn preview(items: &[NewItem]) -> anyhow::Result<()> {
    let row = |item: &NewItem| {
        let item = json!(item);
        ["sku", "total", "per_user", "low_stock", "metadata"].map(|field| text(&item[field])).into()
    };
    tables::print(
        &["SKU", ">TOTAL", ">PER USER", ">LOW STOCK", "METADATA"],
        items.iter().take(PREVIEWED_ITEMS).map(row),
    )?;
    let units = items.iter().fold(0, |sum, item| item.total.saturating_add(sum));
    let (items, units) = (count(items.len() as u64), count(units));
    output::line(format_args!(
        "\nItems: {items}. Units: {units}. This was a dry run. Nothing was changed."
    ))
}
