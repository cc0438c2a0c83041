//! Checks the server's current activity: query filters, write conflicts and long transactions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use mongodb::bson::{Document, doc};
use tokio::time::{Instant, sleep};

use super::check_context::CheckContext;
use super::collection::Collection;
use super::report::Severity::Warning;
use super::settings::APP_NAME;
use super::{filters, fix};
use crate::server::{self, Fields};
use crate::status::rate;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const PROFILED_OPERATIONS: i32 = 2_000;
const MAX_SHAPES: usize = 200;
/// Write conflicts are reported only if there are at least this many per second, and they also
/// amount to at least `MIN_CONFLICT_SHARE` of the writes.
const MIN_CONFLICT_RATE: f64 = 20.0;
const MIN_CONFLICT_SHARE: f64 = 0.05;

async fn current_operations(
    context: &CheckContext,
    options: Document,
    filter: Document,
) -> anyhow::Result<Vec<Document>> {
    let pipeline =
        [doc! { "$currentOp": options }, doc! { "$match": filter }, doc! { "$limit": 1_000 }];
    let command = doc! { "aggregate": 1, "pipeline": pipeline.to_vec(), "cursor": {}, "maxTimeMS": context.millis_left() };
    server::list(&context.client.database("admin"), command).await
}

/// Collects filters from current operations and from the profiler, and checks the query plan of
/// each filter shape once.
pub async fn check_operations(
    context: Arc<CheckContext>,
    collections: Vec<Arc<Collection>>,
) -> anyhow::Result<()> {
    let mut shapes = BTreeMap::new();
    let mut collect = |operations: Vec<Document>, origin| {
        for operation in &operations {
            let collection = collections.iter().find(|it| it.to_string() == operation.text("ns"));
            if let Some((collection, filter)) = collection.zip(filter_of(operation))
                && shapes.len() < MAX_SHAPES
            {
                let shape = (collection.to_string(), filters::shape(filter));
                let collation = operation.document("command.collation").cloned();
                shapes
                    .entry(shape)
                    .or_insert_with(|| (Arc::clone(collection), filter.clone(), collation, origin));
            }
        }
    };
    let end = Instant::now() + context.watch_time();
    while Instant::now() < end {
        // Leave out the examination's own reads.
        let others = doc! { "active": true, "appName": { "$ne": APP_NAME } };
        match current_operations(&context, doc! { "allUsers": true }, others).await {
            Ok(operations) => collect(operations, "seen running"),
            Err(error) => {
                context.add_unchecked("current operations", error);
                break;
            }
        }
        sleep(POLL_INTERVAL).await;
    }
    let databases: BTreeSet<_> = collections.iter().map(|it| it.database.name()).collect();
    for database in databases {
        let find = doc! {
            "find": "system.profile",
            "filter": { "planSummary": "COLLSCAN", "appName": { "$ne": APP_NAME } },
            "sort": { "$natural": -1 },
            "limit": PROFILED_OPERATIONS,
            "maxTimeMS": context.millis_left(),
        };
        match server::list(&context.client.database(database), find).await {
            Ok(operations) => collect(operations, "recorded by the profiler"),
            Err(error) => context.add_unchecked(format!("the profiler of {database}"), error),
        }
    }
    for ((name, shape), (collection, filter, collation, origin)) in shapes {
        if let Err(error) =
            filters::check(Arc::clone(&context), collection, filter, collation, Some(origin)).await
        {
            context.add_unchecked(format!("{name} {shape}"), error);
        }
    }
    Ok(())
}

/// The filter of a find, count, update, delete, findAndModify or aggregate. An empty filter is left
/// out, because it reads everything on purpose.
fn filter_of(operation: &Document) -> Option<&Document> {
    let command =
        operation.document("cursor.originatingCommand").or(operation.document("command"))?;
    let own = ["filter", "q", "query"].iter().find_map(|name| command.document(name));
    own.or_else(|| command.documents("pipeline").next()?.document("$match"))
        .filter(|it| !it.is_empty())
}

pub async fn check_conflicts(context: Arc<CheckContext>) -> anyhow::Result<()> {
    context.require_mongod()?;
    let earlier = server::status(&context.client).await?;
    sleep(context.watch_time()).await;
    let later = server::status(&context.client).await?;
    let rate = |path| rate(&earlier, &later, path);
    let conflicts =
        rate("metrics.operation.writeConflicts").context("the primary changed meanwhile")?;
    let writes =
        ["metrics.document.inserted", "metrics.document.updated", "metrics.document.deleted"];
    let writes: f64 = writes.into_iter().filter_map(rate).sum();
    if conflicts >= MIN_CONFLICT_RATE.max(writes * MIN_CONFLICT_SHARE) {
        let detail = format!(
            "{conflicts:.0} write conflicts a second beside {writes:.0} written documents, over {:?}. \
             Writers are retrying on the same documents, and a larger pool makes that worse.",
            context.watch_time()
        );
        let fix = "write the hot document once per batch, with a Rushlane sale or ledger or the library's Stock::take";
        context.add_finding(Warning, "write_conflicts", later.text("host"), detail, fix.to_owned());
    }
    Ok(())
}

pub async fn check_transactions(context: Arc<CheckContext>) -> anyhow::Result<()> {
    let options = doc! { "allUsers": true, "idleSessions": true, "localOps": true };
    let micros = context.settings.max_transaction.as_micros() as i64;
    let long = doc! { "transaction.timeOpenMicros": { "$gte": micros } };
    for operation in current_operations(&context, options, long).await? {
        let seconds = operation.number("transaction.timeOpenMicros").unwrap_or_default() / 1e6;
        let subject = format!("{} {}", operation.text("client"), operation.text("appName"));
        let detail = format!(
            "A transaction has been open for {seconds:.0} s. It blocks every writer of the documents \
             that it has changed, and pins old versions in the cache. The fix aborts it."
        );
        let fix = fix::admin(&doc! { "killSessions": [operation.document("lsid")] });
        context.add_finding(Warning, "long_transaction", subject.trim(), detail, fix);
    }
    Ok(())
}
