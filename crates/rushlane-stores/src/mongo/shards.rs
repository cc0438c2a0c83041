//! Keeps a shard that is down from holding up the books on the others.
//!
//! A router does not fail a call to such a shard: it waits for the shard until the call's time is
//! up. Those calls would take every connection of the pool.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rushlane_engine::store::{BookId, StoreError, StoreResult};
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// The time that a router gives a command, while every shard answers and while one does not.
const TIME_LIMIT: Duration = Duration::from_secs(4);
const TIME_LIMIT_IN_OUTAGE: Duration = Duration::from_secs(1);
/// A book counts as unresponsive once a call about it has had no reply for this long.
const UNRESPONSIVE_AFTER: Duration = Duration::from_millis(900);
const MAX_UNRESPONSIVE_BOOKS: usize = 100_000;
/// Calls about unresponsive books share the pool's size divided by this number.
const POOL_FRACTION: u32 = 4;

/// What an instance knows of a sharded cluster's health.
pub(super) struct Shards {
    is_one_down: AtomicBool,
    /// The books that became unresponsive, and have had no successful call since.
    unresponsive_books: Mutex<HashSet<BookId>>,
    connections: Semaphore,
}

impl Shards {
    pub fn new(pool_size: u32) -> Self {
        Self {
            is_one_down: AtomicBool::new(false),
            unresponsive_books: Mutex::default(),
            connections: Semaphore::new(pool_size.div_ceil(POOL_FRACTION) as usize),
        }
    }

    pub fn is_one_down(&self) -> bool {
        self.is_one_down.load(Relaxed)
    }

    pub fn set_one_down(&self, is_down: bool) {
        match (self.is_one_down.swap(is_down, Relaxed), is_down) {
            (false, true) => tracing::warn!("a shard does not answer; going on with the others"),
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

    /// Makes a call about one book. If the book is unresponsive, the call fails at once unless one
    /// of the few connections for such books is free.
    pub async fn call<T>(
        &self,
        book: &BookId,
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
                call.await
            }
        };
        if result.is_ok() {
            self.unresponsive_books.lock().remove(book);
        }
        result
    }

    fn mark_unresponsive(&self, book: &BookId) {
        let mut books = self.unresponsive_books.lock();
        if books.len() < MAX_UNRESPONSIVE_BOOKS {
            books.insert(book.clone());
        }
    }
}
