//! The flags that give items and read spreadsheets.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use http::Method;
use rushlane::sale::NewItem;
use rushlane_server::spreadsheet::{Findings, SheetOptions, read_items};
use serde::Serialize;
use tokio::task::block_in_place;

use crate::api::{Api, MAX_ELEMENTS, path};
use crate::output::printable;

const LISTED_PROBLEMS: usize = 20;

#[derive(clap::Args)]
pub struct SheetFlags {
    /// The sheet of a workbook [default: the first that has cells]
    #[arg(long)]
    sheet: Option<String>,
    /// The encoding of a text file, such as gbk [default: detected]
    #[arg(long)]
    encoding: Option<String>,
    /// The line that names the columns, or 0 for a list of codes that has none [default: detected]
    #[arg(long, value_name = "N")]
    header_line: Option<u64>,
}

impl SheetFlags {
    pub fn options(self, column: Option<String>) -> SheetOptions {
        SheetOptions {
            sheet: self.sheet,
            encoding: self.encoding,
            header_line: self.header_line,
            column,
        }
    }
}

/// Prints the notices about a file. Fails if a row cannot be used, because a sale must not open with a part of
/// its stock.
pub fn check_findings(file: &Path, findings: &Findings) -> anyhow::Result<()> {
    let file = file.display();
    findings.notices.iter().for_each(|notice| eprintln!("note: {file}: {}", printable(notice)));
    for problem in findings.problems.iter().take(LISTED_PROBLEMS) {
        eprintln!("{file}, line {}: {}", problem.line, printable(&problem.reason));
    }
    match findings.problem_count {
        0 => Ok(()),
        1 => bail!("1 row of {file} cannot be used; nothing was changed"),
        count => bail!("{count} rows of {file} cannot be used; nothing was changed"),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Items")]
pub struct ItemFlags {
    /// An item and its units. It may be repeated
    #[arg(long = "item", value_name = "SKU=TOTAL")]
    listed: Vec<String>,
    /// A CSV or xlsx file with the columns sku and total, and optionally per_user, low_stock and others. - is
    /// standard input
    #[arg(long = "items", value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    sheet: SheetFlags,
}

impl ItemFlags {
    pub fn read(self) -> anyhow::Result<Vec<NewItem>> {
        let mut items = Vec::new();
        if let Some(file) = &self.file {
            let read = block_in_place(|| read_items(file, &self.sheet.options(None)))?;
            check_findings(file, &read.findings)?;
            items = read.items;
        }
        for text in &self.listed {
            let (sku, total) =
                sku_and_number(text).context("--item must be SKU=TOTAL, such as moutai=100")?;
            ensure!(items.iter().all(|item| item.sku != sku), "the item {sku:?} is given twice");
            items.push(NewItem::new(sku, total));
        }
        // The items that others use must not come in a later request than those.
        items.sort_by_key(|item| item.uses.is_some());
        Ok(items)
    }
}

/// Splits at the last equals sign, because a SKU may contain one.
pub fn sku_and_number<N: std::str::FromStr>(text: &str) -> Option<(&str, N)> {
    let (sku, number) = text.rsplit_once('=')?;
    Some((sku, number.parse().ok()?))
}

#[derive(Default, Serialize)]
pub struct Added {
    pub added: u64,
    pub existing: u64,
}

impl Added {
    /// Adds the counts of a response.
    pub fn count(&mut self, response: &serde_json::Value) {
        self.added += response["added"].as_u64().unwrap_or(0);
        self.existing += response["existing"].as_u64().unwrap_or(0);
    }
}

#[derive(Serialize)]
struct Items<'a> {
    items: &'a [NewItem],
}

/// Adds any number of items. Those that the sale has are left as they are.
pub async fn add_items(api: &Api, sale: &str, items: &[NewItem]) -> anyhow::Result<Added> {
    let mut added = Added::default();
    for items in items.chunks(MAX_ELEMENTS) {
        let written =
            api.write(Method::POST, &path(&["sales", sale, "items"])?, &Items { items }).await;
        added.count(
            &written.context("not all items were added; the same command adds the rest")?.object,
        );
    }
    Ok(added)
}
