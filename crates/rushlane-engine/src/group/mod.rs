//! Group commit: the requests of many books share one call to the store.
//!
//! A call costs MongoDB about twenty times as much as one more entry in it. Each kind of call
//! therefore has a queue, and a call takes whatever arrived during the previous one.

mod queue;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use parking_lot::Mutex;
use rushlane_core::Kind;

use crate::Store;
use crate::store::{
    Appended, BookId, Change, Entry, EntryRange, Lease, Link, Part, Status, StoreResult, Stored,
};
pub(crate) use queue::{Group, Limits, Spawner};

/// The number of records in one read or write. It is small enough that an attempt which takes
/// seconds can be treated as hung.
pub(crate) const RECORDS_PER_CALL: usize = 2_000;
/// Each book is one clause of a query or one statement of an update.
const BOOKS_PER_CALL: usize = 500;
/// A read of entries can return megabytes for each book.
const BOOKS_PER_READ_OF_ENTRIES: usize = 200;
const APPEND_BYTES: usize = 4 << 20;
/// An entry counts as at least this large, which limits the number of entries in one call.
const MIN_ENTRY_BYTES: usize = 2 << 10;
/// The average time between calls that a caller is waiting for, but that can wait a little. Without
/// a limit, a steady trickle of such requests would each get a call of its own.
const SHORT_INTERVAL: Duration = Duration::from_millis(10);
/// The same for background work, and for checks that a book does not exist.
const LONG_INTERVAL: Duration = Duration::from_millis(25);

type LoadGroup = Group<Arc<[CompactString]>, Vec<Stored>>;
type SaveGroup = Group<Arc<[Change]>, ()>;

/// An instance's queues, one for each kind of call.
pub(crate) struct Groups {
    pub register: Group<(), ()>,
    pub append: Group<Entry, Appended>,
    pub entries: Group<EntryRange, Vec<Entry>>,
    /// Readers of events have their own queue, so that their large pages do not delay the lanes.
    pub entries_for_events: Group<EntryRange, Vec<Entry>>,
    pub links: Group<EntryRange, Vec<Link>>,
    /// Checks of books that are not registered, and so most likely do not exist.
    pub links_of_missing_books: Group<EntryRange, Vec<Link>>,
    pub status: Group<(), Option<Status>>,
    pub raise_watermark: Group<u64, ()>,
    pub lease: Group<Lease, bool>,
    pub take_ticket: Group<u64, u64>,
    pub last_ticket: Group<(), u64>,
    /// By the name of the records' kind.
    records: Mutex<BTreeMap<&'static str, (LoadGroup, SaveGroup)>>,
    store: Arc<dyn Store>,
    spawner: Spawner,
}

impl Groups {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let spawner = Spawner::current();
        let on = |part| Target { store: &store, spawner: &spawner, part };
        let (journal, books) = (on(Part::Journal), on(Part::Books));
        let entries = |interval| {
            journal.group(
                Limits::count(BOOKS_PER_READ_OF_ENTRIES).paced(interval),
                async |store, ranges| store.entries(&ranges).await,
            )
        };
        let links = |interval| {
            journal.group(Limits::count(BOOKS_PER_CALL).paced(interval), async |store, ranges| {
                store.links(&ranges).await
            })
        };
        let entry_bytes = |entry: &Entry| entry.body.len().max(MIN_ENTRY_BYTES);
        Self {
            register: books.group(Limits::count(BOOKS_PER_CALL), async |store, books| {
                store.register(&ids(&books)).await.map(|()| vec![(); books.len()])
            }),
            append: journal
                .group(Limits::weight(APPEND_BYTES, entry_bytes), async |store, entries| {
                    store.append(&entries).await
                }),
            entries: entries(Duration::ZERO),
            entries_for_events: entries(SHORT_INTERVAL),
            links: links(Duration::ZERO),
            links_of_missing_books: links(LONG_INTERVAL),
            status: books.group(
                Limits::count(BOOKS_PER_CALL).paced(SHORT_INTERVAL),
                async |store, books| store.status(&ids(&books)).await,
            ),
            raise_watermark: books.group(background(), async |store, watermarks| {
                store.raise_watermark(&watermarks).await.map(|()| vec![(); watermarks.len()])
            }),
            lease: books.group(background(), async |store, leases| store.lease(&leases).await),
            take_ticket: books.group(Limits::count(BOOKS_PER_CALL), async |store, floors| {
                store.take_ticket(&floors).await
            }),
            last_ticket: books
                .group(background(), async |store, books| store.last_ticket(&ids(&books)).await),
            records: Mutex::default(),
            store,
            spawner,
        }
    }

    pub fn load(&self, kind: &'static Kind) -> LoadGroup {
        self.of_kind(kind).0
    }

    pub fn save(&self, kind: &'static Kind) -> SaveGroup {
        self.of_kind(kind).1
    }

    fn of_kind(&self, kind: &'static Kind) -> (LoadGroup, SaveGroup) {
        let create = || {
            let part = Part::Records(kind.name);
            let records = Target { store: &self.store, spawner: &self.spawner, part };
            let load = records.group(record_count(), move |store, keys| async move {
                store.load(kind, &keys).await
            });
            let save = records.group(
                record_count().paced(LONG_INTERVAL),
                move |store, changes| async move {
                    let saved = store.save(kind, &changes).await;
                    saved.map(|()| vec![(); changes.len()])
                },
            );
            (load, save)
        };
        self.records.lock().entry(kind.name).or_insert_with(create).clone()
    }
}

/// The part of a store that a group's calls go to.
struct Target<'a> {
    store: &'a Arc<dyn Store>,
    spawner: &'a Spawner,
    part: Part,
}

impl Target<'_> {
    fn group<Q, R, F>(
        &self,
        limits: Limits<Q>,
        call: impl Fn(Arc<dyn Store>, Vec<(BookId, Q)>) -> F + Send + Sync + 'static,
    ) -> Group<Q, R>
    where
        Q: Clone + Send + Sync + 'static,
        R: Send + 'static,
        F: Future<Output = StoreResult<Vec<R>>> + Send + 'static,
    {
        let (store, asked, part) = (Arc::clone(self.store), Arc::clone(self.store), self.part);
        Group::new(
            self.spawner.clone(),
            limits,
            move |book| asked.may_group(book, part),
            move |requests| call(Arc::clone(&store), requests),
        )
    }
}

fn background<Q>() -> Limits<Q> {
    Limits::count(BOOKS_PER_CALL).paced(LONG_INTERVAL)
}

fn record_count<T>() -> Limits<Arc<[T]>> {
    Limits::weight(RECORDS_PER_CALL, |records| records.len())
}

fn ids(books: &[(BookId, ())]) -> Vec<BookId> {
    books.iter().map(|(book, ())| book.clone()).collect()
}
