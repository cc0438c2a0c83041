//! Schedules the checkpoints of all books by the load on the whole instance.
//!
//! While the instance is busy, entries wait. A hold and its confirmation, or a hundred changes of
//! one item, then become one write, and the checkpoint does not compete with the lanes for the store.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::Config;
use crate::budget::Budget;

/// An entry waits this long for its checkpoint, so that one round covers many entries.
const DELAY: Duration = Duration::from_millis(200);
/// While the instance is busy, an entry waits up to this long.
const BUSY_DELAY: Duration = Duration::from_secs(10);
/// The instance is busy from this many bytes of unsaved entries on, or this many books with any.
const BUSY_BYTES: usize = 512 << 10;
const BUSY_BOOKS: usize = 16;
/// It stops being busy when no lane has appended for this long.
const QUIET_PERIOD: Duration = Duration::from_millis(100);
/// Each waiting lane wakes once per quiet period, so the period grows with their number.
const QUIET_PERIOD_PER_BOOK: Duration = Duration::from_micros(500);
/// The records that other books may save beside one book's largest round.
const SPARE_RECORDS: usize = 4_096;
/// A round's lease, checks and watermark cost about as much as this many records.
const ROUND_OVERHEAD: usize = 16;
/// The throttle changes at most this often.
const THROTTLE_PERIOD: Duration = Duration::from_millis(500);
/// The strongest throttle leaves about one call's worth of records in flight.
const MAX_THROTTLE: usize = 8;

pub(crate) struct CheckpointLoad {
    lag: Arc<Budget>,
    last_append: Mutex<Instant>,
    /// One permit per record that is being saved. Without this limit, a thousand books would queue
    /// more writes than the store can finish before they time out.
    records: Arc<Semaphore>,
    /// Rounds wait for this lock in turn, so that only one of them has chosen its size in advance.
    throttle: tokio::sync::Mutex<Throttle>,
    round_records: usize,
    max_lanes: usize,
}

/// Several writers can take all of the store's cores, and then delay the lanes' appends. The
/// checkpoint therefore runs only as fast as it must for the lag to fall.
struct Throttle {
    /// The limits on a round and on all records in flight are divided by this.
    divisor: usize,
    changed: Instant,
    lag_then: usize,
}

/// The permission to run one round.
pub(crate) struct RoundPermit {
    pub max_records: usize,
    _records: OwnedSemaphorePermit,
}

impl CheckpointLoad {
    pub fn new(lag: Arc<Budget>, config: &Config) -> Self {
        Self {
            lag,
            last_append: Mutex::new(Instant::now()),
            records: Arc::new(Semaphore::new(config.round_records + SPARE_RECORDS)),
            throttle: Throttle { divisor: 1, changed: Instant::now(), lag_then: 0 }.into(),
            round_records: config.round_records,
            max_lanes: config.max_lanes,
        }
    }

    pub fn note_append(&self) {
        *self.last_append.lock() = Instant::now();
    }

    pub fn has_many_books(&self) -> bool {
        self.lag.meters_in_use() >= BUSY_BOOKS
    }

    /// When to checkpoint a book whose oldest unsaved entry has waited `since` then.
    pub fn due(&self, since: Instant) -> Instant {
        let is_busy = self.lag.used() >= BUSY_BYTES || self.has_many_books();
        if !is_busy || self.are_lanes_scarce() {
            return since + DELAY;
        }
        self.quiet_from().min(since + BUSY_DELAY)
    }

    /// When the instance will count as quiet, unless a lane appends before.
    fn quiet_from(&self) -> Instant {
        let period = QUIET_PERIOD.max(QUIET_PERIOD_PER_BOOK * self.lag.meters_in_use() as u32);
        *self.last_append.lock() + period
    }

    /// A lane with unsaved entries cannot close to make room for another book.
    fn are_lanes_scarce(&self) -> bool {
        self.lag.meters_in_use() > self.max_lanes / 2
    }

    /// Waits until a book may run a round. `records` counts its unsaved records, which go on growing
    /// during the wait.
    pub async fn admit(&self, records: impl Fn() -> usize) -> RoundPermit {
        let mut throttle = self.throttle.lock().await;
        let divisor = self.review(&mut throttle);
        let max_records = self.round_records.div_ceil(divisor);
        let weight = (records().min(max_records) + ROUND_OVERHEAD) * divisor;
        let permit = Arc::clone(&self.records).acquire_many_owned(weight as u32).await;
        RoundPermit { max_records, _records: permit.expect("the semaphore is never closed") }
    }

    /// Doubles or halves the checkpoint's pace if it is time, and returns the divisor.
    fn review(&self, throttle: &mut Throttle) -> usize {
        let (now, lag) = (Instant::now(), self.lag.used());
        let do_requests_wait = self.lag.share_used() >= 1.0 || self.are_lanes_scarce();
        let divisor = if do_requests_wait || self.quiet_from() <= now {
            1
        } else if now < throttle.changed + THROTTLE_PERIOD {
            return throttle.divisor;
        } else if lag < throttle.lag_then {
            (throttle.divisor * 2).min(MAX_THROTTLE)
        } else {
            throttle.divisor.div_ceil(2)
        };
        *throttle = Throttle { divisor, changed: now, lag_then: lag };
        divisor
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn rounds_shrink_while_the_lag_falls_under_load_and_are_full_when_it_is_at_its_limit() {
        let lag = Budget::new(100);
        let (load, mut meter) =
            (CheckpointLoad::new(Arc::clone(&lag), &Config::default()), lag.meter());
        let mut sizes = Vec::new();
        for used in [90, 80, 70, 60, 50, 55, 100, 90] {
            advance(THROTTLE_PERIOD).await;
            meter.set(used);
            load.note_append();
            sizes.push(load.admit(|| 1).await.max_records);
        }
        assert_eq!(sizes, [8_000, 4_000, 2_000, 1_000, 1_000, 2_000, 8_000, 4_000]);
        advance(QUIET_PERIOD).await;
        assert_eq!(load.admit(|| 1).await.max_records, 8_000);
    }

    #[tokio::test(start_paused = true)]
    async fn a_quiet_book_waits_while_other_books_keep_the_instance_busy() {
        let lag = Budget::new(usize::MAX);
        let (load, since) =
            (CheckpointLoad::new(Arc::clone(&lag), &Config::default()), Instant::now());
        let mut meters = Vec::from_iter((0..BUSY_BOOKS).map(|_| lag.meter()));
        meters[0].add(1);
        assert_eq!(load.due(since), since + DELAY);

        meters.iter_mut().for_each(|meter| meter.add(1));
        advance(Duration::from_secs(3)).await;
        load.note_append();
        assert_eq!(load.due(since), Instant::now() + QUIET_PERIOD);
        advance(BUSY_DELAY).await;
        load.note_append();
        assert_eq!(load.due(since), since + BUSY_DELAY);

        let few_lanes = Config { max_lanes: BUSY_BOOKS, ..Config::default() };
        assert_eq!(CheckpointLoad::new(Arc::clone(&lag), &few_lanes).due(since), since + DELAY);

        meters[1].remove(1);
        assert_eq!(load.due(since), since + DELAY);
        meters[0].add(BUSY_BYTES);
        assert_eq!(load.due(since), since + BUSY_DELAY);
    }
}
