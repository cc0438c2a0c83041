//! Books on MongoDB. Every command about certain books names their shard keys, so it goes only to
//! their shards.

mod all_shards;
mod books;
mod commands;
mod connect;
mod documents;
mod journal;
#[cfg(test)]
mod linearizable;
mod records;
mod saving;
mod schema;
mod setup;
mod shards;
mod suitability;
mod sweeps;
#[cfg(test)]
mod transaction_tests;
mod write_errors;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use compact_str::CompactString;
use mongodb::bson::{Document, RawDocumentBuf, doc, rawdoc};
use rushlane_core::{Kind, Millis};
use rushlane_engine::store::{
    Alarm, Appended, BookId, Change, Due, Entry, EntryRange, Lease, Link, NewBody, Part, Progress,
    Scope, Shelf, Status, StoreError, StoreResult, Stored,
};
use rushlane_engine::{Distribution, Store};
use rushlane_mongo::abandoned_transactions::{Owner, abort_forever};
use rushlane_mongo::is_router;
use tokio::task::JoinSet;

pub use connect::connect_database;

use crate::{OpenError, StoreOptions};
use all_shards::AllShards;
use books::books_of;
use commands::{Commands, ReadMode, WriteMode, raw};
use documents::{from_record, id_of, read_count, record_id};
use schema::{BOOKS, JOURNAL, collection_of, id_range};

const OPEN_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct MongoStore {
    commands: Arc<Commands>,
    all_shards: AllShards,
    pub description: String,
    /// It aborts the transactions of instances that were killed during a checkpoint.
    _cleaning: JoinSet<()>,
}

impl MongoStore {
    pub async fn open(
        uri: &str,
        options: &StoreOptions,
        kinds: &[&Kind],
    ) -> Result<Self, OpenError> {
        let open = async {
            let pool_waits = Arc::default();
            let connection = connect::connect_store(uri, options, &pool_waits).await?;
            suitability::check_server(&connection, !options.existing_only).await?;
            // This starts before the set-up, which can wait for abandoned transactions too.
            let mut cleaning = JoinSet::new();
            if !is_router(&connection.hello) {
                cleaning.spawn(abort_forever(connection.database.client().clone(), Owner::Store));
            }
            setup::prepare(&connection, !options.existing_only, kinds).await?;
            let commands = Arc::new(Commands::new(&connection, pool_waits));
            Ok(Self {
                all_shards: AllShards::new(Arc::clone(&commands), &connection.hello),
                commands,
                description: connection.description,
                _cleaning: cleaning,
            })
        };
        tokio::time::timeout(OPEN_TIMEOUT, open).await.unwrap_or_else(|_| {
            Err(OpenError::Unavailable(format!("MongoDB did not answer within {OPEN_TIMEOUT:?}")))
        })
    }

    /// Every call about certain books goes through here, so that calls to a dead shard cannot use up
    /// the connection pool or hold up other books.
    async fn on_shards_of<T>(
        &self,
        books: impl IntoIterator<Item = &BookId>,
        part: Part,
        call: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        match &self.commands.shards {
            Some(shards) => shards.call(Vec::from_iter(books), part, call).await,
            None => call.await,
        }
    }

    async fn on_shard_of<T>(
        &self,
        Shelf { book, kind }: &Shelf,
        call: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        self.on_shards_of([book], Part::Records(kind.name), call).await
    }

    async fn update_book(&self, book: &BookId, statement: RawDocumentBuf) -> StoreResult<()> {
        self.on_shards_of([book], Part::Books, books::update(&self.commands, vec![statement])).await
    }
}

#[async_trait]
impl Store for MongoStore {
    async fn now(&self) -> StoreResult<Millis> {
        let hello = self.commands.run(&doc! { "hello": 1 }).await?;
        let time = hello.get_datetime("localTime");
        let time = time.map_err(|cause| StoreError::Unavailable(cause.to_string()))?;
        Ok(Millis(time.timestamp_millis()))
    }

    fn may_group(&self, book: &BookId, part: Part) -> bool {
        self.commands.shards.as_ref().is_none_or(|shards| shards.may_group(book, part))
    }

    async fn register(&self, books: &[BookId]) -> StoreResult<()> {
        self.on_shards_of(books, Part::Books, books::register(&self.commands, books)).await
    }

    async fn books(&self, family: &str, after: &str, limit: usize) -> StoreResult<Vec<BookId>> {
        let filter = doc! { "_id": id_range(family, after) };
        let find = doc! { "find": BOOKS, "filter": filter, "sort": { "_id": 1 } };
        let flush = rawdoc! { "q": { "_id": "" } };
        let books = self.commands.find_linearizable(find, limit, flush).await?;
        Ok(books.iter().map(|book| id_of(book).into()).collect())
    }

    async fn progress(&self, family: &str, scope: Scope) -> StoreResult<Vec<Progress>> {
        sweeps::progress(&self.all_shards, family, scope).await
    }

    async fn append(&self, entries: &[(BookId, Entry)]) -> StoreResult<Vec<Appended>> {
        let append = journal::append(&self.commands, entries);
        self.on_shards_of(books_of(entries), Part::Journal, append).await
    }

    async fn rewrite(&self, book: &BookId, entry: &Entry) -> StoreResult<()> {
        let statement = rawdoc! {
            "q": { "book": book.as_str(), "n": entry.link.n.cast_signed() },
            "u": documents::from_entry(book, entry)?,
        };
        let update = self.commands.update(JOURNAL, vec![statement], WriteMode::Causal);
        self.on_shards_of([book], Part::Journal, update).await.map(drop)
    }

