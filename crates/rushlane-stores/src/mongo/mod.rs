//! Books on MongoDB. Every command about one book names its shard key, so it goes to one shard.

mod all_shards;
mod commands;
mod connect;
mod documents;
#[cfg(test)]
mod linearizable;
mod saving;
mod schema;
mod setup;
mod shards;
mod suitability;
mod sweeps;
mod write_errors;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use compact_str::CompactString;
use mongodb::bson::{Bson, DateTime, Document, RawDocumentBuf, doc, rawdoc};
use rushlane_core::{Kind, Millis};
use rushlane_engine::store::{
    Alarm, Appended, BookId, Change, Due, Entry, Lease, Link, Progress, Scope, Shelf, Status,
    StoreError, StoreResult, Stored,
};
use rushlane_engine::{Distribution, Store};

pub use connect::connect_database;

use crate::{OpenError, StoreOptions};
use all_shards::AllShards;
use commands::{Commands, ReadMode, WriteMode, raw};
use documents::{from_record, read_count, record_id, record_key, to_record};
use schema::{BOOKS, JOURNAL, collection_of, id_range};

const OPEN_TIMEOUT: Duration = Duration::from_secs(120);
/// A batch of records whose JSON is smaller than this was not cut short at 16 MiB of BSON.
const UNTRUNCATED_BATCH_BYTES: usize = 1 << 20;

pub(crate) struct MongoStore {
    commands: Arc<Commands>,
    all_shards: AllShards,
    pub description: String,
}

impl MongoStore {
    pub async fn open(
        uri: &str,
        options: &StoreOptions,
        kinds: &[&Kind],
    ) -> Result<Self, OpenError> {
        let open = async {
            let pool_waits = Arc::default();
            let connection = connect::connect(uri, options, &pool_waits).await?;
            setup::prepare(&connection, !options.existing_only, kinds).await?;
            let commands = Arc::new(Commands::new(&connection, pool_waits));
            Ok(Self {
                all_shards: AllShards::new(Arc::clone(&commands), &connection.hello),
                commands,
                description: connection.description,
            })
        };
        tokio::time::timeout(OPEN_TIMEOUT, open).await.unwrap_or_else(|_| {
            Err(OpenError::Unavailable(format!("MongoDB did not answer within {OPEN_TIMEOUT:?}")))
        })
    }

    /// Every call about one book goes through here, so that calls to a dead shard cannot use up the
    /// connection pool.
    async fn on_shard_of<T>(
        &self,
        book: &BookId,
        call: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        match &self.commands.shards {
            Some(shards) => shards.call(book, call).await,
            None => call.await,
        }
    }

    /// `_id` already contains the book, so only a router needs the `book` field, as the shard key.
    /// Without that field, the `_id` index covers a scan of keys.
    fn record_filter(&self, shelf: &Shelf, id: impl Into<Bson>) -> Document {
        let mut filter = doc! { "_id": id.into() };
        if self.commands.shards.is_some() {
            filter.insert("book", shelf.book.as_str());
        }
        filter
    }

    fn find_records(&self, shelf: &Shelf, ids: Document) -> Document {
        doc! {
            "find": collection_of(shelf.kind),
            "filter": self.record_filter(shelf, ids),
            "sort": { "_id": 1 },
            "hint": { "_id": 1 },
        }
    }

    /// Reads records in key order, in as many batches as their size takes.
    async fn records(
        &self,
        shelf: &Shelf,
        mut ids: Document,
        limit: usize,
    ) -> StoreResult<Vec<Stored>> {
        let mut records = Vec::new();
        loop {
            let find = self.find_records(shelf, ids.clone());
            let read = self.commands.find(find, limit - records.len(), ReadMode::Causal);
            let batch = self.on_shard_of(&shelf.book, read).await?;
            let start = records.len();
            records.extend(batch.iter().map(|document| to_record(shelf, document)));
            let bytes: usize = records[start..].iter().map(|it| it.json.len() + it.key.len()).sum();
            match records.last() {
                Some(last) if records.len() < limit && bytes >= UNTRUNCATED_BATCH_BYTES => {
                    ids.insert("$gt", record_id(shelf, &last.key));
                }
                _ => return Ok(records),
            }
        }
    }

    async fn book(&self, book: &BookId, read: ReadMode) -> StoreResult<Option<Document>> {
        let find = doc! { "find": BOOKS, "filter": { "_id": book.as_str() } };
        Ok(self.on_shard_of(book, self.commands.find(find, 1, read)).await?.pop())
    }

