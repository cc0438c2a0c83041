//! What to deduplicate, and the collections and filters that follow from that.

use mongodb::bson::{Document, doc};
use mongodb::{Collection, Database};

/// A collection to deduplicate, and how to choose among documents that have the same key.
pub struct Dedupe {
    /// The collection.
    pub collection: Collection<Document>,
    /// The key's fields.
    pub key: Vec<String>,
    /// The field that orders the documents of one key. `_id` breaks ties, and gives the order if
    /// this is `None`.
    pub order_by: Option<String>,
    /// Whether to keep the last document in that order, rather than the first.
    pub keeps_last: bool,
    /// Fields that the kept document gets as the sum over all documents of its key.
    pub sums: Vec<String>,
}

impl Dedupe {
    pub(super) fn database(&self) -> Database {
        self.collection.client().database(&self.collection.namespace().db)
    }

    /// The collection that keeps a copy of each removed document.
    pub(super) fn removed_collection(&self) -> Collection<Document> {
        self.database().collection(&format!("{}_removed_duplicates", self.collection.name()))
    }

    /// Filters that each match one kind of unusable key: a field of it is missing, null, blank or
    /// an array.
    pub(super) fn unusable_key_filters(&self) -> Vec<Document> {
        let filters = |field: &String| {
            let is_array = doc! { "$expr": { "$isArray": format!("${field}") } };
            [doc! { field: null }, doc! { field: { "$regex": r"^\s*$" } }, is_array]
        };
        self.key.iter().flat_map(filters).collect()
    }
}
