//! What all lanes and background tasks of one instance share: the store, the clock, randomness,
//! memory budgets and metrics.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::budget::Budget;
use crate::checkpoint_load::CheckpointLoad;
use crate::clock::{Clock, Reading};
use crate::faults::Faults;
use crate::group::{Group, Groups};
use crate::queue_limit::QueueLimit;
use crate::read_limit::{ListId, ReadLimit};
use crate::retry::{Retrier, RetryPolicy};
use crate::store::{BookId, Entry, EntryRange, StoreResult};
use crate::{Config, Error, Metrics, Store};

const PAUSE_AFTER_FAILED_WRITE: Duration = Duration::from_secs(1);
const CONCURRENT_LIST_READS: usize = 6;
/// These reads share their calls, so more of them take no more connections.
const CONCURRENT_JOURNAL_READS: usize = 32;
const CONCURRENT_PINGS: usize = 2;
/// After a restart, every busy book wants to scan its keys at once.
const CONCURRENT_FILTER_FILLS: usize = 2;
/// With full shares, the books that have just been checkpointed would use all the memory that the
/// checkpoint frees in an overload. Every other book would then be refused until its own turn came.
const LAG_SHARE_DIVISOR: usize = 4;

pub(crate) struct Shared {
    pub store: Arc<dyn Store>,
    pub groups: Groups,
    retrier: Retrier,
    rng: Mutex<fastrand::Rng>,
    pub tasks: TaskTracker,
    /// Lanes run on the runtime on which the instance was started, whichever runtime calls them.
    runtime: Handle,
    /// This is cancelled when closing takes too long, and ends the tasks that are still running.
    pub halted: CancellationToken,
    pub config: Config,
    pub clock: Clock,
    pub lag: Arc<Budget>,
    pub checkpoints: CheckpointLoad,
    pub queue_limit: Arc<QueueLimit>,
    pub cache: Arc<Budget>,
    pub filters: Arc<Budget>,
    pub filter_fills: Semaphore,
    list_reads: ReadLimit,
    journal_reads: ReadLimit,
    pub pings: Semaphore,
    /// The name of the book that the last ping asked about.
    pub ping_target: AtomicU32,
    pub faults: Faults,
    /// The books that this instance has stopped, each with the cause. A book is listed until its
    /// alarm has been saved in the store.
    pub unsaved_stops: Mutex<BTreeMap<BookId, String>>,
    pub metrics: Arc<Mutex<Metrics>>,
    /// This is cancelled when the instance starts to close and refuses new requests.
    pub closing: CancellationToken,
}

