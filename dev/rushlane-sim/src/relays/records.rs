//! Reads the relay's records in the simulated store, as docs/storage.md describes them.

use rushlane_engine::store::{BookId, Stored};
use serde_json::Value;

use crate::data::{Data, Position, REMOVED, Time, Versions};

pub const FAMILY: &str = "relays";
pub const NAME: &str = "orders";

/// Whether `book` holds a relay's records. Such a book has no journal.
pub fn is_relay(book: &BookId) -> bool {
    book.as_str().starts_with(FAMILY)
}

/// A saved position in one book.
#[derive(Debug)]
pub struct SavedPosition {
    /// Every event up to this one has been handled.
    pub cursor: String,
    /// Every event in the entries up to this one has been handled.
    pub through: u64,
    pub is_failing: bool,
}

impl SavedPosition {
    fn read(record: &Stored) -> Self {
        let json: Value = serde_json::from_slice(&record.json).unwrap_or_default();
        Self {
            cursor: json["cursor"].as_str().unwrap_or_default().to_owned(),
            through: json["through"].as_u64().unwrap_or_default(),
            is_failing: !json["failure"].is_null(),
        }
    }
}

fn versions<'a>(data: &'a Data, kind: &'static str, key: &str) -> &'a [(Position, Stored)] {
    let relay = data.books.get(&BookId::new(FAMILY, NAME));
    let versions = relay.and_then(|relay| relay.records.get(&(kind, key.into())));
    versions.map_or(&[], |Versions(versions)| versions)
}

/// When the first copy began to deliver. `Time::MAX` if none has.
pub fn begun_at(data: &Data) -> Time {
    versions(data, "relays", "settings").first().map_or(Time::MAX, |it| data.durable_time(it.0))
}

/// Every position that was saved for `book`, oldest first, with when it became durable.
pub fn positions(
    data: &Data,
    book: &BookId,
) -> impl DoubleEndedIterator<Item = (Time, SavedPosition)> {
    let versions = versions(data, "relay_cursors", book.as_str());
    versions
        .iter()
        .map(|(position, record)| (data.durable_time(*position), SavedPosition::read(record)))
}

/// When an event was first set aside, and whether it is still on the list.
pub fn set_aside(data: &Data, book: &BookId, id: &str) -> Option<(Time, bool)> {
    let versions = versions(data, "relay_set_aside", &format!("{book}\t{id}"));
    Some((data.durable_time(versions.first()?.0), versions.last()?.1.n != REMOVED))
}
