//! What to deduplicate, and the collections and filters that follow from that.

use mongodb::bson::{Document, doc};
use mongodb::{Collection, Database};

/// A collection, and how to choose among the documents of one key.
pub struct Dedupe {
    /// The collection.
    pub collection: Collection<Document>,
    /// The key's fields.
    pub key: Vec<String>,
    /// The field that says which is first. Ties, and `None`, go by `_id`.
    pub order_by: Option<String>,
    /// Whether the last document stays, rather than the first.
    pub keeps_last: bool,
    /// Fields in which the document that stays gets the sum of all.
    pub sums: Vec<String>,
}

impl Dedupe {
    pub(super) fn database(&self) -> Database {
        self.collection.client().database(&self.collection.namespace().db)
    }

    pub(super) fn removed(&self) -> Collection<Document> {
        self.database().collection(&format!("{}_removed_duplicates", self.collection.name()))
    }

    pub(super) fn key_faults(&self) -> Vec<Document> {
        let faults = |field: &String| {
            let is_array = doc! { "$expr": { "$isArray": format!("${field}") } };
            [doc! { field: null }, doc! { field: { "$regex": r"^\s*$" } }, is_array]
        };
        self.key.iter().flat_map(faults).collect()
    }
}
