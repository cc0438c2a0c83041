//! Finds what will break under load. It only reads, and ends within its time limit.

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
mod questions;
mod replication;
mod report;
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
pub use fix::quoted;
pub use questions::{APP_NAME, Questions};
pub use report::{Finding, Report, Severity, Unchecked};

/// Keeps the examination itself from being a load.
const CONCURRENT_COLLECTIONS: usize = 2;

/// An error means that the examination could not begin, or that it was asked about something that
/// is not there.
pub async fn examine(client: Client, questions: Questions) -> anyhow::Result<Report> {
    let deadline = Instant::now() + questions.time_limit;
    let hello = timeout_at(deadline, server::admin(&client, doc! { "hello": 1 })).await??;
    let exam = Arc::new(Exam { client, questions, hello, deadline, report: Mutex::default() });
    connections::check_uri(&exam);
    let collections = async {
        let catalog = exam.check("collections", catalog::read).await;
        let Some(Catalog { names, collections: all }) = catalog else { return Ok(()) };
        check_names(&exam.questions, &names)?;
        if let Some(name) = exam.questions.database.as_ref().filter(|_| names.is_empty()) {
            exam.unchecked("collections", format!("the database {name} has none"));
        }
        let activity = exam.check("operations", {
            let all = all.clone();
            |exam| activity::check_operations(exam, all)
        });
        let sizes = exam.check("indexes against the cache", {
            let all = all.clone();
            |exam| indexes::check_size(exam, all)
        });
        let books = exam.check("Rushlane's books", {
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
            exam.check("connections", connections::check_limit),
            exam.check("write concern", replication::check_write_concern),
            exam.check("replication", replication::check_members),
            exam.check("oplog window", replication::check_oplog),
            exam.check("write conflicts", activity::check_conflicts),
            exam.check("long transactions", activity::check_transactions),
            exam.check("transactions across shards", sharding::check_transactions),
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
    let (Questions { keys, stocks, filters, .. }, it) =
        (&exam.questions, || Arc::clone(&collection));
    let is_own = |name: &String| *name == collection.name;
    let name = |what: &str| format!("{what} in {collection}");
    let keys = keys.iter().filter(|it| is_own(&it.0)).map(|(_, key)| {
        exam.check(name(&format!("key {}", key.join(","))), |exam| {
            keys::check(exam, it(), key.clone())
        })
    });
    let stocks = stocks
        .iter()
        .filter(|it| is_own(&it.0))
        .map(|(_, field)| exam.check(name(field), |exam| stock::check(exam, it(), field.clone())));
    let filters = filters.iter().filter(|it| is_own(&it.0)).map(|(_, filter)| {
        exam.check(name("a filter"), |exam| filters::check(exam, it(), filter.clone(), None, None))
    });
    tokio::join!(join_all(keys), join_all(stocks), join_all(filters));
}

/// A misspelt collection would otherwise pass as healthy.
fn check_names(questions: &Questions, existing: &[String]) -> anyhow::Result<()> {
    let Questions { keys, stocks, filters, database, .. } = questions;
    let names = keys.iter().map(|it| &it.0).chain(stocks.iter().map(|it| &it.0));
    let mut names = names.chain(filters.iter().map(|it| &it.0));
    let Some(name) = names.find(|name| !existing.contains(name)) else { return Ok(()) };
    let place = database.as_deref().unwrap_or("any database");
    anyhow::bail!("there is no collection {name:?} in {place}")
}
