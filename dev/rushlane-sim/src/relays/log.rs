//! What the relay's handlers and its operator saw, for the auditor.

use std::collections::BTreeSet;

use rushlane_core::Event;

use crate::coverage::{Coverage, count};
use crate::data::Time;

#[derive(Default)]
pub struct Log {
    /// The true simulated time. Instances do not know it, because their clocks are skewed.
    pub now: Time,
    /// Whether the faults have stopped.
    pub is_healed: bool,
    /// The handler calls of all instances, in the order in which they happened.
    pub steps: Vec<Step>,
    pub replays: Vec<Replay>,
    /// The ids of the events that the receiver refuses even after the faults have stopped.
    pub poison: BTreeSet<String>,
    /// The receiver is unavailable until then.
    pub down_until: Time,
    /// The receiver refuses every event until then.
    pub refuses_until: Time,
    /// Violations that are detected during the run, before the audit.
    pub violations: Vec<String>,
    pub coverage: Coverage,
}

impl Log {
    pub fn record(&mut self, book: &str, events: &[Event], action: Action) {
        let (time, book, events) = (self.now, book.to_owned(), events.to_vec());
        self.steps.push(Step { time, book, events, action });
    }

    pub fn count(&mut self, what: &str) {
        count(&mut self.coverage, &format!("relay: {what}"));
    }
}

pub struct Step {
    pub time: Time,
    pub book: String,
    pub events: Vec<Event>,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Action {
    /// The relay called its handler.
    Offered,
    Accepted,
    Refused,
    /// The operator resent an event that was set aside, and the handler accepted it.
    Resent,
}

/// A replay, in which the operator moves the relay's position in one book.
#[derive(Debug, Hash)]
pub struct Replay {
    pub book: String,
    /// An event's id, `0` or `now`.
    pub cursor: String,
    pub started: Time,
    /// `Time::MAX` until the call returns or its instance crashes.
    pub ended: Time,
    /// If this is false, the replay may still take effect at any later time, or never.
    pub has_succeeded: bool,
}
