//! Books on MongoDB. Every command about one book names its shard key, so it goes to one shard.

mod commands;
mod connect;
mod documents;
mod saving;
mod setup;
mod uri;

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use compact_str::CompactString;
use mongodb::bson::{Bson, DateTime, Document, RawDocumentBuf, doc, rawdoc};
use mongodb::options::Hint;
use rushlane_core::{Kind, Millis};
use rushlane_engine::store::{
    Appended, BookId, Change, Due, Entry, Lease, Link, Progress, Shelf, StoreError, StoreResult,
    Stored,
};
use rushlane_engine::{Distribution, Store};

pub use connect::connect_mongodb;

use super::ids_between;
use crate::replies::is_router;
use crate::{OpenError, Options};
use commands::{Commands, Read, Write, raw};
use documents::{count, from_record, record_id, record_key, to_record};

const JOURNAL: &str = "rushlane_journal";
const BOOKS: &str = "rushlane_books";
const EXPIRY_INDEX: &str = "expires_at_1__id_1";
const OPEN_TIMEOUT: Duration = Duration::from_secs(120);
/// A batch of records whose JSON is smaller than this was not cut short at 16 MiB of BSON.
const WHOLE_BATCH_BYTES: usize = 1 << 20;
const BOOKS_PER_READ: usize = 5_000;

fn collection_of(kind: &Kind) -> String {
    format!("rushlane_{}", kind.name)
}

pub(super) struct MongoStore {
    commands: Commands,
    is_sharded: bool,
    pub description: String,
}

impl MongoStore {
    pub async fn open(uri: &str, options: &Options, kinds: &[&Kind]) -> Result<Self, OpenError> {
        let open = async {
            let connection = connect::connect(uri, options).await?;
            setup::prepare(&connection, !options.existing_only, kinds).await?;
            Ok(Self {
                commands: Commands::new(&connection),
                is_sharded: is_router(&connection.hello),
                description: connection.description,
            })
        };
        tokio::time::timeout(OPEN_TIMEOUT, open).await.unwrap_or_else(|_| {
            Err(OpenError::Unavailable(format!("MongoDB did not answer within {OPEN_TIMEOUT:?}")))
        })
    }

    /// `_id` holds the book too, so only a router needs to be told. Without it, the index alone
    /// answers a scan of keys.
    fn record_filter(&self, shelf: &Shelf, id: impl Into<Bson>) -> Document {
        let mut filter = doc! { "_id": id.into() };
        if self.is_sharded {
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
            let batch = self.commands.find(find, limit - records.len(), Read::Causal).await?;
            let start = records.len();
            records.extend(batch.iter().map(|document| to_record(shelf, document)));
            let bytes: usize = records[start..].iter().map(|it| it.json.len() + it.key.len()).sum();
            match records.last() {
                Some(last) if records.len() < limit && bytes >= WHOLE_BATCH_BYTES => {
                    ids.insert("$gt", record_id(shelf, &last.key));
                }
                _ => return Ok(records),
            }
        }
    }

    async fn book(&self, book: &BookId, read: Read) -> StoreResult<Option<Document>> {
        let find = doc! { "find": BOOKS, "filter": { "_id": book.as_str() } };
        Ok(self.commands.find(find, 1, read).await?.pop())
    }

    async fn update_book(&self, statement: RawDocumentBuf, write: Write) -> StoreResult<bool> {
        Ok(self.commands.update(BOOKS, vec![statement], write).await?.matched == 1)
    }
}

