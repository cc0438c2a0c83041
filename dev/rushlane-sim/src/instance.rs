//! One instance of the engine. It has its own runtime, so that all its tasks can be paused or
//! dropped together.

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
use crate::history::{EVENTS_PER_PAGE, Input, Output};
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
    /// Results that the simulation has not collected yet, each with its index in the history.
    pub answers: Arc<Mutex<Vec<(usize, Output)>>>,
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
            min_position: Arc::default(),
            clock: Arc::clone(&clock),
            rng: Mutex::new(fastrand::Rng::with_seed(!seed)),
            group_faults: Arc::clone(&network.group_faults),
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

    /// Sends a request. Aborting the handle simulates a client that disconnects.
    pub fn send(&self, number: usize, book: &'static str, input: Input<M::Request>) -> AbortHandle {
        let (lanes, answers) = (self.lanes.clone(), Arc::clone(&self.answers));
        let task = async move {
            let output =
                perform::<M>(&lanes, book, input).await.unwrap_or_else(|error| match error {
                    Error::Rejected(rejection) => Output::Answer(M::describe(Err(rejection))),
                    Error::Overloaded | Error::StoreUnavailable(_) => Output::NoEffect,
                    Error::OutcomeUnknown => Output::Unknown,
                    other => Output::Violation(other.to_string()),
                });
            answers.lock().push((number, output));
        };
        self.runtime.spawn(task).abort_handle()
    }
}

async fn perform<M: Model>(
    lanes: &Lanes<M::Book>,
    book: &str,
    input: Input<M::Request>,
) -> Result<Output, Error> {
    match input {
        Input::Request(request) => {
            let command = M::command(book, &request);
            Ok(Output::Answer(M::describe(Ok(lanes.submit(book, command).await?))))
        }
        Input::List(name) => {
            let kind =
                M::Book::KINDS.iter().find(|kind| kind.name == name).expect("a kind of the book");
            let records = lanes.scan(book, kind, "", usize::MAX).await?.into_iter().map(|record| {
                let json = serde_json::from_slice(&record.json).unwrap_or_default();
                (
                    record.key.to_string(),
                    M::describe_record(name, &record.key, json).unwrap_or_default(),
                )
            });
            Ok(Output::List(records.collect()))
        }
        Input::Events(after) => {
            let page = lanes.events(book, after.as_deref(), EVENTS_PER_PAGE, Duration::ZERO).await;
            let page = match page {
                Err(Error::Rejected(Rejection::NotFound { .. })) => Vec::new(),
                Err(Error::Rejected(rejection)) => {
                    return Ok(Output::Violation(rejection.to_string()));
                }
                page => page?.data,
            };
            Ok(Output::Events(
                page.iter().map(|it| (it.id.clone(), describe_event::<M>(it))).collect(),
            ))
        }
        Input::Verify { rebuild } => {
            let mode = if rebuild { VerifyMode::Rebuild } else { VerifyMode::Check };
            match lanes.verify(book, mode).await {
                Ok(report) if report.is_clean() => Ok(Output::Answer("verified".to_owned())),
                Ok(report) => Ok(Output::Violation(format!("verify found {:?}", report.problems))),
                Err(Error::Rejected(Rejection::NotFound { .. })) => Ok(Output::NoEffect),
                Err(error) => Err(error),
            }
        }
    }
}
