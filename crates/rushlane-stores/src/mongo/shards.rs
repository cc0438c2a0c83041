//! Keeps a shard that is down from holding up the books on the others.
//!
//! A router does not fail a call to such a shard: it waits for the shard until the call's time is
//! up. Those calls would take every connection of the pool, and one book on that shard would hold up
//! every book that shares its call. In an outage, a book therefore joins a group only after it has
//! had a reply by itself.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rushlane_engine::store::{BookId, Part, StoreError, StoreResult};
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// The time that a router gives a command, while every shard answers and while one does not.
const TIME_LIMIT: Duration = Duration::from_secs(4);
const TIME_LIMIT_IN_OUTAGE: Duration = Duration::from_secs(1);
/// A book counts as unresponsive once a call about it has had no reply for this long.
const UNRESPONSIVE_AFTER: Duration = Duration::from_millis(900);
/// An outage is suspected for this long after a group has failed or had no reply. The sweeps
/// confirm a real one within that time.
const SUSPECTED_FOR: Duration = Duration::from_secs(5);
const MAX_REMEMBERED_BOOKS: usize = 100_000;
/// Calls about unresponsive books share the pool's size divided by this number.
const POOL_FRACTION: u32 = 4;

/// What an instance knows of a sharded cluster's health.
pub(super) struct Shards {
    is_one_down: AtomicBool,
    /// The books that became unresponsive, and have had no successful call since.
    unresponsive_books: Mutex<HashSet<BookId>>,
    connections: Semaphore,
    grouping: Mutex<Grouping>,
}

#[derive(Default)]
struct Grouping {
    /// When a call about several books last failed or became overdue.
    failed_at: Option<Instant>,
    /// What has had a reply since then, or since the outage began.
    responsive: HashSet<(BookId, Part)>,
}

impl Shards {
    pub fn new(pool_size: u32) -> Self {
        Self {
            is_one_down: AtomicBool::new(false),
            unresponsive_books: Mutex::default(),
            connections: Semaphore::new(pool_size.div_ceil(POOL_FRACTION) as usize),
            grouping: Mutex::default(),
        }
    }

    pub fn is_one_down(&self) -> bool {
        self.is_one_down.load(Relaxed)
    }

    pub fn set_one_down(&self, is_down: bool) {
        match (self.is_one_down.swap(is_down, Relaxed), is_down) {
            (false, true) => {
                let mut grouping = self.grouping.lock();
                if !grouping.suspects_outage() {
                    grouping.responsive.clear();
                }
                tracing::warn!("a shard does not answer; going on with the others");
            }
            (true, false) => {
                self.unresponsive_books.lock().clear();
                tracing::info!("every shard answers again");
            }
            _ => {}
        }
    }

    pub fn time_limit(&self) -> Duration {
        if self.is_one_down() { TIME_LIMIT_IN_OUTAGE } else { TIME_LIMIT }
    }

    pub fn may_group(&self, book: &BookId, part: Part) -> bool {
        let grouping = self.grouping.lock();
        !self.is_one_down() && !grouping.suspects_outage()
            || grouping.responsive.contains(&(book.clone(), part))
    }

    /// Makes a call about `books` that is quick unless a shard is down.
    pub async fn call<T>(
        &self,
        books: Vec<&BookId>,
        part: Part,
        call: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        if let [book] = books[..] {
            return self.call_alone(book, part, call).await;
        }
        let (began, mut call) = (Instant::now(), pin!(self.call_for_long(call)));
        if let Ok(result) = timeout(UNRESPONSIVE_AFTER, &mut call).await {
            return result;
        }
        self.grouping.lock().note_failure(began);
        call.await
    }

    /// Makes a call about several books that may take seconds on a healthy cluster.
    pub async fn call_for_long<T>(
        &self,
        call: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        let (began, result) = (Instant::now(), call.await);
        if let Err(StoreError::Unavailable(_)) = result {
            self.grouping.lock().note_failure(began);
        }
        result
    }

    /// If the book is unresponsive, the call fails at once unless one of the few connections for
    /// such books is free.
    async fn call_alone<T>(
        &self,
        book: &BookId,
        part: Part,
        call: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        let is_unresponsive = self.unresponsive_books.lock().contains(book);
        let permit = is_unresponsive.then(|| self.connections.try_acquire()).transpose();
        let _permit = permit
            .map_err(|_| StoreError::Unavailable(format!("the shard of {book} does not answer")))?;
        let mut call = pin!(call);
        let result = match timeout(UNRESPONSIVE_AFTER, &mut call).await {
            Ok(result) => result,
            Err(_) => {
                self.mark_unresponsive(book);
                self.grouping.lock().responsive.remove(&(book.clone(), part));
                call.await
            }
        };
        if result.is_ok() {
            self.unresponsive_books.lock().remove(book);
            let mut grouping = self.grouping.lock();
            if (self.is_one_down() || grouping.suspects_outage())
                && grouping.responsive.len() < MAX_REMEMBERED_BOOKS
            {
                grouping.responsive.insert((book.clone(), part));
            }
        }
        result
    }

    fn mark_unresponsive(&self, book: &BookId) {
        let mut books = self.unresponsive_books.lock();
        if books.len() < MAX_REMEMBERED_BOOKS {
            books.insert(book.clone());
        }
    }
}

impl Grouping {
    fn suspects_outage(&self) -> bool {
        self.failed_at.is_some_and(|time| time.elapsed() < SUSPECTED_FOR)
    }

    fn note_failure(&mut self, call_began: Instant) {
        // A call from before the last failure says nothing about the books that have replied since.
        if self.failed_at.is_none_or(|time| time < call_began) {
            self.failed_at = Some(Instant::now());
            self.responsive.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn after_a_group_fails_a_book_rejoins_once_that_part_of_it_has_replied_alone() {
        let (shards, a, b) = (Shards::new(4), BookId::from("f/a"), BookId::from("f/b"));
        let may_group = || {
            [(&a, Part::Journal), (&a, Part::Books), (&b, Part::Journal)]
                .map(|(book, part)| shards.may_group(book, part))
        };
        let fail = || async { Err::<(), _>(StoreError::Unavailable(String::new())) };
        assert_eq!(may_group(), [true; 3]);
        shards.call(vec![&a, &b], Part::Journal, fail()).await.unwrap_err();
        assert_eq!(may_group(), [false; 3]);
        shards.call(vec![&a], Part::Journal, async { Ok(()) }).await.unwrap();
        shards.call(vec![&b], Part::Journal, fail()).await.unwrap_err();
        assert_eq!(may_group(), [true, false, false]);
    }
}
