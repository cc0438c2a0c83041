//! Transactions that end in bounded time, and report whether they committed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mongodb::error::{TRANSIENT_TRANSACTION_ERROR, UNKNOWN_TRANSACTION_COMMIT_RESULT};
use mongodb::options::{
    ReadConcern, ReadPreference, SelectionCriteria, TransactionOptions, WriteConcern,
};
use mongodb::{Client, ClientSession};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use crate::retry::Outage;
use crate::{Backoff, Error};
use rushlane_mongo::codes::WRITE_CONFLICT;
use rushlane_mongo::errors::{describe, has_code, is_transient_refusal, may_have_taken_effect};

/// Runs transactions with `snapshot` reads and a `majority` commit.
///
/// The body runs again only after an error that the server labels as transient, or a temporary
/// refusal such as overload. If the result of a commit is unknown, only the commit is sent again,
/// so the body never takes effect twice.
#[derive(Clone, Debug)]
pub struct Transactions {
    client: Client,
    backoff: Backoff,
    deadline: Duration,
    max_commit_time: Duration,
    write_concern: WriteConcern,
}

/// The result of a transaction, and how many attempts it needed.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub struct Ran<T> {
    /// The body's value, if the transaction committed. [`Error::OutcomeUnknown`] is the only error
    /// after which it may have committed.
    pub result: Result<T, Error>,
    /// The numbers of attempts, conflicts and commit retries.
    pub counts: Counts,
}

/// How often the parts of one transaction were tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Runs of the body.
    pub attempts: u32,
    /// Attempts that lost a write conflict.
    pub conflicts: u32,
    /// Commits that were sent again because their result was unknown.
    pub commit_retries: u32,
}

/// The state that the task shares with its caller, so that when the deadline passes they agree on
/// whether a commit may have been sent.
#[derive(Default)]
struct Progress {
    counts: Counts,
    is_committing: bool,
    /// The caller has been told that nothing was done, so no commit may follow.
    is_abandoned: bool,
}

enum Failure {
    Transient(mongodb::error::Error),
    Final(Error),
}

impl From<mongodb::error::Error> for Failure {
    fn from(error: mongodb::error::Error) -> Self {
        match error.contains_label(TRANSIENT_TRANSACTION_ERROR) || is_transient_refusal(&error) {
            true => Self::Transient(error),
            false => Self::Final(error.into()),
        }
    }
}

impl Transactions {
    /// The default [`Backoff`], a deadline of 30 s, and 5 s for each commit.
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            backoff: Backoff::default(),
            deadline: Duration::from_secs(30),
            max_commit_time: Duration::from_secs(5),
            write_concern: WriteConcern::majority(),
        }
    }

    /// How often, and how soon, the body runs again.
    #[must_use]
    pub fn backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// The time within which [`Transactions::run`] returns, whatever the server does.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// The `maxCommitTimeMS` of each commit.
    #[must_use]
    pub fn max_commit_time(self, max_commit_time: Duration) -> Self {
        Self { max_commit_time, ..self }
    }

    pub(crate) fn write_concern(self, write_concern: WriteConcern) -> Self {
        Self { write_concern, ..self }
    }

    /// Runs `body` in a transaction, and commits if it returns `Ok`.
    ///
    /// The body may run several times, and must pass the session to every call. To refuse before
    /// writing, return `Ok` with a value that says so: only a commit proves that what was read is
    /// durable. To abort, return [`mongodb::error::Error::custom`].
    pub async fn run<T, F>(&self, body: F) -> Ran<T>
    where
        T: Send + 'static,
        F: for<'s> FnMut(&'s mut ClientSession) -> BoxFuture<'s, mongodb::error::Result<T>>
            + Send
            + 'static,
    {
        let deadline = Instant::now() + self.deadline.min(Duration::from_secs(u32::MAX.into()));
        let progress = Arc::new(Mutex::new(Progress::default()));
        let task = Task { settings: self.clone(), deadline, progress: Arc::clone(&progress) };
        let ended = timeout_at(deadline, tokio::spawn(task.run(body))).await;
        let mut progress = progress.lock();
        progress.is_abandoned = true;
        let result = match ended {
            Ok(Ok(result)) => result,
            Ok(Err(error)) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            _ if progress.is_committing => Err(Error::OutcomeUnknown(DEADLINE_PASSED.to_owned())),
            _ => Err(Error::GaveUp(DEADLINE_PASSED.to_owned())),
        };
        Ran { result, counts: progress.counts }
    }
}

