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

pub(crate) struct CheckpointLoad {
    lag: Arc<Budget>,
    last_append: Mutex<Instant>,
    /// One permit per record that is being saved. Without this limit, a thousand books would queue
    /// more writes than the store can finish before they time out.
    records: Arc<Semaphore>,
    round_records: usize,
    max_lanes: usize,
}

impl CheckpointLoad {
    pub fn new(lag: Arc<Budget>, config: &Config) -> Self {
        Self {
            lag,
            last_append: Mutex::new(Instant::now()),
            records: Arc::new(Semaphore::new(config.round_records + SPARE_RECORDS)),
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
        // A lane with unsaved entries cannot close to make room for another book.
        let are_lanes_scarce = self.lag.meters_in_use() > self.max_lanes / 2;
        if !is_busy || are_lanes_scarce {
            return since + DELAY;
        }
        let quiet = QUIET_PERIOD.max(QUIET_PERIOD_PER_BOOK * self.lag.meters_in_use() as u32);
        (*self.last_append.lock() + quiet).min(since + BUSY_DELAY)
    }

    /// Waits until a book with this many unsaved records may run a round.
    pub async fn admit(&self, records: usize) -> OwnedSemaphorePermit {
        let weight = records.min(self.round_records) + ROUND_OVERHEAD;
        let permit = Arc::clone(&self.records).acquire_many_owned(weight as u32).await;
        permit.expect("the semaphore is never closed")
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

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
