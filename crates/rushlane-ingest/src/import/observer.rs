//! How an import reports its progress and its rejected rows.

use std::collections::BTreeMap;

use serde::Serialize;

use super::tally::Tally;

/// Hears how an import goes.
pub trait Observer {
    /// The sources are read and typed, and writing is about to begin.
    fn start(&mut self, columns: &BTreeMap<String, String>, rows: u64);
    /// Before the start: a column would be numbers if its commas were decimal.
    fn commas_in(&mut self, column: &str);
    /// Another row has its result.
    fn progress(&mut self, tally: &Tally);
    /// A row was rejected.
    fn reject(&mut self, reject: &Reject) -> anyhow::Result<()>;
}

/// A row that was not written.
#[derive(Serialize)]
pub struct Reject<'a> {
    /// Its source's name.
    pub file: &'a str,
    /// The line that it starts on.
    pub line: u64,
    /// Why.
    pub reason: &'a str,
    /// Its text.
    pub row: &'a str,
}
