//! What the lanes of one instance share, and how they start and stop.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rushlane_core::Book;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::budget::Budget;
use crate::clock::{Clock, Reading};
use crate::retry::{Patience, Retrier};
use crate::store::{BookId, StoreResult};
use crate::{Config, Error, Lanes, Metrics, Store};

const CLOCK_ADJUSTMENT_PERIOD: Duration = Duration::from_secs(10);
/// Lists read the store outside any lane. This keeps them from taking the lanes' connections.
const CONCURRENT_LISTS: usize = 4;

/// One instance. Dropping it lets its lanes finish in the background.
pub struct Engine(Arc<Shared>);

pub(crate) struct Shared {
    store: Arc<dyn Store>,
    retrier: Retrier,
    rng: Mutex<fastrand::Rng>,
    tasks: TaskTracker,
    /// Lanes run where the instance was opened, whoever calls them.
    runtime: Handle,
    halted: CancellationToken,
    pub config: Config,
    pub clock: Clock,
    pub lag: Arc<Budget>,
    pub cache: Arc<Budget>,
    pub lists: Semaphore,
    pub metrics: Arc<Mutex<Metrics>>,
    /// Cancelled once new requests are refused.
    pub closing: CancellationToken,
}

impl Engine {
    /// Starts an instance. `seed` is its only source of randomness and must differ between
    /// instances, because it makes the tokens that tell their entries apart.
    pub async fn start(store: Arc<dyn Store>, config: Config, seed: u64) -> Result<Self, Error> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let retrier = Retrier::new(rng.fork());
        let read_clock = |_| {
            let store = Arc::clone(&store);
            async move { Reading::take(&*store).await }
        };
        let clock = Clock::new(retrier.run(Patience::LANE, read_clock).await?);
        let shared = Arc::new(Shared {
            store,
            retrier,
            rng: Mutex::new(rng),
            tasks: TaskTracker::new(),
            runtime: Handle::current(),
            halted: CancellationToken::new(),
            clock,
            lag: Budget::new(config.lag_bytes),
            cache: Budget::new(config.cache_bytes),
            lists: Semaphore::new(CONCURRENT_LISTS),
            metrics: Arc::default(),
            closing: CancellationToken::new(),
            config,
        });
        shared.spawn_until_closing(follow_clock(Arc::clone(&shared)));
        Ok(Self(shared))
    }

    /// Starts serving books of kind `B`. Call it once per kind.
    pub fn serve<B: Book>(&self) -> Lanes<B> {
        Lanes::start(Arc::clone(&self.0))
    }

    /// Checks that the store could confirm an answer now.
    pub async fn ping(&self) -> Result<(), Error> {
        self.0.check_open()?;
        let links =
            |store: Arc<dyn Store>| async move { store.links(&BookId::from(""), 1, 1).await };
        self.0.list(links).await.map(drop)
    }

    /// The instance's counters. [`Lanes::gauge`] adds each family's levels.
    pub fn metrics(&self) -> Metrics {
        let counted = self.0.metrics.lock().clone();
        let (pool_wait_seconds, checkpoint_lag_share) =
            (self.0.store.pool_waits(), self.0.lag.share_used());
        Metrics { pool_wait_seconds, checkpoint_lag_share, ..counted }
    }

    /// Refuses new requests, answers the waiting ones, and checkpoints for at most `grace`.
    /// Whatever is left stays in the journal for the next instance.
    pub async fn close(&self, grace: Duration) {
        self.0.closing.cancel();
        self.0.tasks.close();
        if timeout(self.0.config.max_wait.max(grace), self.0.tasks.wait()).await.is_err() {
            self.0.halted.cancel();
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.0.closing.cancel();
    }
}

impl Shared {
    /// Calls the store, retrying as `patience` allows.
    pub async fn call<T, F>(
        &self,
        patience: Patience,
        attempt: impl Fn(Arc<dyn Store>, u32) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        let attempt = |earlier| {
            if earlier > 0 {
                self.metrics.lock().store_retries += 1;
            }
            attempt(Arc::clone(&self.store), earlier)
        };
        Ok(self.retrier.run(patience, attempt).await?)
    }

    /// Reads the store for a caller, outside any lane and within the deadline.
    pub async fn list<T, F>(&self, read: impl Fn(Arc<dyn Store>) -> F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        self.within_deadline(async {
            let _permit = self.lists.acquire().await;
            self.call(Patience::LANE, |store, _| read(store)).await
        })
        .await
    }

    /// Abandons `read`, which must change nothing, at the deadline.
    pub async fn within_deadline<T>(
        &self,
        read: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        timeout(self.config.max_wait, read).await.unwrap_or_else(|_| Err(Error::store_is_slow()))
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

    /// A random part of `span`, from a half to the whole.
    pub fn jitter(&self, span: Duration) -> Duration {
        span.mul_f64(0.5 + self.rng.lock().f64() / 2.0)
    }

    /// Runs a task that [`Engine::close`] waits for.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(until(self.halted.clone(), task), &self.runtime);
    }

    pub fn spawn_until_closing(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(until(self.closing.clone(), task), &self.runtime);
    }
}

async fn until(stop: CancellationToken, task: impl Future<Output = ()>) {
    tokio::select! {
        biased;
        () = stop.cancelled() => {}
        () = task => {}
    }
}

async fn follow_clock(shared: Arc<Shared>) {
    loop {
        sleep(CLOCK_ADJUSTMENT_PERIOD).await;
        let read = |store: Arc<dyn Store>, _| async move { Reading::take(&*store).await };
        if let Ok(reading) = shared.call(Patience::LANE, read).await {
            shared.clock.adjust(reading);
        }
    }
}
