//! Double-entry counting for audits.

use std::collections::BTreeMap;

use compact_str::CompactString;

/// Sums by key that should all end at zero. Settled keys are dropped, so it stays small.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<CompactString, i128>);

impl Tally {
    pub fn add(&mut self, key: &str, amount: impl Into<i128>) {
        let sum = self.0.remove(key).unwrap_or(0) + amount.into();
        if sum != 0 {
            self.0.insert(key.into(), sum);
        }
    }

    pub fn subtract(&mut self, key: &str, amount: impl Into<i128>) {
        self.add(key, -amount.into());
    }

    /// One sentence per key that is not at zero. `sides` names what was added and subtracted.
    pub fn differences(&self, sides: &str) -> Vec<String> {
        self.0.iter().map(|(key, sum)| format!("{sides} {key:?} differ by {sum}")).collect()
    }
}
