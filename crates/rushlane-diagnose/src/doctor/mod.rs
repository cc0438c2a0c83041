//! Finds problems that will show under load. It only reads, and always ends within its time limit.

mod activity;
mod books;
mod catalog;
mod collection;
mod connections;
mod exam;
mod filters;
mod fix;
mod indexes;
mod keys;
mod replication;
mod report;
mod settings;
mod sharding;
mod stock;

use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use mongodb::Client;
use mongodb::bson::doc;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::server;
use catalog::Catalog;
use collection::Collection;
use exam::Exam;
pub use fix::shell_quote;
pub use report::{Finding, Report, Severity, Unchecked};
pub use settings::{APP_NAME, Settings};

/// This is low so that the examination itself does not load the server.
const CONCURRENT_COLLECTIONS: usize = 2;

/// Runs every check. It fails only if the examination cannot begin, or if `settings` names a
/// collection that does not exist.
pub async fn examine(client: Client, settings: Settings) -> anyhow::Result<Report> {
    let deadline = Instant::now() + settings.time_limit;
    let hello = timeout_at(deadline, server::admin(&client, doc! { "hello": 1 })).await??;
    let exam = Arc::new(Exam { client, settings, hello, deadline, report: Mutex::default() });
    connections::check_uri(&exam);
    let collections = async {
        let catalog = exam.run_check("collections", catalog::read).await;
        let Some(Catalog { names, collections: all }) = catalog else { return Ok(()) };
        check_names(&exam.settings, &names)?;
        if let Some(name) = exam.settings.database.as_ref().filter(|_| names.is_empty()) {
            exam.add_unchecked("collections", format!("the database {name} has none"));
        }
        let activity = exam.run_check("operations", {
            let all = all.clone();
            |exam| activity::check_operations(exam, all)
        });
        let sizes = exam.run_check("indexes against the cache", {
            let all = all.clone();
            |exam| indexes::check_size(exam, all)
        });
        let books = exam.run_check("Rushlane's books", {
            let all = all.clone();
            |exam| books::check(exam, all)
        });
        let each = stream::iter(all)
            .for_each_concurrent(CONCURRENT_COLLECTIONS, |it| check_collection(&exam, it));
        tokio::join!(activity, sizes, books, each);
        anyhow::Ok(())
    };
    let deployment = async {
        tokio::join!(
            exam.run_check("connections", connections::check_limit),
            exam.run_check("write concern", replication::check_write_concern),
            exam.run_check("replication", replication::check_members),
            exam.run_check("oplog window", replication::check_oplog),
            exam.run_check("write conflicts", activity::check_conflicts),
            exam.run_check("long transactions", activity::check_transactions),
            exam.run_check("transactions across shards", sharding::check_transactions),
        );
        Ok(())
    };
    tokio::try_join!(collections, deployment)?;
    let mut report = exam.report.lock().clone();
    report.findings.sort();
    report.findings.dedup_by(|a, b| (a.code, &a.subject, &a.fix) == (b.code, &b.subject, &b.fix));
    report.unchecked.sort();
    Ok(report)
}

async fn check_collection(exam: &Arc<Exam>, collection: Arc<Collection>) {
    indexes::check_redundancy(exam, &collection);
    let (Settings { keys, stocks, filters, .. }, shared) =
        (&exam.settings, || Arc::clone(&collection));
    let is_this_collection = |name: &String| *name == collection.name;
    let name = |what: &str| format!("{what} in {collection}");
    let keys = keys.iter().filter(|it| is_this_collection(&it.0)).map(|(_, key)| {
        exam.run_check(name(&format!("key {}", key.join(","))), |exam| {
            keys::check(exam, shared(), key.clone())
        })
    });
    let stocks = stocks.iter().filter(|it| is_this_collection(&it.0)).map(|(_, field)| {
        exam.run_check(name(field), |exam| stock::check(exam, shared(), field.clone()))
    });
    let filters = filters.iter().filter(|it| is_this_collection(&it.0)).map(|(_, filter)| {
        exam.run_check(name("a filter"), |exam| {
            filters::check(exam, shared(), filter.clone(), None, None)
        })
    });
    tokio::join!(join_all(keys), join_all(stocks), join_all(filters));
}

/// Fails if a named collection does not exist. A misspelt name would otherwise pass as healthy.
fn check_names(settings: &Settings, existing: &[String]) -> anyhow::Result<()> {
    let Settings { keys, stocks, filters, database, .. } = settings;
    let names = keys.iter().map(|it| &it.0).chain(stocks.iter().map(|it| &it.0));
    let mut names = names.chain(filters.iter().map(|it| &it.0));
    let Some(name) = names.find(|name| !existing.contains(name)) else { return Ok(()) };
    let scope = database.as_deref().unwrap_or("any database");
    anyhow::bail!("there is no collection {name:?} in {scope}")
}
