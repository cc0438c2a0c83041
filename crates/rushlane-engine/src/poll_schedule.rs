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

const PAUSE_PER_BOOK: Duration = Duration::from_millis(2);
/// This is well below [`USUAL_LOOKBACK`], so that no entry falls between two polls.
const MAX_PAUSE: Duration = Duration::from_millis(800);
const MANY_BOOKS: usize = 16;
/// The recent entries of a busy book cost about as much to read as the heads of this many books.
const BOOKS_PER_ACTIVE_BOOK: usize = 8;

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
    wide: Periodic,
    all_books: Periodic,
    /// The number of books that the last poll of recent entries found.
    active_count: usize,
    /// The number of books that the last poll of every book found.
    total_count: usize,
}

impl LookbackSchedule {
    pub const fn new(wide: Periodic, all_books: Periodic) -> Self {
        Self { wide, all_books, active_count: 0, total_count: 0 }
    }

    /// Notes how many books a poll has found.
    pub fn note_books(&mut self, scope: &Scope, count: usize) {
        match scope {
            Scope::Active(_) => self.active_count = count,
            Scope::All | Scope::Reachable => self.total_count = count,
        }
    }

    /// The pause before the next poll. It grows with the number of active books, as a poll's cost
    /// does.
    pub fn pause(&self, least: Duration) -> Duration {
        (PAUSE_PER_BOOK * self.active_count as u32).min(MAX_PAUSE).max(least)
    }

    /// The poll at `time` covers the books whose newest entry is at most this old. `None` means
    /// every book.
    pub fn at(&mut self, time: Instant) -> Option<Duration> {
        let is_wide = self.wide.take_if_due(time);
        // A wide poll reads every recent entry, and a poll of every book only each book's newest.
        let is_all_cheaper = self.active_count >= MANY_BOOKS
            && self.total_count <= self.active_count * BOOKS_PER_ACTIVE_BOOK;
        let is_all = self.all_books.take_if_due(time) || is_wide && is_all_cheaper;
        (!is_all).then_some(if is_wide { WIDE_LOOKBACK } else { USUAL_LOOKBACK })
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
            let mut lookback =
                LookbackSchedule::new(Periodic::millis(1_000), Periodic::millis(30_000));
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
