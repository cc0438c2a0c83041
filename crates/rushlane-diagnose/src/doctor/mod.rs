//! Finds what will break under load. It only reads, and ends within its time limit.

mod activity;
mod books;
mod catalog;
mod connections;
mod filters;
mod fix;
mod indexes;
mod keys;
mod replication;
mod sharding;
mod stock;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use mongodb::Client;
use mongodb::bson::{Document, doc};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use crate::server;
use catalog::{Catalog, Collection};
pub use fix::quoted;

/// The `appName` that the client must have, so that its own reads are not taken for the user's.
pub const APP_NAME: &str = "rushlane-doctor";
/// Keeps the examination itself from being a load.
const CONCURRENT_COLLECTIONS: usize = 2;
/// The server is told to give up this much sooner than the examination does.
const DEADLINE_MARGIN: Duration = Duration::from_millis(200);

/// What to examine, and where the limits are.
pub struct Questions {
    /// The URI as the application uses it, for its options.
    pub uri: String,
    /// The same as a word for a shell, without a password.
    pub uri_for_shell: String,
    /// Without one, every database but the server's own.
    pub database: Option<String>,
    /// Collections, each with the fields that should identify a document.
    pub keys: Vec<(String, Vec<String>)>,
    /// Collections, each with a field that must not be negative.
    pub stocks: Vec<(String, String)>,
    /// Collections, each with a filter that the application runs often.
    pub filters: Vec<(String, Document)>,
    /// The application's instances, each with a pool.
    pub instances: u32,
    /// How long to watch the server at work.
    pub watch: Duration,
    /// The time for everything.
    pub time_limit: Duration,
    /// Replication lag beyond this is a finding.
    pub max_lag: Duration,
    /// So is a transaction that has been open for longer than this.
    pub max_transaction: Duration,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Data is wrong, or can be lost, or a rush will fail.
    Serious,
    /// It costs speed or safety margin.
    Warning,
}

/// Something that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// A stable name for its kind.
    pub code: &'static str,
    /// What it is about.
    pub subject: String,
    /// The evidence.
    pub detail: String,
    /// Commands for mongosh or a shell, a line each; or else what to change.
    pub fix: String,
}

/// A check that could not be made, or not in full.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unchecked {
    /// What was to be checked.
    pub check: String,
    /// Why it was not.
    pub reason: String,
}

/// The result.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// Serious ones first.
    pub findings: Vec<Finding>,
    /// What the findings are silent about.
    pub unchecked: Vec<Unchecked>,
}

struct Exam {
    client: Client,
    questions: Questions,
    hello: Document,
    deadline: Instant,
    report: Mutex<Report>,
}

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
        exam.check_names(&names)?;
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
            .for_each_concurrent(CONCURRENT_COLLECTIONS, |it| exam.check_collection(it));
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

impl Exam {
    /// Runs one check as a task, because driver futures must not be dropped at the deadline.
    async fn check<T: Send + 'static, F>(
        self: &Arc<Self>,
        name: impl ToString,
        check: impl FnOnce(Arc<Self>) -> F,
    ) -> Option<T>
    where
        F: Future<Output = anyhow::Result<T>> + Send + 'static,
    {
        let mut reason = "the time limit ran out".to_owned();
        if Instant::now() < self.deadline {
            match timeout_at(self.deadline, tokio::spawn(check(Arc::clone(self)))).await {
                Ok(Ok(Ok(value))) => return Some(value),
                Ok(Ok(Err(error))) => reason = error.to_string(),
                Ok(Err(panic)) => reason = panic.to_string(),
                Err(_) => {}
            }
        }
        self.unchecked(name, reason);
        None
    }

    async fn check_collection(self: &Arc<Self>, collection: Arc<Collection>) {
        indexes::check_redundancy(self, &collection);
        let (Questions { keys, stocks, filters, .. }, it) =
            (&self.questions, || Arc::clone(&collection));
        let is_own = |name: &String| *name == collection.name;
        let name = |what: &str| format!("{what} in {collection}");
        let keys = keys.iter().filter(|it| is_own(&it.0)).map(|(_, key)| {
            self.check(name(&format!("key {}", key.join(","))), |exam| {
                keys::check(exam, it(), key.clone())
            })
        });
        let stocks = stocks.iter().filter(|it| is_own(&it.0)).map(|(_, field)| {
            self.check(name(field), |exam| stock::check(exam, it(), field.clone()))
        });
        let filters = filters.iter().filter(|it| is_own(&it.0)).map(|(_, filter)| {
            self.check(name("a filter"), |exam| {
                filters::check(exam, it(), filter.clone(), None, None)
            })
        });
        tokio::join!(join_all(keys), join_all(stocks), join_all(filters));
    }

    /// A misspelt collection would otherwise pass as healthy.
    fn check_names(&self, existing: &[String]) -> anyhow::Result<()> {
        let Questions { keys, stocks, filters, database, .. } = &self.questions;
        let names = keys.iter().map(|it| &it.0).chain(stocks.iter().map(|it| &it.0));
        let mut names = names.chain(filters.iter().map(|it| &it.0));
        let Some(name) = names.find(|name| !existing.contains(name)) else { return Ok(()) };
        let place = database.as_deref().unwrap_or("any database");
        anyhow::bail!("there is no collection {name:?} in {place}")
    }

    fn find(
        &self,
        severity: Severity,
        code: &'static str,
        subject: impl ToString,
        detail: String,
        fix: String,
    ) {
        let finding = Finding { severity, code, subject: subject.to_string(), detail, fix };
        self.report.lock().findings.push(finding);
    }

    fn unchecked(&self, check: impl ToString, reason: impl ToString) {
        let unchecked = Unchecked { check: check.to_string(), reason: reason.to_string() };
        self.report.lock().unchecked.push(unchecked);
    }

    /// Fails on a router, for what only a shard knows.
    fn require_mongod(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !server::is_router(&self.hello),
            "a router does not know; run doctor on each shard too"
        );
        Ok(())
    }

    /// For `maxTimeMS`, so that the server stops when the examination does.
    fn millis_left(&self) -> i64 {
        let left = self.deadline.saturating_duration_since(Instant::now() + DEADLINE_MARGIN);
        (left.as_millis() as i64).max(1)
    }

    async fn aggregate(
        &self,
        collection: &Collection,
        pipeline: Vec<Document>,
    ) -> anyhow::Result<Vec<Document>> {
        let command = doc! {
            "aggregate": &collection.name,
            "pipeline": pipeline,
            "cursor": {},
            "allowDiskUse": true,
            "maxTimeMS": self.millis_left(),
        };
        server::list(&collection.database, command).await
    }
}

fn megabytes(bytes: f64) -> String {
    format!("{:.1} MB", bytes / 1e6)
}
