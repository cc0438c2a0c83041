//! The handlers of the simulated relay.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use rushlane_core::Event;
use rushlane_engine::relay::{Failure, Handler};
use tokio::time::sleep;

use super::log::{Action, Log};

/// A poison event is one that the receiver always refuses. Each blocks its book for a while, so
/// more of them would only make a run longer.
const MAX_POISON: usize = 2;
/// This is longer than a stopping relay waits for its handler, so that some calls are dropped.
const LONGEST_HANG_MILLIS: u64 = 7_000;

/// The probability of each fault, per call.
#[derive(Clone, Copy)]
pub struct Faults {
    unavailable: f64,
    refusal: f64,
    poison: f64,
    hang: f64,
}

impl Faults {
    pub fn random(rng: &mut Rng) -> Self {
        let mut up_to = |most: f64| if rng.u8(..3) == 0 { 0.0 } else { rng.f64() * most };
        Self { unavailable: up_to(0.1), refusal: up_to(0.1), poison: up_to(0.3), hang: up_to(0.05) }
    }
}

/// The handler of one copy of the relay. It accepts a few events at a time, and at random it fails,
/// refuses or hangs.
#[derive(Clone)]
pub struct Receiver {
    log: Arc<Mutex<Log>>,
    faults: Faults,
    rng: Arc<Mutex<Rng>>,
    books_in_call: Arc<Mutex<BTreeSet<String>>>,
}

/// Marks a book as being in a call, until the call returns or is dropped.
struct CallGuard<'a>(&'a Receiver, &'a str);

impl Drop for CallGuard<'_> {
    fn drop(&mut self) {
        self.0.books_in_call.lock().remove(self.1);
    }
}

impl Receiver {
    pub fn new(log: Arc<Mutex<Log>>, faults: Faults, rng: Rng) -> Self {
        Self { log, faults, rng: Arc::new(Mutex::new(rng)), books_in_call: Arc::default() }
    }

    /// Records the call, and returns how long it takes.
    fn begin(&self, book: &str, events: &[Event]) -> Duration {
        let (mut log, mut rng) = (self.log.lock(), self.rng.lock());
        log.record(book, events, Action::Offered);
        if !self.books_in_call.lock().insert(book.to_owned()) {
            log.violations.push(format!("one copy of the relay has two calls for {book} at once"));
        }
        if !log.is_healed && rng.f64() < self.faults.hang {
            log.count("handler hangs");
            return Duration::from_millis(rng.u64(..LONGEST_HANG_MILLIS));
        }
        Duration::from_millis(rng.u64(..12).saturating_sub(5))
    }

    fn answer(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        let (mut log, mut rng) = (self.log.lock(), self.rng.lock());
        let is_healed = log.is_healed;
        let mut injects = |chance| !is_healed && rng.f64() < chance;
        if injects(self.faults.poison) && log.poison.len() < MAX_POISON {
            log.poison.insert(events[events.len() - 1].id.clone());
        }
        if log.now < log.down_until || injects(self.faults.unavailable) {
            log.count("handler is unavailable");
            return Err(Failure::unavailable("a simulated outage"));
        }
        let count = events.iter().take_while(|event| !log.poison.contains(&event.id)).count();
        if count == 0 || log.now < log.refuses_until || injects(self.faults.refusal) {
            log.count("handler refuses");
            log.record(book, &events[..1], Action::Refused);
            return Err(Failure::refused("a simulated refusal"));
        }
        log.record(book, &events[..count], Action::Accepted);
        Ok(count)
    }
}

impl Handler for Receiver {
    async fn handle(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        let events = &events[..events.len().min(self.rng.lock().usize(1..24))];
        let (latency, _call) = (self.begin(book, events), CallGuard(self, book));
        if !latency.is_zero() {
            sleep(latency).await;
        }
        self.answer(book, events)
    }
}

/// The handler that the operator resends to. It refuses only poison events.
pub struct Resender(pub Arc<Mutex<Log>>);

impl Handler for Resender {
    async fn handle(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        let mut log = self.0.lock();
        if log.poison.contains(&events[0].id) {
            return Err(Failure::refused("a simulated refusal"));
        }
        log.count("resent");
        log.record(book, &events[..1], Action::Resent);
        Ok(1)
    }
}
