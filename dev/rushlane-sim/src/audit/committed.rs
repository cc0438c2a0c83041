//! A journal entry as the auditor sees it.

use rushlane_engine::store::Entry;
use serde_json::Value;

use crate::data::{Position, Time};

/// An entry, parsed, with when it was written and when it became durable.
pub struct Committed<'a> {
    pub entry: &'a Entry,
    pub body: Value,
    pub position: Position,
    pub durable_time: Time,
}

impl Committed<'_> {
    /// The kind, key and value of each record in the entry.
    pub fn records(&self) -> impl Iterator<Item = (&str, &str, &Value)> {
        fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
            value.as_object().into_iter().flatten()
        }
        let kinds = members(&self.body["created"]).chain(members(&self.body["changed"]));
        kinds.flat_map(|(kind, records)| {
            members(records).map(move |(key, it)| (&**kind, &**key, it))
        })
    }
}
