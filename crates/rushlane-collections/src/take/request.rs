//! The settings of a stock, and one request to it with its answer.

use std::time::Duration;

use mongodb::bson::{Bson, Document};

/// The names of the fields that [`Stock`](super::Stock) works with, and its deadline.
#[derive(Clone, Debug)]
pub struct StockFields {
    pub(super) stock: String,
    pub(super) version: Option<String>,
    /// The record's item, its key and its quantity.
    pub(super) record: [String; 3],
    pub(super) deadline: Duration,
}

impl Default for StockFields {
    fn default() -> Self {
        let record = ["item", "key", "quantity"].map(str::to_owned);
        Self { stock: "stock".to_owned(), version: None, record, deadline: Duration::from_secs(10) }
    }
}

impl StockFields {
    /// The stock document's number of units left, by default `stock`.
    #[must_use]
    pub fn stock(self, field: impl Into<String>) -> Self {
        Self { stock: field.into(), ..self }
    }

    /// A field of the stock document that each win raises by one. By default there is none.
    #[must_use]
    pub fn version(self, field: impl Into<String>) -> Self {
        Self { version: Some(field.into()), ..self }
    }

    /// Where a record holds the stock document's id, its own key and its quantity. The defaults
    /// are `item`, `key` and `quantity`.
    #[must_use]
    pub fn record(self, item: &str, key: &str, quantity: &str) -> Self {
        Self { record: [item, key, quantity].map(str::to_owned), ..self }
    }

    /// How long a take may wait in the queue. Its transaction may then take as long again. By
    /// default 10 s.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }
}

/// One buyer's request to a [`Stock`](super::Stock).
#[derive(Clone, Debug)]
pub struct Take {
    pub(super) id: Bson,
    pub(super) key: Bson,
    pub(super) quantity: u32,
    pub(super) filter: Document,
    pub(super) expected_version: Option<i64>,
    pub(super) record: Document,
}

impl Take {
    /// Asks for one unit of the stock document `id`. Each `key` wins at most once per document:
    /// pass the buyer's id to allow one win per buyer, or else an order number.
    pub fn new(id: impl Into<Bson>, key: impl Into<Bson>) -> Self {
        let (filter, record) = (Document::new(), Document::new());
        Self { id: id.into(), key: key.into(), quantity: 1, filter, expected_version: None, record }
    }

    /// Takes this many units, or none.
    #[must_use]
    pub fn quantity(self, quantity: u32) -> Self {
        Self { quantity, ..self }
    }

    /// Wins only if the stock document also matches `filter`, such as `{"status": "active"}`.
    #[must_use]
    pub fn filter(self, filter: Document) -> Self {
        Self { filter, ..self }
    }

    /// Wins only at this value of [`StockFields::version`].
    #[must_use]
    pub fn expected_version(self, version: i64) -> Self {
        Self { expected_version: Some(version), ..self }
    }

    /// Further fields of the record.
    #[must_use]
    pub fn record(self, record: Document) -> Self {
        Self { record, ..self }
    }
}

/// The answer to a [`Take`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Taken {
    /// The units are taken and the record is written. This is the stock document just after.
    Won(Document),
    /// The key had won before, and nothing changed. This is its record.
    Replayed(Document),
    /// Too few units are left.
    #[non_exhaustive]
    SoldOut {
        /// The number of units that are left.
        available: i64,
    },
    /// The stock document is at another version.
    #[non_exhaustive]
    VersionMismatch {
        /// The document's current version.
        version: i64,
    },
    /// No stock document has the id and matches the filter.
    NotFound,
    /// It may have won. Send the same take again to find out.
    Unknown,
}