fn id_range(prefix: &str, after: &str) -> Document {
    let (low, high) = ids_between(prefix, after);
    doc! { "$gt": low, "$lt": high }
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
        self.update_book(statement, Write::Causal).await.map(drop)
    }

    async fn books(&self, family: &str, after: &str, limit: usize) -> StoreResult<Vec<BookId>> {
        let filter = doc! { "_id": id_range(family, after) };
        let find = doc! { "find": BOOKS, "filter": filter, "sort": { "_id": 1 } };
        let books = self.commands.find_current(find, limit, rawdoc! { "_id": "" }).await?;
        Ok(books.iter().map(book_id).collect())
    }

    async fn progress(&self, family: &str, since: Option<Millis>) -> StoreResult<Vec<Progress>> {
        let mut filter = doc! { "book": id_range(family, "") };
        let mut index = doc! { "book": 1, "n": 1 };
        if let Some(since) = since {
            filter.insert("at", doc! { "$gte": DateTime::from_millis(since.0) });
            index = doc! { "at": 1, "book": 1, "n": 1 };
        }
        // In this form, a full sweep costs one index seek per book.
        let pipeline = [
            doc! { "$match": filter },
            doc! { "$sort": { "book": -1, "n": -1 } },
            doc! { "$group": { "_id": "$book", "head": { "$first": "$n" } } },
        ];
        let heads = self.commands.sweep(JOURNAL, &pipeline, Hint::Keys(index)).await?;

        let mut progress = Vec::new();
        for heads in heads.chunks(BOOKS_PER_READ) {
            let ids: Vec<_> = heads.iter().filter_map(|head| head.get("_id")).collect();
            let pipeline = [doc! { "$match": { "_id": { "$in": ids } } }];
            let books =
                self.commands.sweep(BOOKS, &pipeline, Hint::Keys(doc! { "_id": 1 })).await?;
            let watermarks: HashMap<_, _> =
                books.iter().map(|book| (book_id(book), count(book, "watermark"))).collect();
            progress.extend(heads.iter().map(|head| {
                let book = book_id(head);
                let watermark = watermarks.get(&book).copied().unwrap_or(0);
                Progress { book, head: count(head, "head"), watermark }
            }));
        }
        Ok(progress)
    }

    async fn append(&self, book: &BookId, entry: &Entry) -> StoreResult<Appended> {
        let wrote =
            self.commands.insert(JOURNAL, vec![documents::from_entry(book, entry)?]).await?;
        Ok(if wrote.met_duplicate { Appended::Duplicate } else { Appended::Durable })
    }

    async fn entries(&self, book: &BookId, after: u64, limit: usize) -> StoreResult<Vec<Entry>> {
        let batch = self.commands.find(find_entries(book, after + 1), limit, Read::Causal).await?;
        batch.into_iter().map(documents::to_entry).collect()
    }

    async fn links(&self, book: &BookId, from: u64, limit: usize) -> StoreResult<Vec<Link>> {
        let mut find = find_entries(book, from);
        find.insert("projection", doc! { "_id": 0, "n": 1, "token": 1 });
        let nothing = rawdoc! { "book": book.as_str(), "n": -1 };
        let batch = self.commands.find_current(find, limit, nothing).await?;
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
        let batch = self.commands.find(find, limit, Read::Causal).await?;
        Ok(batch.iter().map(|document| record_key(shelf, document).into()).collect())
    }

    async fn due(
        &self,
        kind: &'static Kind,
        after: &Due,
        until: Millis,
        limit: usize,
    ) -> StoreResult<Vec<Due>> {
        let (from, to) = (DateTime::from_millis(after.at.0), DateTime::from_millis(until.0));
        // Holds that run out together are read apart, so that each read is one range of the index.
        let filters = match after.key.as_str() {
            "" => vec![doc! { "expires_at": { "$gte": from, "$lte": to } }],
            key => vec![
                doc! { "expires_at": from, "_id": { "$gt": format!("{}/{key}", after.book) } },
                doc! { "expires_at": { "$gt": from, "$lte": to } },
            ],
        };
        let mut holds = Vec::new();
        for filter in filters {
            if holds.len() < limit {
                let fields = doc! { "expires_at": 1, "_id": 1 };
                let pipeline = [
                    doc! { "$match": filter },
                    doc! { "$sort": &fields },
                    doc! { "$limit": (limit - holds.len()) as i64 },
                    doc! { "$project": fields },
                ];
                let index = Hint::Name(EXPIRY_INDEX.to_owned());
                let batch = self.commands.sweep(&collection_of(kind), &pipeline, index).await?;
                holds.extend(batch.iter().filter_map(documents::to_due));
            }
        }
        Ok(holds)
    }

    async fn save(&self, shelf: &Shelf, changes: &[Change]) -> StoreResult<()> {
        self.save_changes(shelf, changes).await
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
            return self.commands.delete_one(&collection, &unchanged).await;
        };
        let statement = rawdoc! { "q": raw(&unchanged)?, "u": from_record(shelf, record)? };
        self.commands.update(&collection, vec![statement], Write::Causal).await.map(drop)
    }

    async fn watermark(&self, book: &BookId) -> StoreResult<Option<u64>> {
        Ok(self.book(book, Read::Causal).await?.map(|book| count(&book, "watermark")))
    }

    async fn raise_watermark(&self, book: &BookId, n: u64) -> StoreResult<()> {
        let raise = rawdoc! { "$max": { "watermark": n.cast_signed() } };
        let statement = rawdoc! { "q": { "_id": book.as_str() }, "u": raise };
        self.update_book(statement, Write::Causal).await.map(drop)
    }

    async fn repair_watermark(&self, book: &BookId, seen: u64, n: u64) -> StoreResult<()> {
        let statement = rawdoc! {
            "q": { "_id": book.as_str(), "watermark": seen.cast_signed() },
            "u": { "$set": { "watermark": n.cast_signed() } },
        };
        self.update_book(statement, Write::Causal).await.map(drop)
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
        self.update_book(statement, Write::Local).await
    }

    async fn take_ticket(&self, book: &BookId, floor: u64) -> StoreResult<u64> {
        let next = doc! { "$add": [{ "$max": ["$ticket", floor.cast_signed()] }, 1_i64] };
        let command = doc! {
            "findAndModify": BOOKS,
            "query": { "_id": book.as_str() },
            "update": [{ "$set": { "ticket": next } }],
            "new": true,
            "writeConcern": { "w": 1 },
        };
        let reply = self.commands.run(&command).await?;
        Ok(reply.get_document("value").map_or(floor, |book| count(book, "ticket")))
    }

    async fn last_ticket(&self, book: &BookId) -> StoreResult<u64> {
        Ok(self.book(book, Read::Local).await?.map_or(0, |book| count(&book, "ticket")))
    }

    fn pool_waits(&self) -> Distribution {
        self.commands.pool_waits.lock().clone()
    }
}