    async fn thin(&self, book: &BookId, bodies: &[NewBody]) -> StoreResult<bool> {
        self.on_shards_of([book], Part::Journal, journal::thin(&self.commands, book, bodies)).await
    }

    async fn entries(&self, ranges: &[(BookId, EntryRange)]) -> StoreResult<Vec<Vec<Entry>>> {
        let read = journal::read(&self.commands, ranges);
        self.on_shards_of(books_of(ranges), Part::Journal, read).await
    }

    async fn links(&self, ranges: &[(BookId, EntryRange)]) -> StoreResult<Vec<Vec<Link>>> {
        let read = journal::read(&self.commands, ranges);
        self.on_shards_of(books_of(ranges), Part::Journal, read).await
    }

    async fn load(
        &self,
        kind: &'static Kind,
        keys: &[(BookId, Arc<[CompactString]>)],
    ) -> StoreResult<Vec<Vec<Stored>>> {
        let load = records::load(&self.commands, kind, keys);
        self.on_shards_of(books_of(keys), Part::Records(kind.name), load).await
    }

    async fn scan(&self, shelf: &Shelf, after: &str, limit: usize) -> StoreResult<Vec<Stored>> {
        self.on_shard_of(shelf, records::scan(&self.commands, shelf, after, limit)).await
    }

    async fn keys(
        &self,
        shelf: &Shelf,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<CompactString>> {
        self.on_shard_of(shelf, records::keys(&self.commands, shelf, after, limit)).await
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

    async fn save(
        &self,
        kind: &'static Kind,
        changes: &[(BookId, Arc<[Change]>)],
    ) -> StoreResult<()> {
        let save = saving::save(&self.commands, kind, changes);
        match (&self.commands.shards, changes) {
            (Some(shards), [_, _, ..]) => shards.call_for_long(save).await,
            _ => self.on_shards_of(books_of(changes), Part::Records(kind.name), save).await,
        }
    }

    async fn repair(
        &self,
        shelf: &Shelf,
        key: &str,
        seen: u64,
        record: Option<&Stored>,
    ) -> StoreResult<()> {
        let Shelf { book, kind } = shelf;
        let mut unchanged = records::filter(&self.commands, &[book.as_str()], record_id(book, key));
        match seen {
            0 => unchanged.insert("n", doc! { "$not": { "$gte": 1 } }),
            _ => unchanged.insert("n", seen.cast_signed()),
        };
        let collection = collection_of(kind);
        let Some(record) = record else {
            return self.on_shard_of(shelf, self.commands.delete(&collection, &unchanged)).await;
        };
        let statement = rawdoc! { "q": raw(&unchanged)?, "u": from_record(book, kind, record)? };
        let update = self.commands.update(&collection, vec![statement], WriteMode::Causal);
        self.on_shard_of(shelf, update).await.map(drop)
    }

    async fn remove(&self, shelf: &Shelf, keys: &[CompactString]) -> StoreResult<()> {
        let ids = Vec::from_iter(keys.iter().map(|key| record_id(&shelf.book, key)));
        let filter = records::filter(&self.commands, &[shelf.book.as_str()], doc! { "$in": ids });
        self.on_shard_of(shelf, self.commands.delete(&collection_of(shelf.kind), &filter)).await
    }

    async fn status(&self, books: &[BookId]) -> StoreResult<Vec<Option<Status>>> {
        let status = |_, book: Option<&Document>| book.map(documents::to_status);
        let read = books::read(&self.commands, books.iter().collect(), ReadMode::Causal, status);
        self.on_shards_of(books, Part::Books, read).await
    }

    async fn set_alarm(&self, book: &BookId, alarm: Alarm, cause: Option<&str>) -> StoreResult<()> {
        let change = match cause {
            Some(cause) => doc! { "$set": { alarm.field(): cause } },
            None => doc! { "$unset": { alarm.field(): "" } },
        };
        let statement = rawdoc! { "q": { "_id": book.as_str() }, "u": raw(&change)? };
        self.update_book(book, statement).await
    }

    async fn raise_watermark(&self, watermarks: &[(BookId, u64)]) -> StoreResult<()> {
        let raise = books::raise_watermarks(&self.commands, watermarks);
        self.on_shards_of(books_of(watermarks), Part::Books, raise).await
    }

    async fn repair_watermark(&self, book: &BookId, seen: u64, n: u64) -> StoreResult<()> {
        let statement = rawdoc! {
            "q": { "_id": book.as_str(), "watermark": seen.cast_signed() },
            "u": { "$set": { "watermark": n.cast_signed() } },
        };
        self.update_book(book, statement).await
    }

    async fn lease(&self, leases: &[(BookId, Lease)]) -> StoreResult<Vec<bool>> {
        self.on_shards_of(books_of(leases), Part::Books, books::lease(&self.commands, leases)).await
    }

    async fn take_ticket(&self, floors: &[(BookId, u64)]) -> StoreResult<Vec<u64>> {
        let take = books::take_tickets(&self.commands, floors);
        self.on_shards_of(books_of(floors), Part::Books, take).await
    }

    async fn last_ticket(&self, books: &[BookId]) -> StoreResult<Vec<u64>> {
        let ticket = |_, book: Option<&Document>| book.map_or(0, |it| read_count(it, "ticket"));
        let read = books::read(&self.commands, books.iter().collect(), ReadMode::Local, ticket);
        self.on_shards_of(books, Part::Books, read).await
    }

    fn pool_waits(&self) -> Distribution {
        self.commands.pool_waits.lock().clone()
    }
}
