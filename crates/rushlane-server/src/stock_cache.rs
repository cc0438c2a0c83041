//! The cache behind `?max_age=`: the latest read of each sale, item and page of items.
//!
//! Writes invalidate nothing, because other instances write too. A snapshot serves a caller if its
//! read began less than that caller's `max_age` ago. So does a read that is still running.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, WeakShared};
use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use rushlane::Error;
use serde::Serialize;
use tokio::time::Instant;

use crate::etag::Tagged;
use crate::snapshot::Snapshot;

/// The memory that a slot uses, in addition to its key and its JSON.
const SLOT_OVERHEAD_BYTES: usize = 512;

type Outcome = Result<Arc<Snapshot>, Error>;
type Read = BoxFuture<'static, Outcome>;

pub struct StockCache(Arc<Mutex<Slots>>);

struct Slots {
    /// The least recently used is first.
    by_key: LinkedHashMap<Box<str>, Slot>,
    bytes: usize,
    max_bytes: usize,
}

#[derive(Default)]
struct Slot {
    snapshot: Option<Arc<Snapshot>>,
    /// The newest read that is running, and when it began. Only its callers keep it alive, so it is
    /// dropped once they have all gone.
    running: Option<(Instant, WeakShared<Read>)>,
}

impl StockCache {
    pub fn new(max_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Slots { by_key: LinkedHashMap::new(), bytes: 0, max_bytes })))
    }

    /// The snapshot of `key`, if there is one that is recent enough.
    pub fn get(&self, key: &str, max_age: Duration) -> Option<Arc<Snapshot>> {
        self.0.lock().fresh(key, max_age)
    }

    /// Like [`StockCache::get`], but otherwise waits for a read. That is `read`, unless one that is
    /// recent enough is running already. The key of a sale or an item is the request's raw path.
    pub async fn get_or_read<T: Serialize + Tagged>(
        &self,
        key: &str,
        max_age: Duration,
        read: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Outcome {
        let running = {
            let mut slots = self.0.lock();
            if let Some(snapshot) = slots.fresh(key, max_age) {
                return Ok(snapshot);
            }
            slots.running(key, max_age).unwrap_or_else(|| self.start(&mut slots, key, read))
        };
        running.await
    }

    fn start<T: Serialize + Tagged>(
        &self,
        slots: &mut Slots,
        key: &str,
        read: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Shared<Read> {
        let (began, cache, own_key) = (Instant::now(), Arc::clone(&self.0), key.to_owned());
        let read = async move {
            // Other callers share this read, so it must not queue behind the claims of a batch that
            // began it. After a yield, `in_order` no longer applies to it.
            tokio::task::yield_now().await;
            let outcome = Snapshot::new(began, read.await).map(Arc::new);
            cache.lock().finish(&own_key, began, outcome.as_ref().ok());
            outcome
        };
        let read = read.boxed().shared();
        slots.change(key, |slot| slot.running = read.downgrade().map(|read| (began, read)));
        read
    }
}

impl Slots {
    fn fresh(&mut self, key: &str, max_age: Duration) -> Option<Arc<Snapshot>> {
        let snapshot = self.by_key.to_back(key)?.snapshot.as_ref()?;
        (snapshot.began.elapsed() < max_age).then(|| Arc::clone(snapshot))
    }

    fn running(&self, key: &str, max_age: Duration) -> Option<Shared<Read>> {
        let (began, read) = self.by_key.get(key)?.running.as_ref()?;
        if began.elapsed() < max_age { read.upgrade() } else { None }
    }

    /// Ends the read that began at `began`. It has no snapshot if it failed.
    fn finish(&mut self, key: &str, began: Instant, snapshot: Option<&Arc<Snapshot>>) {
        // One large page must not evict everything else.
        let snapshot = snapshot.filter(|it| it.json.len() <= self.max_bytes / 4);
        self.change(key, |slot| {
            slot.running.take_if(|(newest, _)| *newest <= began);
            // Reads may end in another order than they began.
            if snapshot.is_some() && slot.snapshot.as_ref().is_none_or(|old| old.began <= began) {
                slot.snapshot = snapshot.cloned();
            }
        });
    }

    /// Changes the slot of `key`, and then evicts slots until the rest fit.
    fn change(&mut self, key: &str, change: impl FnOnce(&mut Slot)) {
        let old = self.by_key.remove(key).inspect(|slot| self.bytes -= slot.bytes(key));
        let mut slot = old.unwrap_or_default();
        change(&mut slot);
        if slot.snapshot.is_some() || slot.running.is_some() {
            self.bytes += slot.bytes(key);
            self.by_key.insert(key.into(), slot);
        }
        while self.bytes > self.max_bytes
            && let Some((key, slot)) = self.by_key.pop_front()
        {
            self.bytes -= slot.bytes(&key);
        }
    }
}

impl Slot {
    fn bytes(&self, key: &str) -> usize {
        SLOT_OVERHEAD_BYTES + key.len() + self.snapshot.as_ref().map_or(0, |it| it.json.len())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::{sleep, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    impl Tagged for u32 {
        fn etag(&self, _: &[u8]) -> String {
            self.to_string()
        }
    }

    /// Asks with a `max_age` of one second, and with a read that gives `result` after `millis`.
    async fn ask(
        cache: &StockCache,
        key: &str,
        millis: u64,
        result: Result<u32, Error>,
    ) -> Result<u32, Error> {
        let read = sleep(Duration::from_millis(millis)).map(|()| result);
        let snapshot = cache.get_or_read(key, SECOND, read).await?;
        Ok(serde_json::from_slice(&snapshot.json).unwrap())
    }

    #[tokio::test(start_paused = true)]
    async fn callers_share_one_read_whose_age_counts_from_its_beginning() {
        let cache = StockCache::new(1 << 20);
        let answers = join_all((0..20).map(|number| ask(&cache, "k", 900, Ok(number)))).await;
        assert_eq!(answers, vec![Ok(0); 20]);
        assert_eq!(ask(&cache, "k", 0, Ok(1)).await, Ok(0));
        sleep(SECOND / 10).await;
        assert_eq!(ask(&cache, "k", 0, Ok(2)).await, Ok(2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_that_began_too_early_is_not_joined_and_replaces_no_newer_one() {
        let cache = StockCache::new(1 << 20);
        let later = sleep(SECOND).then(|()| ask(&cache, "k", 100, Ok(2)));
        assert_eq!(tokio::join!(ask(&cache, "k", 1_500, Ok(1)), later), (Ok(1), Ok(2)));
        assert_eq!(ask(&cache, "k", 0, Ok(3)).await, Ok(2));
    }

    #[tokio::test(start_paused = true)]
    async fn an_error_reaches_those_who_waited_and_is_not_kept() {
        let cache = StockCache::new(1 << 20);
        let results = [Err(Error::Overloaded), Ok(1)];
        let answers = join_all(results.map(|result| ask(&cache, "k", 10, result))).await;
        assert_eq!(answers, vec![Err(Error::Overloaded); 2]);
        assert_eq!(cache.0.lock().bytes, 0);
        assert_eq!(ask(&cache, "k", 0, Ok(2)).await, Ok(2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_outlives_its_first_caller_but_not_its_last() {
        let cache = StockCache::new(1 << 20);
        let leaves = |key| timeout(SECOND / 10, ask(&cache, key, 500, Ok(1)));
        let (left, stayed) = tokio::join!(biased; leaves("a"), ask(&cache, "a", 0, Ok(2)));
        assert_eq!((left.ok(), stayed), (None, Ok(1)));
        assert!(leaves("b").await.is_err());
        assert_eq!(ask(&cache, "b", 0, Ok(2)).await, Ok(2));
    }

    #[tokio::test(start_paused = true)]
    async fn the_least_recently_used_snapshot_is_evicted() {
        let cache = StockCache::new(3 * (SLOT_OVERHEAD_BYTES + 2));
        for key in ["a", "b", "c", "a", "d"] {
            ask(&cache, key, 0, Ok(1)).await.unwrap();
        }
        let kept = ["a", "b", "c", "d"].map(|key| cache.get(key, SECOND).is_some());
        assert_eq!(kept, [true, false, true, true]);
    }
}
