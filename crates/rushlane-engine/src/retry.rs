//! Adds the timeouts and retries that drivers lack to calls to the store.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

use crate::store::{StoreError, StoreResult};

const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(500);
/// The longest pause after 0, 1, 2 and more failures.
const PAUSE_LIMITS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(10))
    .with_max_delay(MAX_PAUSE)
    .without_max_times();
/// This limits how many calls outside a group can hang while the store is frozen.
const MAX_IN_FLIGHT: usize = 1_024;
/// How long to wait before asking again whether an attempt may be hedged.
const HEDGE_POLL: Duration = Duration::from_millis(50);
/// An outage fails every call, and the log needs only a few of them.
const WARNING_PERIOD: Duration = Duration::from_secs(1);

/// When to start another attempt, and when to give up.
#[derive(Clone, Copy)]
pub(crate) struct RetryPolicy {
    /// Another attempt is started when one has not answered for this long.
    pub hedge_after: Duration,
    total: Duration,
}

impl RetryPolicy {
    /// For calls that a request is waiting for.
    pub const LANE: Self =
        Self { hedge_after: Duration::from_secs(1), total: Duration::from_secs(10) };
    /// For larger reads and writes in the background.
    pub const BULK: Self =
        Self { hedge_after: Duration::from_secs(2), total: Duration::from_secs(30) };
    /// For a call whose attempts go to different shards, of which any one will do.
    pub const PING: Self = Self { hedge_after: Duration::from_millis(250), ..Self::LANE };

    /// For calls that are worth only a short wait.
    pub const fn within(total: Duration) -> Self {
        Self { hedge_after: total, total }
    }
}

pub(crate) struct Retrier {
    rng: Mutex<fastrand::Rng>,
    in_flight: Arc<Semaphore>,
    last_warning: Mutex<Option<Instant>>,
}

impl Retrier {
    pub fn new(rng: fastrand::Rng) -> Self {
        let in_flight = Arc::new(Semaphore::new(MAX_IN_FLIGHT));
        Self { rng: Mutex::new(rng), in_flight, last_warning: Mutex::default() }
    }

    /// Like [`Retrier::run`], for a call that goes straight to the store. Each attempt is a task of
    /// its own and is never cancelled, because driver futures are not cancel-safe.
    pub async fn run_detached<T, F>(
        &self,
        policy: RetryPolicy,
        attempt: impl Fn(u32) -> F,
    ) -> StoreResult<T>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        let detached = |earlier| {
            let (call, permit) =
                (attempt(earlier), Arc::clone(&self.in_flight).try_acquire_owned());
            async move {
                let Ok(permit) = permit else { return Err(StoreError::too_many_calls()) };
                let task = tokio::spawn(async move {
                    let _permit = permit;
                    call.await
                });
                task.await.unwrap_or_else(|panic| Err(StoreError::Unavailable(panic.to_string())))
            }
        };
        self.run(policy, |_| true, detached).await
    }

    /// Runs `attempt`, which is given the number of earlier attempts, until one succeeds.
    ///
    /// If an attempt has no reply, another starts beside it once `may_hedge`, which is given the
    /// attempt's start, agrees. After a failover the new attempt finishes first, and on a store that
    /// is merely slow the old one does.
    pub async fn run<T, F: Future<Output = StoreResult<T>>>(
        &self,
        policy: RetryPolicy,
        may_hedge: impl Fn(Instant) -> bool,
        attempt: impl Fn(u32) -> F,
    ) -> StoreResult<T> {
        let mut next_start = Instant::now();
        let give_up = next_start + policy.total;
        let mut running = FuturesUnordered::new();
        let (mut started, mut unanswered_since) = (0, None);
        let mut cause = Cow::from("it did not answer in time");
        loop {
            let now = Instant::now();
            if now >= give_up {
                return Err(StoreError::Unavailable(cause.into_owned()));
            }
            if now >= next_start && unanswered_since.is_some_and(|since| !may_hedge(since)) {
                next_start = now + HEDGE_POLL;
            } else if now >= next_start {
                if started > 0 {
                    self.warn(&cause);
                }
                running.push(attempt(started));
                (started, unanswered_since) = (started + 1, Some(now));
                next_start = now + policy.hedge_after;
            }
            let finished = tokio::select! {
                biased;
                Some(finished) = running.next() => finished,
                () = sleep_until(next_start.min(give_up)) => continue,
            };
            let Err(StoreError::Unavailable(latest)) = finished else { return finished };
            (cause, unanswered_since) = (latest.into(), None);
            next_start = next_start.min(Instant::now() + self.backoff(started));
        }
    }

    fn warn(&self, cause: &str) {
        let mut last = self.last_warning.lock();
        if last.is_none_or(|last| last.elapsed() >= WARNING_PERIOD) {
            *last = Some(Instant::now());
            tracing::warn!(cause, "a call to the store failed; retrying");
        }
    }

    /// A random pause between [`MIN_PAUSE`] and the limit for this many failures. The jitter of
    /// `backon` never picks less than half of the limit, which would slow recovery from a failover.
    fn backoff(&self, failures: u32) -> Duration {
        let limit = PAUSE_LIMITS.build().nth(failures as usize).unwrap_or(MAX_PAUSE);
        limit.mul_f64(self.rng.lock().f64()).max(MIN_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    fn retrier() -> Retrier {
        Retrier::new(fastrand::Rng::with_seed(1))
    }

    #[tokio::test(start_paused = true)]
    async fn a_hung_attempt_is_overtaken_and_a_slow_one_still_counts() {
        for (first_takes, later_take, winner) in [(60_000, 5, 1), (2_500, 2_500, 0)] {
            let attempt = |earlier| async move {
                let millis = if earlier == 0 { first_takes } else { later_take };
                sleep(Duration::from_millis(millis)).await;
                Ok(earlier)
            };
            assert_eq!(retrier().run_detached(RetryPolicy::LANE, attempt).await.unwrap(), winner);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn failures_back_off_up_to_the_cap_and_end_with_their_cause() {
        let starts = Mutex::new(Vec::new());
        let attempt = |_| {
            starts.lock().push(Instant::now());
            async { Err::<(), _>(StoreError::Unavailable("no primary".to_owned())) }
        };
        let error = retrier().run_detached(RetryPolicy::LANE, attempt).await.unwrap_err();
        assert_eq!(error.to_string(), "no primary");
        let pauses: Vec<_> = starts.lock().windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert!((30..60).contains(&pauses.len()), "{pauses:?}");
        assert!(pauses.iter().all(|&pause| pause <= MAX_PAUSE + Duration::from_millis(1)));
    }
}
