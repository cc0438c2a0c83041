//! `rushlane dedupe`.

use std::sync::Arc;

use rushlane_ingest::dedupe::{Dedupe, Report};

use crate::flags::CollectionFlags;
use crate::output::{self, count};
use crate::verdict::Verdict;

#[derive(clap::Args)]
#[command(after_help = "A run that was stopped can simply be run again.")]
pub struct Args {
    /// The fields that should identify a document
    #[arg(
        long,
        env = "RUSHLANE_KEY_FIELDS",
        required = true,
        value_delimiter = ',',
        value_name = "FIELDS"
    )]
    key: Vec<String>,
    /// Which of the documents with the same key to keep
    #[arg(long, env = "RUSHLANE_KEEP", default_value = "first")]
    keep: Keep,
    /// The field that decides which document is first [default: _id]
    #[arg(long, env = "RUSHLANE_ORDER_BY", value_name = "FIELD")]
    order_by: Option<String>,
    /// Fields to add up over all duplicates, into the document that is kept
    #[arg(long, env = "RUSHLANE_SUM", value_delimiter = ',', value_name = "FIELDS")]
    sum: Vec<String>,
    /// Block new duplicates, move the existing ones to a separate collection, and build the unique
    /// index
    #[arg(long)]
    apply: bool,
    /// Print the report as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    target: CollectionFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Keep {
    First,
    Last,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let dedupe = Dedupe {
        collection: args.target.connect(args.apply).await?,
        key: args.key.iter().map(|field| field.trim().to_owned()).collect(),
        order_by: args.order_by,
        keeps_last: args.keep == Keep::Last,
        sums: args.sum,
    };
    let report = if args.apply { Arc::new(dedupe).apply().await? } else { dedupe.report().await? };
    if args.json { output::json(&report) } else { output::line(describe(&report)) }?;
    Ok(Verdict::fine_if(args.apply || report.duplicate_keys + report.without_key == 0))
}

fn describe(report: &Report) -> String {
    let (keys, extra) = (count(report.duplicate_keys), count(report.extra_documents));
    let mut lines = vec![format!("Keys with duplicates: {keys}. Extra documents: {extra}.")];
    let examples = report.examples.iter();
    lines.extend(
        examples.map(|it| {
            format!("  {} times {:.200}", count(it.documents), output::printable(&it.key))
        }),
    );
    if report.without_key > 0 {
        lines.push(format!(
            "Documents without a usable key, which are never merged: {}.",
            count(report.without_key)
        ));
    }
    lines.extend(
        report.saved_in.as_ref().map(|name| format!("Moved {} to {name}.", count(report.removed))),
    );
    match &report.index {
        Some(index) => lines.push(format!("The index {index} keeps the key unique.")),
        None if report.duplicate_keys > 0 => {
            lines.push("Nothing was changed. Repair it with --apply.".to_owned())
        }
        None => {}
    }
    lines.join("\n")
}
