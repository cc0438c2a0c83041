//! Helpers that change a store directly, as damage or a careless operator would.

use mongodb::bson::{Document, doc};
use rushlane_testkit::TestStore;

use crate::support::*;

/// Builds the MongoDB command that upserts one document in one of Rushlane's collections.
pub fn update(collection: &str, filter: Document, change: Document) -> Document {
    let statement = doc! { "q": filter, "u": change, "upsert": true };
    doc! { "update": format!("rushlane_{collection}"), "updates": [statement] }
}

/// Builds the MongoDB command that deletes all matching documents from one of Rushlane's
/// collections.
pub fn delete(collection: &str, filter: Document) -> Document {
    doc! { "delete": format!("rushlane_{collection}"), "deletes": [{ "q": filter, "limit": 0 }] }
}

/// Replaces text in the body of entry `n`.
pub async fn edit_entry(store: &TestStore, n: i64, right: &str, wrong: &str) {
    let body = doc! { "$replaceAll": { "input": "$body", "find": right, "replacement": wrong } };
    let statement = doc! { "q": { "n": n }, "u": [{ "$set": { "body": body } }] };
    let sql =
        format!("UPDATE journal SET body = replace(body, '{right}', '{wrong}') WHERE n = {n}");
    tamper(store, &sql, doc! { "update": "rushlane_journal", "updates": [statement] }).await;
}

/// Creates a sale and sells three units. This leaves four entries, all checkpointed.
pub async fn sell_three(store: &TestStore) {
    let server = serve(&store.location).await;
    create_one_each(&server, 10).await;
    for id in ["a", "b", "c"] {
        claim(&server, id, id).await.expect("201");
    }
    stop(server).await;
}
