//! `rushlane sale edit`, `pause`, `resume` and `close`.

use std::fmt;

use anyhow::ensure;
use serde_json::json;

use super::settings::{SettingFlags, add_field, count, zone_of};
use super::spreadsheets::{ItemFlags, add_items};
use crate::api::{Api, path};
use crate::output;

const ITEM_FIELDS: [&str; 3] = ["per_user", "limits", "low_stock"];

/// A sale, or one of its items.
#[derive(clap::Args)]
pub struct Target {
    /// The sale
    name: String,
    /// Change only this item
    #[arg(long)]
    sku: Option<String>,
}

impl Target {
    fn path(&self) -> anyhow::Result<String> {
        match &self.sku {
            Some(sku) => path(&["sales", &self.name, "items", sku]),
            None => path(&["sales", &self.name]),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.sku.iter().try_for_each(|sku| write!(formatter, "the item {sku:?} of "))?;
        write!(formatter, "the sale {}", self.name)
    }
}

#[derive(clap::Args)]
#[group(id = "edit")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Change nothing if someone else has changed it since it had this version
    #[arg(long, value_name = "N")]
    if_version: Option<u64>,
    #[command(flatten)]
    settings: SettingFlags,
    /// With --sku: record an event when the available units fall to this level
    #[arg(long, value_name = "N", requires = "sku")]
    low_stock: Option<String>,
    #[command(flatten)]
    items: ItemFlags,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub target: Target,
    /// Also if it is closed
    #[arg(long)]
    pub reopen: bool,
}

pub async fn edit(api: &Api, args: Args, as_json: bool) -> anyhow::Result<()> {
    let (target, items) = (&args.target, args.items.read()?);
    let mut edited = api.get(&target.path()?).await?;
    let mut fields = args.settings.fields(zone_of(&edited))?;
    add_field(&mut fields, "low_stock", &args.low_stock, |text| count("--low-stock", text))?;
    ensure!(
        !fields.is_empty() || !items.is_empty(),
        "say what to change; rushlane sale edit --help lists the settings"
    );
    ensure!(
        target.sku.is_none()
            || items.is_empty() && fields.keys().all(|name| ITEM_FIELDS.contains(&name.as_str())),
        "with --sku, only --per-user, --limits and --low-stock apply"
    );
    if let Some(limits) = fields.get_mut("limits").filter(|it| it.is_null()) {
        *limits = json!([]);
    }
    if let Some(zone) = fields.get_mut("timezone").filter(|it| it.is_null()) {
        *zone = json!("UTC");
    }
    if !fields.is_empty() || args.if_version.is_some() {
        edited = api.edit(&target.path()?, &fields, args.if_version).await?;
    }
    let added = add_items(api, &target.name, &items).await?;
    if as_json {
        return match target.sku {
            Some(_) => output::json(&edited),
            None => output::json(
                &json!({ "sale": edited, "added": added.added, "existing": added.existing }),
            ),
        };
    }
    if !fields.is_empty() {
        output::line(format_args!("Changed {target}. Its version is {}.", edited["version"]))?;
    }
    if !items.is_empty() {
        let [added, existing] = [added.added, added.existing].map(output::count);
        output::line(format_args!(
            "Items added to {target}: {added}. Already there, and left as they are: {existing}."
        ))?;
    }
    Ok(())
}

/// Whatever is closed stays closed, unless `may_reopen`.
pub async fn set_state(
    api: &Api,
    target: &Target,
    state: &str,
    may_reopen: bool,
    as_json: bool,
) -> anyhow::Result<()> {
    let is_closed = api.get(&target.path()?).await?["state"] == "closed";
    ensure!(
        !is_closed || may_reopen || state == "closed",
        "{target} is closed; only resume --reopen changes that"
    );
    let edited = api.edit(&target.path()?, &json!({ "state": state }), None).await?;
    if as_json {
        output::json(&edited)
    } else {
        output::line(format_args!("Now {target} is {state}."))
    }
}
