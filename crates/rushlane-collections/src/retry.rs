//! The crate's backoff, built on `backon`, and the retrying of transient errors.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use mongodb::error::Error as DriverError;
use tokio::time::{Instant, sleep};

use rushlane_mongo::errors::{describe, is_transient};

/// An outage is logged only once it has lasted this long. Most elections end sooner.
const LOGGED_AFTER: Duration = Duration::from_secs(2);

/// Exponential backoff with jitter. The default is 5 retries, from 50 ms up to 2 s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backoff {
    retries: usize,
    base: Duration,
    cap: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self::new(5, Duration::from_millis(50), Duration::from_secs(2))
    }
}

impl Backoff {
    /// Retries without a limit, for work that is bounded by a deadline instead.
    pub(crate) const PERSISTENT: Self =
        Self::new(usize::MAX, Duration::from_millis(10), Duration::from_millis(250));

    /// Up to `retries` retries. The longest pause starts at `base` and doubles up to `cap`, and
    /// each real pause is a random time between half of it and all of it.
    pub const fn new(retries: usize, base: Duration, cap: Duration) -> Self {
        Self { retries, base, cap }
    }

    pub(crate) fn delays(self) -> ExponentialBackoff {
        // The jitter of `backon` adds up to 100% to each delay, so both bounds are halved.
        let halves = ExponentialBuilder::new().with_min_delay(self.base.min(self.cap) / 2);
        halves.with_max_delay(self.cap / 2).with_max_times(self.retries).with_jitter().build()
    }
}

/// A series of failed attempts at one piece of work.
#[derive(Default)]
pub(crate) struct Outage {
    since: Option<Instant>,
    is_logged: bool,
}

impl Outage {
    /// Notes one more failure, logs a long series once, and returns how long it has lasted.
    pub fn record_failure(&mut self, error: &DriverError) -> Duration {
        let lasted = self.since.get_or_insert_with(Instant::now).elapsed();
        if lasted >= LOGGED_AFTER && !std::mem::replace(&mut self.is_logged, true) {
            tracing::warn!(cause = describe(error), "waiting for MongoDB");
        }
        lasted
    }
}

/// Retries transient errors for a limited time, counted from the first failure.
pub(crate) struct Retries {
    delays: ExponentialBackoff,
    outage: Outage,
    limit: Duration,
}

impl Retries {
    pub fn with_limit(limit: Duration) -> Self {
        Self { delays: Backoff::PERSISTENT.delays(), outage: Outage::default(), limit }
    }

    /// Sleeps before the next attempt, or returns the error if it must not be retried.
    pub async fn wait_after(&mut self, error: DriverError) -> Result<(), DriverError> {
        match self.delays.next() {
            Some(pause)
                if is_transient(&error) && self.outage.record_failure(&error) < self.limit =>
            {
                sleep(pause).await;
                Ok(())
            }
            _ => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_cap_and_are_jittered() {
        let (base, cap) = (Duration::from_millis(50), Duration::from_millis(300));
        let delays = || Vec::from_iter(Backoff::new(5, base, cap).delays());
        for (pause, longest) in delays().iter().zip([50, 100, 200, 300, 300]) {
            assert!((longest / 2 - 1..=longest).contains(&pause.as_millis()), "{pause:?}");
        }
        assert!(delays().len() == 5 && delays() != delays());
    }
}
