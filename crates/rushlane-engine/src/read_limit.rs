//! Limits the concurrent reads that go to the store outside any lane. They then cannot use up the
//! connections that the lanes or other readers need.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::Error;
use crate::permit::hold_for;
use crate::store::BookId;

/// However many callers read one list, they leave room for the readers of other lists.
const CONCURRENT_READS_PER_LIST: usize = 2;
/// A slower read probably waits for a shard that is down, and stops counting against other lists.
const COUNTED_FOR: Duration = Duration::from_millis(500);

/// A book, and the name of one of its lists.
pub(crate) type ListId = (BookId, &'static str);

pub(crate) struct ReadLimit {
    all: Semaphore,
    lists: Mutex<HashMap<ListId, Weak<Semaphore>>>,
}

impl ReadLimit {
    pub fn new(concurrent_reads: usize) -> Self {
        Self { all: Semaphore::new(concurrent_reads), lists: Mutex::default() }
    }

    /// Runs `read` once the limits allow it. Fails if that takes longer than `max_wait`.
    pub async fn run<T>(
        &self,
        list: ListId,
        max_wait: Duration,
        read: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let own = self.semaphore(list);
        let permits = async { (own.acquire().await, self.all.acquire().await) };
        let (_own, shared) = timeout(max_wait, permits).await.map_err(|_| Error::Overloaded)?;
        hold_for(shared, COUNTED_FOR, pin!(read)).await.0
    }

    fn semaphore(&self, list: ListId) -> Arc<Semaphore> {
        let mut lists = self.lists.lock();
        if let Some(semaphore) = lists.get(&list).and_then(Weak::upgrade) {
            return semaphore;
        }
        if lists.len() == lists.capacity() {
            lists.retain(|_, semaphore| semaphore.strong_count() > 0);
        }
        let semaphore = Arc::new(Semaphore::new(CONCURRENT_READS_PER_LIST));
        lists.insert(list, Arc::downgrade(&semaphore));
        semaphore
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    /// Returns the milliseconds that a quick read of another book waits behind the given reads.
    async fn wait_behind(books: usize, readers: usize, each_takes: u64) -> u128 {
        let (limit, start) = (ReadLimit::new(6), Instant::now());
        let read = |book: usize, millis| {
            let list = (BookId::new("f", &book.to_string()), "claims");
            limit.run(list, Duration::from_secs(2), async move {
                let waited = start.elapsed().as_millis();
                sleep(Duration::from_millis(millis)).await;
                Ok(waited)
            })
        };
        let others = join_all((0..readers).map(|reader| read(reader % books, each_takes)));
        tokio::join!(biased; others, read(books, 1)).1.unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn neither_a_popular_list_nor_a_dead_shard_keeps_out_other_lists() {
        assert_eq!(wait_behind(1, 300, 50).await, 0);
        assert_eq!(wait_behind(3, 30, 50).await, 50);
        assert_eq!(wait_behind(3, 30, 60_000).await, 500);
    }
}
