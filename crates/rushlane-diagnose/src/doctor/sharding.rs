//! Finds unique keys that a sharded collection cannot enforce, and transactions that span shards.

use std::sync::Arc;

use mongodb::bson::{Bson, Document, doc};
use rushlane_mongo::is_router;

use super::check_context::CheckContext;
use super::collection::Collection;
use super::fix;
use super::report::Severity::{Serious, Warning};
use crate::server::{self, Fields};

const MAX_CROSS_SHARD_SHARE: f64 = 0.05;

/// Returns whether an index could make `key` unique.
pub fn check_unique_key(
    context: &CheckContext,
    collection: &Collection,
    key: &[String],
    subject: &str,
) -> bool {
    let shard_key = collection.shard_key.as_ref();
    let Some(shard_key) = shard_key.filter(|it| it.keys().any(|field| !key.contains(field))) else {
        return true;
    };
    let detail = format!(
        "The shard key is {}, so documents with one key can lie on two shards, and no index can \
         prevent that. Resharding copies the whole collection, and needs each _id to be on one \
         shard only.",
        fix::json(shard_key)
    );
    let reshard =
        doc! { "reshardCollection": collection.to_string(), "key": { &key[0]: "hashed" } };
    context.add_finding(Serious, "unenforceable_unique_key", subject, detail, fix::admin(&reshard));
    false
}

/// The key's fields with those of the shard key first, as a unique index must have them.
pub fn in_index_order(collection: &Collection, key: &[String]) -> Vec<String> {
    let mut key = key.to_vec();
    let shard_fields = || collection.shard_key.iter().flat_map(Document::keys);
    key.sort_by_key(|field| shard_fields().position(|it| it == field).unwrap_or(usize::MAX));
    key
}

/// An expression for a string that differs in every document. It includes the shard key, because
/// two shards may hold the same `_id`.
pub fn unique_string_expression(collection: &Collection) -> Document {
    let id = doc! { "$toString": "$_id" };
    let shard_fields = collection.shard_key.iter().flat_map(Document::keys);
    let parts = shard_fields.filter(|field| *field != "_id").flat_map(|field| {
        ["/".into(), doc! { "$ifNull": [{ "$toString": format!("${field}") }, ""] }.into()]
    });
    let parts: Vec<Bson> = [id.clone().into()].into_iter().chain(parts).collect();
    if parts.len() == 1 {
        id
    } else {
        doc! { "$concat": parts }
    }
}

pub async fn check_transactions(context: Arc<CheckContext>) -> anyhow::Result<()> {
    if !is_router(&context.hello) {
        return Ok(());
    }
    let status = server::status(&context.client).await?;
    let count = |kind| {
        status.number(&format!("transactions.commitTypes.{kind}.successful")).unwrap_or_default()
    };
    let cross_shard = count("twoPhaseCommit") + count("singleWriteShard");
    let all = cross_shard + count("singleShard") + count("readOnly");
    if cross_shard > all * MAX_CROSS_SHARD_SHARE {
        let detail = format!(
            "{cross_shard} of the {all} transactions since this router started spanned shards, and {} of \
             those needed a two-phase commit, which holds its locks for several more round trips.",
            count("twoPhaseCommit")
        );
        let fix = "shard the collections that change together by the same key, and name it in every statement";
        context.add_finding(
            Warning,
            "cross_shard_transactions",
            status.text("host"),
            detail,
            fix.to_owned(),
        );
    }
    Ok(())
}