    async fn update_book(
        &self,
        book: &BookId,
        statement: RawDocumentBuf,
        write: WriteMode,
    ) -> StoreResult<bool> {
        let update = self.commands.update(BOOKS, vec![statement], write);
        Ok(self.on_shard_of(book, update).await?.matched == 1)
    }
}

fn find_entries(book: &BookId, from: u64) -> Document {
    doc! {
        "find": JOURNAL,
        "filter": { "book": book.as_str(), "n": { "$gte": from.cast_signed() } },
        "sort": { "n": 1 },
        "hint": { "book": 1, "n": 1 },
    }
}

fn book_id(document: &Document) -> BookId {
    document.get_str("_id").unwrap_or_default().into()
}

#[async_trait]
impl Store for MongoStore {
    async fn now(&self) -> StoreResult<Millis> {
        let hello = self.commands.run(&doc! { "hello": 1 }).await?;
        let time = hello.get_datetime("localTime");
        let time = time.map_err(|cause| StoreError::Unavailable(cause.to_string()))?;
        Ok(Millis(time.timestamp_millis()))
    }

    async fn register(&self, book: &BookId) -> StoreResult<()> {
        let statement = rawdoc! {
            "q": { "_id": book.as_str() },
            "u": { "$setOnInsert": { "watermark": 0_i64 } },
            "upsert": true,
        };
        self.update_book(book, statement, WriteMode::Causal).await.map(drop)
    }

    async fn books(&self, family: &str, after: &str, limit: usize) -> StoreResult<Vec<BookId>> {
        let filter = doc! { "_id": id_range(family, after) };
        let find = doc! { "find": BOOKS, "filter": filter, "sort": { "_id": 1 } };
        let books = self.commands.find_linearizable(find, limit, rawdoc! { "_id": "" }).await?;
        Ok(books.iter().map(book_id).collect())
    }

    async fn progress(&self, family: &str, scope: Scope) -> StoreResult<Vec<Progress>> {
        sweeps::progress(&self.all_shards, family, scope).await
    }

    async fn append(&self, book: &BookId, entry: &Entry) -> StoreResult<Appended> {
        let insert = self.commands.insert(JOURNAL, vec![documents::from_entry(book, entry)?]);
        let written = self.on_shard_of(book, insert).await?;
        Ok(if written.had_duplicate_key { Appended::Duplicate } else { Appended::Durable })
    }

    async fn rewrite(&self, book: &BookId, entry: &Entry) -> StoreResult<()> {
        let statement = rawdoc! {
            "q": { "book": book.as_str(), "n": entry.link.n.cast_signed() },
            "u": documents::from_entry(book, entry)?,
        };
        let update = self.commands.update(JOURNAL, vec![statement], WriteMode::Causal);
        self.on_shard_of(book, update).await.map(drop)
    }

    async fn entries(&self, book: &BookId, after: u64, limit: usize) -> StoreResult<Vec<Entry>> {
        let read = self.commands.find(find_entries(book, after + 1), limit, ReadMode::Causal);
        Ok(self.on_shard_of(book, read).await?.into_iter().map(documents::to_entry).collect())
    }

    async fn links(&self, book: &BookId, from: u64, limit: usize) -> StoreResult<Vec<Link>> {
        let mut find = find_entries(book, from);
        find.insert("projection", doc! { "_id": 0, "n": 1, "token": 1 });
        let no_match = rawdoc! { "book": book.as_str(), "n": -1 };
        let batch =
            self.on_shard_of(book, self.commands.find_linearizable(find, limit, no_match)).await?;
        Ok(batch.iter().map(documents::to_link).collect())
    }

    async fn load(&self, shelf: &Shelf, keys: &[CompactString]) -> StoreResult<Vec<Stored>> {
        let ids: Vec<_> = keys.iter().map(|key| record_id(shelf, key)).collect();
        self.records(shelf, doc! { "$in": ids }, keys.len().max(1)).await
    }

    async fn scan(&self, shelf: &Shelf, after: &str, limit: usize) -> StoreResult<Vec<Stored>> {
        self.records(shelf, id_range(shelf.book.as_str(), after), limit).await
    }

