//! When and how soon to try again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use mongodb::error::{Error, ErrorKind, WriteFailure};

use crate::replies::is_passing_code;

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
    /// For work that only a deadline should end.
    pub(super) const PERSISTENT: Self =
        Self::new(usize::MAX, Duration::from_millis(10), Duration::from_millis(250));

    /// Up to `retries` retries. The longest pause starts at `base` and doubles up to `cap`, and
    /// each real pause is a random time between half of it and all of it.
    pub const fn new(retries: usize, base: Duration, cap: Duration) -> Self {
        Self { retries, base, cap }
    }

    pub(super) fn pauses(self) -> impl Iterator<Item = Duration> + Send {
        // The jitter adds up to as much again.
        let halves = ExponentialBuilder::new().with_min_delay(self.base.min(self.cap) / 2);
        halves.with_max_delay(self.cap / 2).with_max_times(self.retries).with_jitter().build()
    }
}

/// Whether the same call may succeed later. A write may have taken effect all the same.
pub(super) fn is_passing(error: &Error) -> bool {
    match &*error.kind {
        ErrorKind::Io(_) | ErrorKind::ServerSelection { .. } => true,
        ErrorKind::ConnectionPoolCleared { .. } => true,
        ErrorKind::Command(failure) => is_passing_code(failure.code),
        _ => false,
    }
}

/// Whether a write that ended with this error may have taken effect.
pub(super) fn leaves_doubt(error: &Error) -> bool {
    is_passing(error)
        || matches!(&*error.kind, ErrorKind::Write(WriteFailure::WriteConcernError(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_cap_and_are_jittered() {
        let (base, cap) = (Duration::from_millis(50), Duration::from_millis(300));
        let pauses = || Vec::from_iter(Backoff::new(5, base, cap).pauses());
        for (pause, longest) in pauses().iter().zip([50, 100, 200, 300, 300]) {
            assert!((longest / 2 - 1..=longest).contains(&pause.as_millis()), "{pause:?}");
        }
        assert!(pauses().len() == 5 && pauses() != pauses());
    }
}
