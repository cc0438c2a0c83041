//! Records and their kinds.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A kind of record. Each has a collection or table of its own.
#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    /// Names the kind in entries, and its collection or table.
    pub name: &'static str,
    /// The field that shows the record's key in a checkpointed document.
    pub key_field: &'static str,
    /// Whether such records are used again and again, and so stay cached once checkpointed.
    pub resident: bool,
    /// Whether such a record can be a hold: see [`crate::hold::expiry`]. A book has one such kind.
    pub expires: bool,
}

impl Kind {
    /// A kind that is neither resident nor expires.
    pub const fn new(name: &'static str, key_field: &'static str) -> Self {
        Self { name, key_field, resident: false, expires: false }
    }

    pub(crate) const fn resident(self) -> Self {
        Self { resident: true, ..self }
    }

    pub(crate) const fn expiring(self) -> Self {
        Self { expires: true, ..self }
    }

    /// This kind's place in a book's [`crate::Book::KINDS`].
    pub fn index_in(&self, kinds: &[&Self]) -> usize {
        kinds.iter().position(|kind| kind.name == self.name).expect("a book lists all its kinds")
    }
}

/// The stored form of one kind of record: a JSON object. Top-level fields that end in `_at` are
/// [`crate::Millis`], and a top-level `metadata` is the user's own JSON.
pub trait Record: Serialize + DeserializeOwned {
    /// The kind that this type stores.
    const KIND: &'static Kind;
    /// Whether a full page of such records can be far above [`crate::check::PAGE_BYTES`].
    const CAN_BE_LARGE: bool = false;

    /// Whether its numbers are ones that the rules can have written. Their arithmetic relies on it.
    fn is_in_range(&self) -> bool {
        true
    }

    /// Reads the record stored under `key`.
    fn decode(key: &str, json: &[u8]) -> Result<Self, String> {
        let cause = match serde_json::from_slice::<Self>(json) {
            Ok(record) if record.is_in_range() => return Ok(record),
            Ok(_) => "a number is out of range".to_owned(),
            Err(cause) => cause.to_string(),
        };
        Err(format!("record {key:?} in {} is unreadable: {cause}", Self::KIND.name))
    }
}

/// For leaving a field out of a record or a view.
pub(crate) fn is_zero<T: Default + PartialEq>(number: &T) -> bool {
    *number == T::default()
}
