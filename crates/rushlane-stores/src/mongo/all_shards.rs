//! Commands that go to every shard.
//!
//! An aggregation fails completely if one shard is down. During such an outage the sweeps use
//! `find` instead, which can leave that shard out.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use mongodb::bson::{Document, doc};
use mongodb::options::Hint;
use parking_lot::Mutex;
use rushlane_engine::store::{StoreError, StoreResult};

use super::commands::{Commands, SERVER_TIMEOUT, first_batch, limit_to_one_batch};
use super::documents::read_count;

/// Behind a router, a shard is assumed to be down if a sweep that is usually quick takes this long.
const QUICK_TIME_LIMIT: Duration = Duration::from_millis(1_500);
/// How long a partial read waits for the shards.
const PARTIAL_TIME_LIMIT_MS: i64 = 400;
/// From server 7.0 on, a router returns what it has when a partial read's time is up. An older one
/// fails then, so it must be left to give up on the shard by itself, which takes 15 s or more.
const PARTIAL_TIMEOUT_WIRE_VERSION: u64 = 21;

pub(super) struct AllShards {
    commands: Arc<Commands>,
    returns_partial_on_timeout: bool,
    /// The names of the partial reads that are running on a router older than 7.0. They are slow,
    /// and a second copy of one would only occupy a connection.
    slow_reads: Mutex<HashSet<String>>,
}

impl AllShards {
    pub fn new(commands: Arc<Commands>, hello: &Document) -> Self {
        let returns_partial_on_timeout =
            read_count(hello, "maxWireVersion") >= PARTIAL_TIMEOUT_WIRE_VERSION;
        Self { commands, returns_partial_on_timeout, slow_reads: Mutex::default() }
    }

    /// Makes the `complete` read while every shard answers, and otherwise the `partial` one.
    pub async fn complete_or_partial<T>(
        &self,
        complete: impl Future<Output = StoreResult<T>>,
        partial: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        let Some(shards) = &self.commands.shards else { return complete.await };
        if !shards.is_one_down() {
            match complete.await {
                Err(StoreError::Unavailable(_)) => shards.set_one_down(true),
                result => return result,
            }
        }
        partial.await
    }

    pub async fn aggregate(
        &self,
        collection: &str,
        pipeline: &[Document],
        index: Hint,
        is_quick: bool,
    ) -> StoreResult<Vec<Document>> {
        let mut documents = Vec::new();
        self.for_each(collection, pipeline, index, is_quick, |it| documents.push(it)).await?;
        Ok(documents)
    }

    /// Like [`AllShards::aggregate`], without keeping the documents in memory.
    pub async fn for_each(
        &self,
        collection: &str,
        pipeline: &[Document],
        index: Hint,
        is_quick: bool,
        visit: impl FnMut(Document),
    ) -> StoreResult<()> {
        let is_limited = is_quick && self.commands.shards.is_some();
        let time_limit = if is_limited { QUICK_TIME_LIMIT } else { SERVER_TIMEOUT };
        self.commands.aggregate(collection, pipeline, index, time_limit, visit).await
    }

    /// Like [`AllShards::find_partial`], for a filter that goes to every shard. If they all answer,
    /// the outage is over. `name` tells this read from the others on its collection.
    pub async fn find_on_every_shard(
        &self,
        find: Document,
        limit: usize,
        name: &str,
    ) -> StoreResult<Vec<Document>> {
        let name = format!("{} {name}", find.get_str("find").unwrap_or_default());
        if !self.returns_partial_on_timeout && !self.slow_reads.lock().insert(name.clone()) {
            return Err(StoreError::Unavailable("a shard does not answer".to_owned()));
        }
        let reply = self.run_partial(find, limit).await;
        self.slow_reads.lock().remove(&name);
        let mut reply = reply?;
        let cursor = reply.get_document("cursor").ok();
        if cursor.is_some_and(|it| it.get_bool("partialResultsReturned").ok() != Some(true))
            && let Some(shards) = &self.commands.shards
        {
            shards.set_one_down(false);
        }
        first_batch(&mut reply)
    }

    /// Runs a `find` command on the shards that answer.
    pub async fn find_partial(&self, find: Document, limit: usize) -> StoreResult<Vec<Document>> {
        first_batch(&mut self.run_partial(find, limit).await?)
    }

    async fn run_partial(&self, mut find: Document, limit: usize) -> StoreResult<Document> {
        limit_to_one_batch(&mut find, limit);
        find.extend(doc! { "allowPartialResults": true });
        if self.returns_partial_on_timeout {
            find.insert("maxTimeMS", PARTIAL_TIME_LIMIT_MS);
        }
        self.commands.run(&find).await
    }
}
