//! What a polling loop does only now and then. Periods count in time, so slow polls do not stretch
//! them.

use std::time::Duration;

use rushlane_core::Millis;
use tokio::time::Instant;

use crate::clock::MAX_DRIFT;
use crate::store::Scope;

/// Most polls cost little, because they look only at the books with an entry as recent as this.
const USUAL_REACH: Duration = Duration::from_millis(1_500);
/// A wider look finds an entry that landed late.
const WIDE_REACH: Duration = Duration::from_secs(20);

/// Due at once, and then after each period.
#[derive(Clone, Copy)]
pub(crate) struct Every {
    period: Duration,
    last: Option<Instant>,
}

impl Every {
    pub const fn millis(period: u64) -> Self {
        Self { period: Duration::from_millis(period), last: None }
    }

    pub fn take_if_due(&mut self, time: Instant) -> bool {
        let is_due = self.last.is_none_or(|last| time - last >= self.period);
        self.last = if is_due { Some(time) } else { self.last };
        is_due
    }
}

/// How often a poll of the journals' heads looks further back, and how often at every book.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub wide: Every,
    pub whole: Every,
}

impl Reach {
    /// How old a book's newest entry may be in the poll at `time`. `None` is for every book.
    pub fn at(&mut self, time: Instant) -> Option<Duration> {
        let reach = if self.wide.take_if_due(time) { WIDE_REACH } else { USUAL_REACH };
        (!self.whole.take_if_due(time)).then_some(reach)
    }
}

/// The books of a poll at `now`, given its result of [`Reach::at`]. Entries that a clock's jump has
/// dated in the future are left out, or they would hide their book's real head in every poll.
pub(crate) fn scope(reach: Option<Duration>, now: Millis) -> Scope {
    reach.map_or(Scope::Reachable, |reach| Scope::Active(now.minus(reach)..=now.plus(MAX_DRIFT)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minute_has_the_same_wider_looks_at_any_pace() {
        for pause in [20, 250] {
            let mut reach = Reach { wide: Every::millis(1_000), whole: Every::millis(30_000) };
            let start = Instant::now();
            let times = (0..60_000).step_by(pause).map(|it| start + Duration::from_millis(it));
            let polls: Vec<_> = times.map(|time| reach.at(time)).collect();
            let reaching = |reach| polls.iter().filter(|poll| **poll == reach).count();
            assert_eq!((polls[0], reaching(None), reaching(Some(WIDE_REACH))), (None, 2, 58));
        }
    }
}
