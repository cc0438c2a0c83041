//! Counts rows by outcome.

use rushlane_collections::Outcome;
use serde::Serialize;

/// How many rows had each outcome. The five outcomes add up to `read`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[expect(missing_docs, reason = "each field counts the outcome of the same name")]
pub struct Tally {
    pub read: u64,
    pub inserted: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub duplicate: u64,
    pub rejected: u64,
}

impl Tally {
    /// Counts one row. A skipped row is not counted, not even as read.
    pub fn add(&mut self, outcome: &Outcome) {
        *match outcome {
            Outcome::Inserted => &mut self.inserted,
            Outcome::Updated => &mut self.updated,
            Outcome::Unchanged => &mut self.unchanged,
            Outcome::Duplicate => &mut self.duplicate,
            Outcome::Rejected(_) => &mut self.rejected,
            _ => return,
        } += 1;
        self.read += 1;
    }
}
