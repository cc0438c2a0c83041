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

/// Each one holds its book up for a while, so more would only make a run longer.
const MAX_POISON: usize = 2;
/// Longer than a relay that stops waits for its handler, so that some calls are dropped.
const LONGEST_HANG_MILLIS: u64 = 7_000;

/// Chances per call.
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

/// The handler of one copy. It takes a few events at a time, and fails, refuses and hangs.
#[derive(Clone)]
pub struct Receiver {
    log: Arc<Mutex<Log>>,
    faults: Faults,
    rng: Arc<Mutex<Rng>>,
    books_in_call: Arc<Mutex<BTreeSet<String>>>,
}

/// Marks a book as being in a call, until the call returns or is dropped.
struct Call<'a>(&'a Receiver, &'a str);

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.0.books_in_call.lock().remove(self.1);
    }
}

impl Receiver {
    pub fn new(log: Arc<Mutex<Log>>, faults: Faults, rng: Rng) -> Self {
        Self { log, faults, rng: Arc::new(Mutex::new(rng)), books_in_call: Arc::default() }
    }

    /// Notes the call, and returns how long it takes.
    fn begin(&self, book: &str, events: &[Event]) -> Duration {
        let (mut log, mut rng) = (self.log.lock(), self.rng.lock());
        log.note(book, events, Action::Offered);
        if !self.books_in_call.lock().insert(book.to_owned()) {
            log.breaches.push(format!("one copy of the relay has two calls for {book} at once"));
        }
        if !log.is_calm && rng.f64() < self.faults.hang {
            log.count("handler hangs");
            return Duration::from_millis(rng.u64(..LONGEST_HANG_MILLIS));
        }
        Duration::from_millis(rng.u64(..12).saturating_sub(5))
    }

    fn answer(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        let (mut log, mut rng) = (self.log.lock(), self.rng.lock());
        let is_calm = log.is_calm;
        let mut strikes = |chance| !is_calm && rng.f64() < chance;
        if strikes(self.faults.poison) && log.poison.len() < MAX_POISON {
            log.poison.insert(events[events.len() - 1].id.clone());
        }
        if log.now < log.down_until || strikes(self.faults.unavailable) {
            log.count("handler is unavailable");
            return Err(Failure::unavailable("a simulated outage"));
        }
        let count = events.iter().take_while(|event| !log.poison.contains(&event.id)).count();
        if count == 0 || log.now < log.refuses_until || strikes(self.faults.refusal) {
            log.count("handler refuses");
            log.note(book, &events[..1], Action::Refused);
            return Err(Failure::refused("a simulated refusal"));
        }
        log.note(book, &events[..count], Action::Taken);
        Ok(count)
    }
}

impl Handler for Receiver {
    async fn handle(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        let events = &events[..events.len().min(self.rng.lock().usize(1..24))];
        let (latency, _call) = (self.begin(book, events), Call(self, book));
        if !latency.is_zero() {
            sleep(latency).await;
        }
        self.answer(book, events)
    }
}

/// The handler that the operator resends to. It refuses only the poison.
pub struct Resender(pub Arc<Mutex<Log>>);

impl Handler for Resender {
    async fn handle(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        let mut log = self.0.lock();
        if log.poison.contains(&events[0].id) {
            return Err(Failure::refused("a simulated refusal"));
        }
        log.count("resent");
        log.note(book, &events[..1], Action::Resent);
        Ok(1)
    }
}
