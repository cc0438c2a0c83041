//! What the errors in the reply to a write mean for a book.

use mongodb::bson::{Bson, Document};
use rushlane_engine::store::{StoreError, StoreResult};

use super::documents::read_count;
use super::schema::JOURNAL;
use rushlane_mongo::codes::{DUPLICATE_KEY, VALIDATION_FAILED, is_about_the_document};

/// Fails on any error except duplicates of Rushlane's own keys, and returns the indexes of
/// those. A write-concern error leaves the outcome unknown, even if the reply also has `n: 1`.
pub(super) fn check_write(reply: &Document, collection: &str) -> StoreResult<Vec<usize>> {
    let unavailable = |error| StoreError::Unavailable(message(error).to_owned());
    if let Ok(error) = reply.get_document("writeConcernError") {
        return Err(unavailable(error));
    }
    let errors = reply.get_array("writeErrors").map_or(&[][..], Vec::as_slice);
    let errors = errors.iter().filter_map(Bson::as_document);
    match errors.clone().find(|error| !is_own_duplicate(error, collection)) {
        Some(error) if is_about_the_document(code(error)) => {
            Err(StoreError::Refused(describe_refusal(error, collection)))
        }
        Some(error) => Err(unavailable(error)),
        None => Ok(errors.map(|error| read_count(error, "index") as usize).collect()),
    }
}

fn is_own_duplicate(error: &Document, collection: &str) -> bool {
    let is_own = |key: &Document| {
        key.keys().eq(["_id"]) || collection == JOURNAL && key.keys().eq(["book", "n"])
    };
    code(error) == DUPLICATE_KEY && error.get_document("keyPattern").ok().is_none_or(is_own)
}

/// Describes a refusal without the server's message, which quotes the values of the document.
fn describe_refusal(error: &Document, collection: &str) -> String {
    match code(error) {
        DUPLICATE_KEY => {
            // The index's name has to be parsed from the message. The error's `keyPattern` field
            // gives only its keys, which several indexes may share.
            let rest = message(error).split_once(" index: ").map_or("", |(_, rest)| rest);
            let ends = [" dup key", " collation"].into_iter().filter_map(|it| rest.find(it));
            let name = &rest[..ends.min().unwrap_or(0)];
            format!(
                "the unique index {name} on {collection} refuses a document; drop it with \
                 db.{collection}.dropIndex({name:?}), and make it again without `unique`"
            )
        }
        VALIDATION_FAILED => format!(
            "the validator of {collection} refuses a document; remove it with \
             db.runCommand({{collMod: {collection:?}, validator: {{}}}})"
        ),
        code => format!(
            "{collection} refuses a document with error {code}; drop the index or the setting that \
             was added to it, which db.{collection}.getIndexes() and `rushlane doctor` show"
        ),
    }
}

fn code(error: &Document) -> i32 {
    error.get_i32("code").unwrap_or(0)
}

fn message(error: &Document) -> &str {
    error.get_str("errmsg").unwrap_or("the write failed")
}
