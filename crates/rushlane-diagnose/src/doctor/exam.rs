//! The state that all checks of one examination share.

use std::sync::Arc;
use std::time::Duration;

use mongodb::Client;
use mongodb::bson::{Document, doc};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::collection::Collection;
use super::questions::Questions;
use super::report::{Finding, Report, Severity, Unchecked};
use crate::server;

/// The server is told to give up this much sooner than the examination does.
const DEADLINE_MARGIN: Duration = Duration::from_millis(200);

pub struct Exam {
    pub client: Client,
    pub questions: Questions,
    pub hello: Document,
    pub deadline: Instant,
    pub report: Mutex<Report>,
}

impl Exam {
    /// Runs one check as a task, because driver futures must not be dropped at the deadline.
    pub async fn check<T: Send + 'static, F>(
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

    pub fn find(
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

    pub fn unchecked(&self, check: impl ToString, reason: impl ToString) {
        let unchecked = Unchecked { check: check.to_string(), reason: reason.to_string() };
        self.report.lock().unchecked.push(unchecked);
    }

    /// Fails on a router, for what only a shard knows.
    pub fn require_mongod(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !server::is_router(&self.hello),
            "a router does not know; run doctor on each shard too"
        );
        Ok(())
    }

    /// For `maxTimeMS`, so that the server stops when the examination does.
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

    /// An option of the URI. Of a repeated one, the last counts.
    pub fn option(&self, name: &str) -> Option<&str> {
        let options = self.questions.uri.trim().split_once('?')?.1.split(['&', ';']);
        let mut options = options.filter_map(|option| option.split_once('='));
        options.rfind(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn is_standalone(&self) -> bool {
        !server::is_router(&self.hello) && !self.hello.contains_key("setName")
    }

    /// Leaves at least half of the time limit for what follows the watching.
    pub fn watch_time(&self) -> Duration {
        self.questions.watch.min(self.questions.time_limit / 2)
    }
}
