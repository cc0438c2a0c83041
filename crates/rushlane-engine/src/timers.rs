//! The holds that only a lane knows in time, because the store's index may not have them yet.

use std::collections::BTreeSet;

use compact_str::CompactString;
use rushlane_core::{Millis, hold};

/// When a hold runs out, and its key.
pub(crate) type Timer = (Millis, CompactString);

#[derive(Default)]
pub(crate) struct Timers(BTreeSet<Timer>);

impl Timers {
    /// Follows a record from its `old` JSON to its `new`.
    pub fn update(&mut self, key: &CompactString, old: Option<&[u8]>, new: Option<&[u8]>) {
        if let Some(expiry) = old.and_then(hold::expiry) {
            self.0.remove(&(expiry, key.clone()));
        }
        if let Some(expiry) = new.and_then(hold::expiry) {
            self.0.insert((expiry, key.clone()));
        }
    }

    /// Leaves a saved record to the sweeper, if it runs out after `horizon`.
    pub fn leave_to_sweeper(&mut self, key: &CompactString, json: &[u8], horizon: Millis) {
        if let Some(expiry) = hold::expiry(json).filter(|&expiry| expiry > horizon) {
            self.0.remove(&(expiry, key.clone()));
        }
    }

    pub fn next(&self) -> Option<Millis> {
        self.0.first().map(|(expiry, _)| *expiry)
    }

    pub fn pop_due(&mut self, now: Millis) -> Option<Timer> {
        self.next().filter(|&expiry| expiry <= now).and_then(|_| self.0.pop_first())
    }

    pub fn put_back(&mut self, timer: Timer) {
        self.0.insert(timer);
    }
}