    async fn keys(
        &self,
        shelf: &Shelf,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<CompactString>> {
        let mut find = self.find_records(shelf, id_range(shelf.book.as_str(), after));
        find.insert("projection", doc! { "_id": 1 });
        let batch = self
            .on_shard_of(&shelf.book, self.commands.find(find, limit, ReadMode::Causal))
            .await?;
        Ok(batch.iter().map(|document| record_key(shelf, document).into()).collect())
    }

    async fn due(
        &self,
        kind: &'static Kind,
        after: &Due,
        until: Millis,
        limit: usize,
    ) -> StoreResult<Vec<Due>> {
        sweeps::due(&self.all_shards, kind, (after, until), limit).await
    }

    async fn save(&self, shelf: &Shelf, changes: &[Change]) -> StoreResult<()> {
        self.on_shard_of(&shelf.book, self.save_changes(shelf, changes)).await
    }

    async fn repair(
        &self,
        shelf: &Shelf,
        key: &str,
        seen: u64,
        record: Option<&Stored>,
    ) -> StoreResult<()> {
        let mut unchanged = self.record_filter(shelf, record_id(shelf, key));
        match seen {
            0 => unchanged.insert("n", doc! { "$not": { "$gte": 1 } }),
            _ => unchanged.insert("n", seen.cast_signed()),
        };
        let collection = collection_of(shelf.kind);
        let Some(record) = record else {
            return self
                .on_shard_of(&shelf.book, self.commands.delete_one(&collection, &unchanged))
                .await;
        };
        let statement = rawdoc! { "q": raw(&unchanged)?, "u": from_record(shelf, record)? };
        let update = self.commands.update(&collection, vec![statement], WriteMode::Causal);
        self.on_shard_of(&shelf.book, update).await.map(drop)
    }

    async fn status(&self, book: &BookId) -> StoreResult<Option<Status>> {
        Ok(self.book(book, ReadMode::Causal).await?.as_ref().map(documents::to_status))
    }

    async fn set_alarm(&self, book: &BookId, alarm: Alarm, cause: Option<&str>) -> StoreResult<()> {
        let change = match cause {
            Some(cause) => doc! { "$set": { alarm.field(): cause } },
            None => doc! { "$unset": { alarm.field(): "" } },
        };
        let statement = rawdoc! { "q": { "_id": book.as_str() }, "u": raw(&change)? };
        self.update_book(book, statement, WriteMode::Causal).await.map(drop)
    }

    async fn raise_watermark(&self, book: &BookId, n: u64) -> StoreResult<()> {
        let raise = rawdoc! { "$max": { "watermark": n.cast_signed() } };
        let statement = rawdoc! { "q": { "_id": book.as_str() }, "u": raise };
        self.update_book(book, statement, WriteMode::Causal).await.map(drop)
    }

    async fn repair_watermark(&self, book: &BookId, seen: u64, n: u64) -> StoreResult<()> {
        let statement = rawdoc! {
            "q": { "_id": book.as_str(), "watermark": seen.cast_signed() },
            "u": { "$set": { "watermark": n.cast_signed() } },
        };
        self.update_book(book, statement, WriteMode::Causal).await.map(drop)
    }

    async fn lease(&self, book: &BookId, lease: Lease) -> StoreResult<bool> {
        let date = |time: Millis| DateTime::from_millis(time.0);
        let running = rawdoc! { "$gte": date(lease.now), "$lte": date(lease.horizon) };
        let statement = rawdoc! {
            "q": {
                "_id": book.as_str(),
                "$or": [{ "lease_holder": lease.holder }, { "lease_until": { "$not": running } }],
            },
            "u": { "$set": { "lease_holder": lease.holder, "lease_until": date(lease.until) } },
        };
        self.update_book(book, statement, WriteMode::Local).await
    }

    async fn take_ticket(&self, book: &BookId, floor: u64) -> StoreResult<u64> {
        let next = doc! { "$add": [{ "$max": ["$ticket", floor.cast_signed()] }, 1_i64] };
        let command = doc! {
            "findAndModify": BOOKS,
            "query": { "_id": book.as_str() },
            "update": [{ "$set": { "ticket": next } }],
            "new": true,
            "writeConcern": { "w": 1 },
            "maxTimeMS": self.commands.time_limit_ms(),
        };
        let reply = self.on_shard_of(book, self.commands.run(&command)).await?;
        Ok(reply.get_document("value").map_or(floor, |book| read_count(book, "ticket")))
    }

    async fn last_ticket(&self, book: &BookId) -> StoreResult<u64> {
        Ok(self.book(book, ReadMode::Local).await?.map_or(0, |book| read_count(&book, "ticket")))
    }

    fn pool_waits(&self) -> Distribution {
        self.commands.pool_waits.lock().clone()
    }
}
