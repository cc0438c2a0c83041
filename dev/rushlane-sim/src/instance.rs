//! One instance of the engine, on a runtime of its own, so that it can be paused or dropped whole.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rushlane_core::{Book, Rejection};
use rushlane_engine::relay::Relay;
use rushlane_engine::{Config, Engine, Error, Lanes, VerifyMode};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use crate::data::Time;
use crate::history::{Ask, EVENTS_PER_PAGE, Heard};
use crate::model::{Model, describe_event};
use crate::network::Network;
use crate::store::SimStore;

/// An instance reads the store's clock with an error of at most this many milliseconds.
pub const MAX_SKEW: i64 = 300;

pub struct Instance<M: Model> {
    pub lanes: Lanes<M::Book>,
    /// Its copy of the relay, in a run that has one.
    pub relay: Option<Relay>,
    pub paused_until: Time,
    /// How far its reading of the store's clock is off.
    pub skew: i64,
    /// Answers that the world has not collected, by number of exchange.
    pub answers: Arc<Mutex<Vec<(usize, Heard)>>>,
    clock: Arc<AtomicI64>,
    ran_until: Time,
    _engine: Engine,
    runtime: Runtime,
}

impl<M: Model> Instance<M> {
    pub fn start(network: &Network, config: Config, seed: u64, now: Time, skew: i64) -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime = runtime.expect("a runtime without I/O always starts");
        let clock = Arc::new(AtomicI64::new(now.cast_signed() + skew));
        let store = SimStore {
            inbox: Arc::clone(&network.inbox),
            floor: Arc::default(),
            clock: Arc::clone(&clock),
        };
        let (lanes, engine) = runtime.block_on(async {
            let engine = Engine::start(Arc::new(store), config, seed).await;
            let engine = engine.expect("the simulated clock always answers");
            (engine.serve(), engine)
        });
        let answers = Arc::default();
        Self {
            lanes,
            relay: None,
            paused_until: 0,
            skew,
            answers,
            clock,
            ran_until: now,
            _engine: engine,
            runtime,
        }
    }

    /// Runs up to `now`. After a pause, its clock jumps and every overdue timer fires at once.
    pub fn run(&mut self, now: Time, tick: Time) {
        if now < self.paused_until {
            return;
        }
        let jump = (now - self.ran_until).saturating_sub(tick);
        self.ran_until = now;
        self.clock.store(now.cast_signed() + self.skew, Relaxed);
        self.runtime.block_on(async {
            if jump > 0 {
                tokio::time::advance(Duration::from_millis(jump)).await;
            }
            tokio::time::sleep(Duration::from_millis(tick)).await;
        });
    }

    /// Starts a task that pauses and crashes with this instance.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }

    /// Starts an exchange. Aborting the handle is a caller who goes away.
    pub fn ask(&self, number: usize, book: &'static str, ask: Ask<M::Request>) -> AbortHandle {
        let (lanes, answers) = (self.lanes.clone(), Arc::clone(&self.answers));
        let task = async move {
            let heard = perform::<M>(&lanes, book, ask).await.unwrap_or_else(|error| match error {
                Error::Rejected(rejection) => Heard::Answer(M::describe(Err(rejection))),
                Error::Overloaded | Error::StoreUnavailable(_) => Heard::NothingDone,
                Error::OutcomeUnknown => Heard::Unknown,
                other => Heard::Alarm(other.to_string()),
            });
            answers.lock().push((number, heard));
        };
        self.runtime.spawn(task).abort_handle()
    }
}

async fn perform<M: Model>(
    lanes: &Lanes<M::Book>,
    book: &str,
    ask: Ask<M::Request>,
) -> Result<Heard, Error> {
    match ask {
        Ask::Request(request) => {
            let command = M::command(book, &request);
            Ok(Heard::Answer(M::describe(Ok(lanes.submit(book, command).await?))))
        }
        Ask::List(name) => {
            let kind =
                M::Book::KINDS.iter().find(|kind| kind.name == name).expect("a kind of the book");
            let records = lanes.scan(book, kind, "", usize::MAX).await?.into_iter().map(|record| {
                let json = serde_json::from_slice(&record.json).unwrap_or_default();
                (
                    record.key.to_string(),
                    M::describe_record(name, &record.key, json).unwrap_or_default(),
                )
            });
            Ok(Heard::List(records.collect()))
        }
        Ask::Events(after) => {
            let page = lanes.events(book, after.as_deref(), EVENTS_PER_PAGE, Duration::ZERO).await;
            let page = match page {
                Err(Error::Rejected(Rejection::NotFound { .. })) => Vec::new(),
                Err(Error::Rejected(rejection)) => return Ok(Heard::Alarm(rejection.to_string())),
                page => page?.data,
            };
            Ok(Heard::Events(
                page.iter().map(|it| (it.id.clone(), describe_event::<M>(it))).collect(),
            ))
        }
        Ask::Verify { rebuild } => {
            let mode = if rebuild { VerifyMode::Rebuild } else { VerifyMode::Check };
            match lanes.verify(book, mode).await {
                Ok(report) if report.is_clean() => Ok(Heard::Answer("verified".to_owned())),
                Ok(report) => Ok(Heard::Alarm(format!("verify found {:?}", report.problems))),
                Err(Error::Rejected(Rejection::NotFound { .. })) => Ok(Heard::NothingDone),
                Err(error) => Err(error),
            }
        }
    }
}
