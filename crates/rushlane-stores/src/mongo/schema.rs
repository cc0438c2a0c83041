//! The names of the collections and indexes, and conditions on ids.

use mongodb::bson::{Bson, Document, doc};
use rushlane_core::Kind;

use crate::ids::ids_between;

pub(super) const JOURNAL: &str = "rushlane_journal";
pub(super) const BOOKS: &str = "rushlane_books";
pub(super) const EXPIRY_INDEX: &str = "expires_at_1__id_1";

pub(super) fn collection_of(kind: &Kind) -> String {
    format!("rushlane_{}", kind.name)
}

/// A condition that a field has one of `values`. MongoDB has a faster path for a single value.
pub(super) fn one_of(values: &[&str]) -> Bson {
    match values {
        [value] => (*value).into(),
        _ => doc! { "$in": values }.into(),
    }
}

pub(super) fn id_range(prefix: &str, after: &str) -> Document {
    let (low, high) = ids_between(prefix, after);
    doc! { "$gt": low, "$lt": high }
}
