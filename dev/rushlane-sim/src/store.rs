//! One instance's connection to the simulated store. It gives exactly what the [`Store`] contract
//! promises, and misbehaves in every way that the contract allows.

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use compact_str::CompactString;
use parking_lot::Mutex;
use rushlane_core::{Kind, Millis};
use rushlane_engine::Store;
use rushlane_engine::store::{
    Alarm, Appended, BookId, Change, Due, Entry, Lease, Link, Progress, Scope, Shelf, Status,
    StoreError, StoreResult, Stored,
};
use tokio::sync::oneshot;

use crate::data::{Data, Position, REMOVED};
use crate::network::{Access, Call, Caller};
use crate::relays::records::is_relay;

pub struct SimStore {
    pub inbox: Arc<Mutex<Vec<Call>>>,
    pub min_position: Arc<AtomicU64>,
    /// The store's clock as this instance reads it, skew included.
    pub clock: Arc<AtomicI64>,
}

impl SimStore {
    async fn call<T: Send + 'static>(
        &self,
        access: Access,
        operation: impl FnOnce(&mut Data, Position) -> T + Send + 'static,
    ) -> StoreResult<T> {
        let ((succeeded, is_ok), (send_result, result)) = (oneshot::channel(), oneshot::channel());
        self.inbox.lock().push(Call {
            access,
            operation: Box::new(|data, position| _ = send_result.send(operation(data, position))),
            caller: Caller { min_position: Arc::clone(&self.min_position), succeeded },
        });
        let result = if is_ok.await == Ok(true) { result.await.ok() } else { None };
        result.ok_or_else(|| StoreError::Unavailable("a simulated fault".to_owned()))
    }
}

fn unexpected_repair() -> StoreResult<()> {
    Err(StoreError::Damaged("a rebuild found a wrong record where there was none".to_owned()))
}

#[async_trait]
impl Store for SimStore {
    async fn now(&self) -> StoreResult<Millis> {
        Ok(Millis(self.clock.load(Relaxed)))
    }

    async fn register(&self, book: &BookId) -> StoreResult<()> {
        let book = book.clone();
        self.call(Access::CausalWrite, move |data, position| {
            let watermark = &mut data.book(&book).watermark.0;
            if watermark.is_empty() {
                watermark.push((position, 0));
            }
        })
        .await
    }

    async fn books(&self, family: &str, after: &str, limit: usize) -> StoreResult<Vec<BookId>> {
        let after = BookId::new(family, after);
        self.call(Access::Linearizable, move |data, _| {
            let listed =
                data.books.iter().filter(|(id, it)| **id > after && !it.watermark.0.is_empty());
            listed.map(|(id, _)| id.clone()).filter(|id| !is_relay(id)).take(limit).collect()
        })
        .await
    }

    async fn progress(&self, _: &str, scope: Scope) -> StoreResult<Vec<Progress>> {
        self.call(Access::Read, move |data, position| {
            let progress = data.books.iter().filter_map(|(id, book)| {
                let counts = |entry: &&Entry| match &scope {
                    Scope::Active(span) => span.contains(&entry.at),
                    Scope::All | Scope::Reachable => true,
                };
                let head = book.entries_at(position).filter(counts).last()?;
                let watermark = book.watermark.at(position).copied().unwrap_or(0);
                Some(Progress { book: id.clone(), head: head.link.n, watermark })
            });
            progress.collect()
        })
        .await
    }

    async fn append(&self, book: &BookId, entry: &Entry) -> StoreResult<Appended> {
        let (id, entry) = (book.clone(), entry.clone());
        self.call(Access::Write, move |data, position| {
            let (durable, n) = (data.durable, entry.link.n);
            let book = data.book(&id);
            let predecessor = book.entries_at(durable).find(|it| it.link.n == n - 1);
            let follows = n == 1 || predecessor.is_some_and(|it| it.link.token == entry.previous);
            if !follows || book.watermark.at(durable).is_none() {
                data.violations
                    .push(format!("entry {n} of {id} was sent before what it follows was durable"));
            } else if book.journal.0.len() as u64 == n - 1 {
                book.journal.0.push((position, entry));
                return Appended::Durable;
            }
            Appended::Duplicate
        })
        .await
    }

    async fn rewrite(&self, _: &BookId, _: &Entry) -> StoreResult<()> {
        unexpected_repair()
    }

    async fn entries(&self, book: &BookId, after: u64, limit: usize) -> StoreResult<Vec<Entry>> {
        let book = book.clone();
        self.call(Access::Read, move |data, position| {
            data.book(&book)
                .entries_at(position)
                .skip(after as usize)
                .take(limit)
                .cloned()
                .collect()
        })
        .await
    }

    async fn links(&self, book: &BookId, from: u64, limit: usize) -> StoreResult<Vec<Link>> {
        let book = book.clone();
        self.call(Access::Linearizable, move |data, position| {
            let links = data.book(&book).entries_at(position).map(|entry| entry.link);
            links.filter(|link| link.n >= from).take(limit).collect()
        })
        .await
    }

    async fn load(&self, shelf: &Shelf, keys: &[CompactString]) -> StoreResult<Vec<Stored>> {
        let (Shelf { book, kind }, keys) = (shelf.clone(), keys.to_vec());
        self.call(Access::CausalRead, move |data, position| {
            let records = &data.book(&book).records;
            let found =
                keys.into_iter().filter_map(|key| records.get(&(kind.name, key))?.at(position));
            found.cloned().collect()
        })
        .await
    }

