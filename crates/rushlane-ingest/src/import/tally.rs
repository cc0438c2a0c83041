//! Counts rows by outcome.

use rushlane::collections::Outcome;
use serde::Serialize;

/// What became of the rows. The last five add up to the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[expect(missing_docs, reason = "they count the outcomes of the same names")]
pub struct Tally {
    pub read: u64,
    pub inserted: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub duplicate: u64,
    pub rejected: u64,
}

impl Tally {
    /// Counts one row. A skipped one does not count as read.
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
