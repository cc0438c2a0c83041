//! A collection under examination, with its indexes and its shard key.

use std::fmt;

use mongodb::Database;
use mongodb::bson::Document;

use crate::server::Fields;

pub struct Collection {
    pub database: Database,
    pub name: String,
    pub indexes: Vec<Index>,
    pub shard_key: Option<Document>,
    pub is_time_series: bool,
}

pub struct Index {
    pub name: String,
    pub key: Document,
    /// The index's whole specification, as `listIndexes` returns it.
    pub options: Document,
}

impl Index {
    pub fn is_unique(&self) -> bool {
        self.name == "_id_" || self.options.is_set("unique")
    }

    /// Whether some documents are left out of it.
    pub fn is_sparse_or_partial(&self) -> bool {
        self.options.is_set("sparse") || self.options.contains_key("partialFilterExpression")
    }
}

impl fmt::Display for Collection {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.database.name(), self.name)
    }
}
