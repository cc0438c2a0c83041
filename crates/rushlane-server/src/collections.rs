//! The user's own collections that the config file makes available over HTTP.

use std::collections::HashMap;

use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, Document};
use rushlane::Rejection;
use rushlane::collections::{BulkWriter, Stock};
use serde::Deserialize;

/// Each by its name in the config file.
#[derive(Default)]
pub struct Collections {
    /// The writers behind `/v1/streams/{name}`.
    pub streams: HashMap<String, BulkWriter>,
    /// The stocks behind `/v1/stocks/{name}`.
    pub stocks: HashMap<String, NamedStock>,
}

/// A collection of documents that each have a stock.
pub struct NamedStock {
    /// It must have been opened with the three fields below.
    pub stock: Stock,
    /// The path of a document's number of units.
    pub stock_field: String,
    /// The path of a document's version.
    pub version_field: Option<String>,
    /// The path of a record's number of units.
    pub quantity_field: String,
    /// The type of the documents' `_id`.
    pub id_type: IdType,
    /// Only documents that match this are on sale.
    pub filter: Document,
}

/// The BSON type that an id in a path stands for.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum IdType {
    /// 24 hexadecimal digits.
    #[default]
    ObjectId,
    /// The text as it is.
    String,
    /// A whole number, which MongoDB matches in any numeric type.
    Integer,
}

impl IdType {
    pub(crate) fn parse(self, text: &str) -> Result<Bson, Rejection> {
        let (id, expected) = match self {
            Self::String => return Ok(text.into()),
            Self::ObjectId => {
                (ObjectId::parse_str(text).ok().map(Bson::from), "24 hexadecimal digits")
            }
            Self::Integer => (text.parse::<i64>().ok().map(Bson::from), "a whole number"),
        };
        id.ok_or_else(|| Rejection::invalid("id", format!("must be {expected}")))
    }
}
