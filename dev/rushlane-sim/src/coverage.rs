//! Counts what a run exercised, so that a test can tell whether every case was reached.

use std::collections::BTreeMap;

/// How often each fault and each kind of answer occurred.
pub type Coverage = BTreeMap<String, u64>;

pub fn count(coverage: &mut Coverage, name: &str) {
    *coverage.entry(name.to_owned()).or_default() += 1;
}