impl Shared {
    /// Fails if the store's clock cannot be read.
    pub async fn new(store: Arc<dyn Store>, config: Config, seed: u64) -> Result<Self, Error> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let retrier = Retrier::new(rng.fork());
        let host_clock = config.host_clock;
        let read_clock = |_| {
            let store = Arc::clone(&store);
            async move { Reading::take(&*store, host_clock).await }
        };
        let clock = Clock::new(retrier.run_detached(RetryPolicy::LANE, read_clock).await?);
        let lag = Budget::with_share_divisor(config.lag_bytes, LAG_SHARE_DIVISOR);
        Ok(Self {
            groups: Groups::new(Arc::clone(&store)),
            store,
            retrier,
            rng: Mutex::new(rng),
            tasks: TaskTracker::new(),
            runtime: Handle::current(),
            halted: CancellationToken::new(),
            clock,
            checkpoints: CheckpointLoad::new(Arc::clone(&lag), &config),
            lag,
            queue_limit: Arc::new(QueueLimit::new(&config)),
            cache: Budget::new(config.cache_bytes),
            filters: Budget::new(config.filter_bytes),
            filter_fills: Semaphore::new(CONCURRENT_FILTER_FILLS),
            list_reads: ReadLimit::new(CONCURRENT_LIST_READS),
            journal_reads: ReadLimit::new(CONCURRENT_JOURNAL_READS),
            pings: Semaphore::new(CONCURRENT_PINGS),
            ping_target: AtomicU32::new(0),
            faults: Faults::default(),
            unsaved_stops: Mutex::default(),
            metrics: Arc::default(),
            closing: CancellationToken::new(),
            config,
        })
    }

    /// Makes a call that no other book shares, retrying as `policy` allows.
    pub async fn call<T, F>(
        &self,
        policy: RetryPolicy,
        attempt: impl Fn(Arc<dyn Store>, u32) -> F,
    ) -> StoreResult<T>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        let attempt = |earlier| {
            self.count_attempt(earlier);
            attempt(Arc::clone(&self.store), earlier)
        };
        self.retrier.run_detached(policy, attempt).await
    }

    /// Sends a request in `group`, retrying as `policy` allows.
    pub async fn call_in_group<Q: Clone + Send + Sync + 'static, R: Send + 'static>(
        &self,
        policy: RetryPolicy,
        group: &Group<Q, R>,
        book: &BookId,
        request: Q,
    ) -> StoreResult<R> {
        let attempt = |_| group.call(book, request.clone());
        self.retry_in_group(policy, (group, group.weight(&request)), attempt).await
    }

    /// Like [`Shared::call_in_group`], for an attempt of several calls. The main one sends a
    /// request of `weight` in `group`.
    pub async fn retry_in_group<Q, R, T, F>(
        &self,
        policy: RetryPolicy,
        (group, weight): (&Group<Q, R>, usize),
        attempt: impl Fn(u32) -> F,
    ) -> StoreResult<T>
    where
        Q: Clone + Send + Sync + 'static,
        R: Send + 'static,
        F: Future<Output = StoreResult<T>>,
    {
        let may_hedge = |sent| group.may_hedge(weight, sent, policy.hedge_after);
        let attempt = |earlier| {
            self.count_attempt(earlier);
            attempt(earlier)
        };
        self.retrier.run(policy, may_hedge, attempt).await
    }

    fn count_attempt(&self, earlier_attempts: u32) {
        if earlier_attempts > 0 {
            self.metrics.lock().store_retries += 1;
        }
    }

    /// Reads the store for a caller, outside any lane and within the deadline.
    pub async fn list<T, F>(
        &self,
        list: ListId,
        read: impl Fn(Arc<dyn Store>) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        let read = self.call(RetryPolicy::LANE, |store, _| read(store));
        self.limit_read(&self.list_reads, list, read).await
    }

    /// Like [`Shared::list`], for a reader of events.
    pub async fn read_journal(
        &self,
        book: &BookId,
        range: EntryRange,
    ) -> Result<Vec<Entry>, Error> {
        let read =
            self.call_in_group(RetryPolicy::LANE, &self.groups.entries_for_events, book, range);
        self.limit_read(&self.journal_reads, (book.clone(), "journal"), read).await
    }

    fn limit_read<T>(
        &self,
        limit: &ReadLimit,
        list: ListId,
        read: impl Future<Output = StoreResult<T>>,
    ) -> impl Future<Output = Result<T, Error>> {
        // A read that has waited longer would have no time left to succeed.
        let max_wait = self.config.max_wait * 3 / 4;
        self.within_deadline(limit.run(list, max_wait, read.err_into()))
    }

    /// Repeats `write` until it succeeds or the instance closes.
    pub async fn retry_until_closing<F: Future<Output = Result<(), Error>>>(
        &self,
        write: impl Fn() -> F,
    ) {
        while write().await.is_err() && !self.closing.is_cancelled() {
            sleep(PAUSE_AFTER_FAILED_WRITE).await;
        }
    }

    /// Abandons `read` at the request deadline. It must not change anything.
    ///
    /// An `async fn` would have room for `read` twice. Such wrappers nest, and their futures would
    /// grow until they overflow the stack of a debug build.
    pub fn within_deadline<T>(
        &self,
        read: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        let read = timeout(self.config.max_wait, Box::pin(read));
        read.map(|result| result.unwrap_or_else(|_| Err(Error::store_is_slow())))
    }

    pub fn check_open(&self) -> Result<(), Error> {
        if self.closing.is_cancelled() {
            return Err(Error::StoreUnavailable("this instance is shutting down".to_owned()));
        }
        Ok(())
    }

    /// A positive random number.
    pub fn token(&self) -> i64 {
        self.rng.lock().i64(1..)
    }

    /// Runs a task that [`Engine::close`] waits for.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        // Without the box, the future of `run_until` has room for several copies of the task.
        self.tasks.spawn_on(run_until(self.halted.clone(), Box::pin(task)), &self.runtime);
    }

    pub fn spawn_until_closing(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(run_until(self.closing.clone(), task), &self.runtime);
    }
}

async fn run_until(stop: CancellationToken, task: impl Future<Output = ()>) {
    tokio::select! {
        biased;
        () = stop.cancelled() => {}
        () = task => {}
    }
}
