//! Finding one document by its `_id`, which a sharded collection keeps unique only within a shard
//! unless it is the shard key.

use mongodb::Namespace;
use mongodb::bson::{Bson, Document};

use crate::Error;

/// Reading two documents is enough to show that an `_id` is not unique.
pub(crate) const LIMIT: i64 = 2;

/// Returns the document that was found for an `_id`, and fails if there are several.
pub(crate) fn only(
    namespace: &Namespace,
    mut found: Vec<Document>,
) -> Result<Option<Document>, Error> {
    match &found[..] {
        [first, _, ..] => Err(ambiguous_id(namespace, first.get("_id").unwrap_or(&Bson::Null))),
        _ => Ok(found.pop()),
    }
}

pub(crate) fn ambiguous_id(namespace: &Namespace, id: &Bson) -> Error {
    Error::Unsuitable(format!(
        "{namespace} has documents with the _id {id} on several shards, so it does not say which \
         one to change"
    ))
}
