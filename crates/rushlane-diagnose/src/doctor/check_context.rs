//! The state that all checks of one examination share.

use std::sync::Arc;
use std::time::Duration;

use mongodb::Client;
use mongodb::bson::{Document, doc};
use parking_lot::Mutex;
use rushlane_mongo::is_router;
use tokio::time::{Instant, timeout_at};

use super::collection::Collection;
use super::report::{Finding, Report, Severity, Unchecked};
use super::settings::Settings;
use crate::server;

/// The server's time limit ends this much earlier than the examination's.
const DEADLINE_MARGIN: Duration = Duration::from_millis(200);

/// An examination in progress. Checks run concurrently and add their results to `report`.
pub struct CheckContext {
    pub client: Client,
    pub settings: Settings,
    pub hello: Document,
    pub deadline: Instant,
    pub report: Mutex<Report>,
}

impl CheckContext {
    /// Runs one check, and reports it as unchecked if it fails or times out. The check runs as a
    /// task, because driver futures are not cancel-safe and must not be dropped at the deadline.
    pub async fn run_check<T: Send + 'static, F>(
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
        self.add_unchecked(name, reason);
        None
    }

    pub fn add_finding(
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

    pub fn add_unchecked(&self, check: impl ToString, reason: impl ToString) {
        let unchecked = Unchecked { check: check.to_string(), reason: reason.to_string() };
        self.report.lock().unchecked.push(unchecked);
    }

    /// Fails on a router. Checks call this if they need data that only a shard has.
    pub fn require_mongod(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !is_router(&self.hello),
            "a router does not know; run doctor on each shard too"
        );
        Ok(())
    }

    /// The value for `maxTimeMS`, so that the server stops working when the examination ends.
    pub fn millis_left(&self) -> i64 {
        let left = self.deadline.saturating_duration_since(Instant::now() + DEADLINE_MARGIN);
        (left.as_millis() as i64).max(1)
    }

    pub async fn aggregate(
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

    /// The value of an option in the application's URI. If the option is repeated, the last one
    /// wins.
    pub fn uri_option(&self, name: &str) -> Option<&str> {
        let options = self.settings.uri.trim().split_once('?')?.1.split(['&', ';']);
        let mut options = options.filter_map(|option| option.split_once('='));
        options.rfind(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn is_standalone(&self) -> bool {
        !is_router(&self.hello) && !self.hello.contains_key("setName")
    }

    /// How long to observe the server. At least half of the time limit is left for the work after
    /// that.
    pub fn watch_time(&self) -> Duration {
        self.settings.watch.min(self.settings.time_limit / 2)
    }
}