const DEADLINE_PASSED: &str = "the deadline passed";

struct Task {
    settings: Transactions,
    deadline: Instant,
    progress: Arc<Mutex<Progress>>,
}

impl Task {
    async fn run<T, F>(self, mut body: F) -> Result<T, Error>
    where
        F: for<'s> FnMut(&'s mut ClientSession) -> BoxFuture<'s, mongodb::error::Result<T>>,
    {
        let (mut delays, mut outage) = (self.settings.backoff.delays(), Outage::default());
        loop {
            self.progress.lock().counts.attempts += 1;
            let error = match self.attempt(&mut body).await {
                Ok(value) => return Ok(value),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Transient(error)) => error,
            };
            let is_conflict = has_code(&error, WRITE_CONFLICT);
            self.progress.lock().counts.conflicts += u32::from(is_conflict);
            if !is_conflict {
                outage.record_failure(&error);
            }
            match delays.next().filter(|&pause| Instant::now() + pause < self.deadline) {
                Some(pause) => sleep(pause).await,
                None => return Err(Error::GaveUp(describe(&error))),
            }
        }
    }

    async fn attempt<T, F>(&self, body: &mut F) -> Result<T, Failure>
    where
        F: for<'s> FnMut(&'s mut ClientSession) -> BoxFuture<'s, mongodb::error::Result<T>>,
    {
        let options = TransactionOptions::builder()
            .read_concern(ReadConcern::snapshot())
            .write_concern(self.settings.write_concern.clone())
            .selection_criteria(SelectionCriteria::from(ReadPreference::Primary))
            .max_commit_time(self.settings.max_commit_time);
        let mut session = self.settings.client.start_session().await?;
        // Starting may have to find a server, and its errors carry no label.
        session.start_transaction().with_options(options.build()).await.map_err(|error| {
            if may_have_taken_effect(&error) { Failure::Transient(error) } else { error.into() }
        })?;
        let failure = match body(&mut session).await {
            Ok(value) if self.begin_commit() => {
                return self.commit(&mut session).await.map(|()| value);
            }
            Ok(_) => Failure::Final(Error::GaveUp(DEADLINE_PASSED.to_owned())),
            Err(error) => error.into(),
        };
        // If this fails, the server aborts the transaction by itself.
        _ = session.abort_transaction().await;
        Err(failure)
    }

    fn begin_commit(&self) -> bool {
        let mut progress = self.progress.lock();
        progress.is_committing = !progress.is_abandoned;
        progress.is_committing
    }

    async fn commit(&self, session: &mut ClientSession) -> Result<(), Failure> {
        let (mut delays, mut may_have_committed) = (Backoff::PERSISTENT.delays(), false);
        loop {
            let Err(error) = session.commit_transaction().await else { return Ok(()) };
            let unknown = Failure::Final(Error::OutcomeUnknown(describe(&error)));
            let has_aborted = error.contains_label(TRANSIENT_TRANSACTION_ERROR);
            if error.contains_label(UNKNOWN_TRANSACTION_COMMIT_RESULT)
                || !has_aborted && is_transient_refusal(&error)
            {
                let pause = delays.next().filter(|&pause| Instant::now() + pause < self.deadline);
                sleep(pause.ok_or(unknown)?).await;
                self.progress.lock().counts.commit_retries += 1;
                may_have_committed = true;
            } else if !has_aborted && (may_have_committed || may_have_taken_effect(&error)) {
                return Err(unknown);
            } else {
                self.progress.lock().is_committing = false;
                return Err(error.into());
            }
        }
    }
}
