//! `rushlane sale codes`.

use std::path::{Path, PathBuf};

use http::Method;
use rushlane_server::spreadsheet::{SheetOptions, read_codes};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::spreadsheets::{Added, SheetFlags, check_findings};
use crate::api::{Api, MAX_ELEMENTS, RequestId, path};
use crate::output::{self, count};
use crate::tables::{self, text};

const PREVIEWED_CODES: usize = 10;

#[derive(clap::Args)]
#[command(after_help = "Each code adds one unit, so create the item with a total of 0.")]
pub struct Args {
    /// The sale
    name: String,
    /// The item
    sku: String,
    /// Add the codes of this CSV, xlsx or text file. - is standard input [default: list the item's codes]
    #[arg(group = "adding")]
    file: Option<PathBuf>,
    /// Add N new unguessable codes, and print them
    #[arg(long, group = "adding", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    generate: Option<u32>,
    /// List only the codes in this state
    #[arg(long, conflicts_with = "adding", value_parser = ["free", "taken", "withdrawn"])]
    state: Option<String>,
    /// List only the first N [default: all]
    #[arg(long, conflicts_with = "adding", value_name = "N")]
    limit: Option<usize>,
    /// Show the file's codes as they were read, and change nothing
    #[arg(long, requires = "file", conflicts_with = "generate")]
    dry_run: bool,
    /// The column that holds the codes [default: one named code, or the only one]
    #[arg(long, requires = "file")]
    column: Option<String>,
    #[command(flatten)]
    sheet: SheetFlags,
    #[command(flatten)]
    id: RequestId,
}

/// The item that gets codes.
struct Item<'a> {
    api: &'a Api,
    sale: &'a str,
    sku: &'a str,
    id: &'a RequestId,
}

pub async fn run(api: &Api, args: Args, as_json: bool) -> anyhow::Result<()> {
    let item = Item { api, sale: &args.name, sku: &args.sku, id: &args.id };
    if let Some(file) = &args.file {
        return load(&item, file, &args.sheet.options(args.column), args.dry_run, as_json).await;
    }
    if let Some(number) = args.generate {
        return generate(&item, number as usize, as_json).await;
    }
    let route = path(&["sales", &args.name, "items", &args.sku, "codes"])?;
    let codes = api.list(&route, &[("state", args.state.as_deref())], args.limit).await?;
    if as_json {
        return output::json(&codes);
    }
    let fields = ["code", "state", "claim"];
    tables::print(
        &["CODE", "STATE", "CLAIM"],
        codes.iter().map(|it| fields.map(|field| text(&it[field])).into()),
    )
}

async fn load(
    item: &Item<'_>,
    file: &Path,
    options: &SheetOptions,
    is_dry_run: bool,
    as_json: bool,
) -> anyhow::Result<()> {
    let read = block_in_place(|| read_codes(file, options))?;
    check_findings(file, &read.findings)?;
    if is_dry_run && as_json {
        return output::json(&json!({ "codes": read.codes }));
    } else if is_dry_run {
        read.codes.iter().take(PREVIEWED_CODES).try_for_each(output::line)?;
        let total = count(read.codes.len() as u64);
        return output::line(format_args!(
            "\nCodes: {total}. This was a dry run. Nothing was changed."
        ));
    }
    let (mut added, mut merged) = (Added::default(), 0);
    for (index, codes) in read.codes.chunks(MAX_ELEMENTS).enumerate() {
        let response = item.add(index, json!({ "codes": codes })).await?;
        added.count(&response);
        merged += response["merged"].as_array().map_or(0, Vec::len);
    }
    if merged > 0 {
        eprintln!(
            "warning: {merged} codes differ from another only in letter case, and count as that one; see exact_codes"
        );
    }
    if as_json {
        return output::json(&added);
    }
    output::line(format_args!(
        "Codes added: {}. Already there: {}.",
        count(added.added),
        count(added.existing)
    ))
}

async fn generate(item: &Item<'_>, number: usize, as_json: bool) -> anyhow::Result<()> {
    let mut codes = Vec::new();
    for (index, first) in (0..number).step_by(MAX_ELEMENTS).enumerate() {
        let response =
            item.add(index, json!({ "generate": MAX_ELEMENTS.min(number - first) })).await?;
        codes.extend(response["codes"].as_array().into_iter().flatten().map(text));
    }
    match as_json {
        true => output::json(&json!({ "added": codes.len(), "codes": codes })),
        false => output::line(codes.join("\n")),
    }
}

impl Item<'_> {
    /// Sends the request with this number.
    async fn add(&self, index: usize, body: Value) -> anyhow::Result<Value> {
        let route = path(&[
            "sales",
            self.sale,
            "items",
            self.sku,
            "codes",
            &format!("{}-{index}", self.id.get()),
        ])?;
        match self.api.write(Method::PUT, &route, &body).await {
            Ok(written) => {
                if written.existed && index == 0 {
                    eprintln!(
                        "note: {} was sent before; what it added is not added again",
                        self.id.get()
                    );
                }
                Ok(Value::clone(&written.object))
            }
            Err(error) if index == 0 => Err(self.id.explain(error)),
            Err(error) => Err(self.id.advise(error.context("only some of the codes were added"))),
        }
    }
}
