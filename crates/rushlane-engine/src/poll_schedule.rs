//! Decides how far back each poll of the journals' heads looks. The schedule is based on elapsed
//! time and not on a count of polls, so slow polls do not stretch it.

use std::time::Duration;

use rushlane_core::Millis;
use tokio::time::Instant;

use crate::clock::MAX_DRIFT;
use crate::store::Scope;

/// Most polls cost little, because they look only at the books with an entry as recent as this.
const USUAL_LOOKBACK: Duration = Duration::from_millis(1_500);
/// An occasional poll looks back this far, to find an entry that reached the store long after its
/// date.
const WIDE_LOOKBACK: Duration = Duration::from_secs(20);

/// Something that is due immediately, and then once per period.
#[derive(Clone, Copy)]
pub(crate) struct Periodic {
    period: Duration,
    last: Option<Instant>,
}

impl Periodic {
    pub const fn millis(period: u64) -> Self {
        Self { period: Duration::from_millis(period), last: None }
    }

    pub fn take_if_due(&mut self, time: Instant) -> bool {
        let is_due = self.last.is_none_or(|last| time - last >= self.period);
        self.last = if is_due { Some(time) } else { self.last };
        is_due
    }
}

/// How often a poll looks further back, and how often it covers every book.
#[derive(Clone, Copy)]
pub(crate) struct LookbackSchedule {
    pub wide: Periodic,
    pub all_books: Periodic,
}

impl LookbackSchedule {
    /// The poll at `time` covers the books whose newest entry is at most this old. `None` means
    /// every book.
    pub fn at(&mut self, time: Instant) -> Option<Duration> {
        let lookback = if self.wide.take_if_due(time) { WIDE_LOOKBACK } else { USUAL_LOOKBACK };
        (!self.all_books.take_if_due(time)).then_some(lookback)
    }
}

/// The scope of a poll at `now`, given the result of [`LookbackSchedule::at`]. Entries that a jump
/// of the clock has dated in the future are left out, because they would hide their book's real
/// head in every poll.
pub(crate) fn scope(lookback: Option<Duration>, now: Millis) -> Scope {
    lookback.map_or(Scope::Reachable, |lookback| {
        Scope::Active(now.minus(lookback)..=now.plus(MAX_DRIFT))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_of_wider_polls_does_not_depend_on_the_polling_rate() {
        for pause in [20, 250] {
            let mut lookback = LookbackSchedule {
                wide: Periodic::millis(1_000),
                all_books: Periodic::millis(30_000),
            };
            let start = Instant::now();
            let times = (0..60_000).step_by(pause).map(|it| start + Duration::from_millis(it));
            let polls: Vec<_> = times.map(|time| lookback.at(time)).collect();
            let polls_with = |lookback| polls.iter().filter(|poll| **poll == lookback).count();
            assert_eq!(
                (polls[0], polls_with(None), polls_with(Some(WIDE_LOOKBACK))),
                (None, 2, 58)
            );
        }
    }
}