    async fn scan(&self, shelf: &Shelf, after: &str, limit: usize) -> StoreResult<Vec<Stored>> {
        let Shelf { book, kind } = shelf.clone();
        let beyond = (Bound::Excluded((kind.name, after.into())), Bound::Unbounded);
        self.call(Access::CausalRead, move |data, position| {
            let records =
                data.book(&book).records.range(beyond).take_while(|it| it.0.0 == kind.name);
            let records = records.filter_map(|(_, versions)| versions.at(position));
            records.filter(|record| record.n != REMOVED).take(limit).cloned().collect()
        })
        .await
    }

    async fn keys(
        &self,
        shelf: &Shelf,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<CompactString>> {
        Ok(self.scan(shelf, after, limit).await?.into_iter().map(|record| record.key).collect())
    }

    async fn due(
        &self,
        kind: &'static Kind,
        after: &Due,
        until: Millis,
        limit: usize,
    ) -> StoreResult<Vec<Due>> {
        let after = after.clone();
        self.call(Access::Read, move |data, position| {
            let mut holds: Vec<_> = data.holds(kind.name, position).collect();
            holds.retain(|hold| *hold > after && hold.at <= until);
            holds.sort_unstable();
            holds.truncate(limit);
            holds
        })
        .await
    }

    async fn save(&self, shelf: &Shelf, changes: &[Change]) -> StoreResult<()> {
        // The changes are saved in two writes, so that a fault can leave half of them done.
        for half in changes.chunks(changes.len().div_ceil(2).max(1)) {
            let (Shelf { book: id, kind }, half) = (shelf.clone(), half.to_vec());
            let write = move |data: &mut Data, position| {
                let durable = data.durable;
                let head = data.book(&id).entries_at(durable).count() as u64;
                for Change { record, .. } in half {
                    if record.n > head && !is_relay(&id) {
                        data.violations.push(format!("{record:?} was saved before it was durable"));
                    }
                    let key = (kind.name, record.key.clone());
                    let versions = data.book(&id).records.entry(key).or_default();
                    if versions.at(position).is_none_or(|stored| stored.n < record.n) {
                        versions.0.push((position, record));
                    }
                }
            };
            self.call(Access::Write, write).await?;
        }
        Ok(())
    }

    async fn repair(
        &self,
        shelf: &Shelf,
        key: &str,
        seen: u64,
        record: Option<&Stored>,
    ) -> StoreResult<()> {
        if !is_relay(&shelf.book) || record.is_some() {
            return unexpected_repair();
        }
        let (book, key) = (shelf.book.clone(), (shelf.kind.name, key.into()));
        self.call(Access::Write, move |data, position| {
            let versions = data.book(&book).records.entry(key).or_default();
            if let Some(stored) = versions.at(position).filter(|stored| stored.n == seen) {
                versions.0.push((position, Stored { n: REMOVED, ..stored.clone() }));
            }
        })
        .await
    }

    async fn status(&self, book: &BookId) -> StoreResult<Option<Status>> {
        let book = book.clone();
        self.call(Access::CausalRead, move |data, position| {
            let watermark = *data.book(&book).watermark.at(position)?;
            Some(Status { watermark, ..Status::default() })
        })
        .await
    }

    /// Nothing damages the simulated store, so every alarm is a false one.
    async fn set_alarm(&self, book: &BookId, _: Alarm, cause: Option<&str>) -> StoreResult<()> {
        let violation = format!("a false alarm for {book}: {cause:?}");
        self.call(Access::BestEffort, |data, _| data.violations.push(violation)).await
    }

    async fn raise_watermark(&self, book: &BookId, n: u64) -> StoreResult<()> {
        let book = book.clone();
        self.call(Access::CausalWrite, move |data, position| {
            let watermark = &mut data.book(&book).watermark;
            if watermark.at(position).is_some_and(|&current| current < n) {
                watermark.0.push((position, n));
            }
        })
        .await
    }

    async fn repair_watermark(&self, _: &BookId, _: u64, _: u64) -> StoreResult<()> {
        unexpected_repair()
    }

    async fn lease(&self, book: &BookId, bid: Lease) -> StoreResult<bool> {
        let book = book.clone();
        self.call(Access::BestEffort, move |data, _| {
            let lease = &mut data.book(&book).lease;
            let is_taken = lease.is_some_and(|it| {
                it.holder != bid.holder && (bid.now..=bid.horizon).contains(&it.until)
            });
            if !is_taken {
                *lease = Some(bid);
            }
            !is_taken
        })
        .await
    }

    async fn take_ticket(&self, book: &BookId, floor: u64) -> StoreResult<u64> {
        let book = book.clone();
        self.call(Access::BestEffort, move |data, _| {
            let ticket = &mut data.book(&book).ticket;
            *ticket = floor.max(*ticket) + 1;
            *ticket
        })
        .await
    }

    async fn last_ticket(&self, book: &BookId) -> StoreResult<u64> {
        let book = book.clone();
        self.call(Access::BestEffort, move |data, _| data.book(&book).ticket).await
    }
}
