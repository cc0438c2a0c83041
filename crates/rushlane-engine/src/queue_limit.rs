//! Limits the claims and transfers that wait in the whole instance.
//!
//! Without this limit, an overload fills the queues with more than can be served before its
//! deadline. Each of those requests is parsed, kept for a second or two, and then refused or written
//! too late. The limit follows the rate at which requests are decided, so that the excess is refused
//! on arrival.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::budget::{Budget, Meter};
use crate::{Config, Error};

/// The limit is reviewed this many times per `max_wait`.
const PERIODS_PER_MAX_WAIT: u32 = 4;
/// The limit grows by this factor in each period in which most answers are on time.
const GROWTH: f64 = 1.25;

pub(crate) struct QueueLimit {
    /// The weight of the claims and transfers that are queued or in a batch.
    waiting: Arc<Budget>,
    /// One full batch may always wait, so that a slow store is still used fully.
    min: usize,
    max: usize,
    max_wait: Duration,
    period: Mutex<Period>,
}

struct Period {
    start: Instant,
    limit: usize,
    answers: Answers,
}

/// The weights of some answers to claims and transfers.
#[derive(Default)]
pub(crate) struct Answers {
    /// Those that won, or were refused by the rules.
    decided: usize,
    /// Those of them that took at most half of `max_wait`.
    on_time: usize,
    /// Those that took longer, or waited that long in vain.
    late: usize,
}

impl Answers {
    /// Failures of the store do not count, because one shard that is down says nothing about the load.
    pub fn add(&mut self, weight: usize, error: Option<&Error>, is_late: bool) {
        let is_decided = matches!(error, None | Some(Error::Rejected(_)));
        if is_decided {
            self.decided += weight;
        }
        if is_late && (is_decided || error == Some(&Error::Overloaded)) {
            self.late += weight;
        } else if is_decided {
            self.on_time += weight;
        }
    }
}

impl QueueLimit {
    pub fn new(config: &Config) -> Self {
        let max = config.queue_weight;
        let period = Period { start: Instant::now(), limit: max, answers: Answers::default() };
        Self {
            waiting: Budget::new(max),
            min: config.batch_weight.min(max),
            max,
            max_wait: config.max_wait,
            period: Mutex::new(period),
        }
    }

    pub fn meter(&self) -> Meter {
        self.waiting.meter()
    }

    /// Whether `count` more requests may wait in a book in which `own` wait already. A book may
    /// always use an equal share of the limit, so that a busy book cannot keep out quiet ones.
    pub fn has_room(&self, own: usize, count: usize) -> bool {
        let used = self.waiting.used();
        if used < self.min {
            return true;
        }
        let limit = self.review(&mut self.period.lock());
        used < limit || own + count <= limit / (self.waiting.meters_in_use() + 1)
    }

    pub fn note(&self, new: &Answers) {
        if new.decided + new.late > 0 {
            let mut period = self.period.lock();
            self.review(&mut period);
            period.answers.decided += new.decided;
            period.answers.on_time += new.on_time;
            period.answers.late += new.late;
        }
    }

    /// Starts a new period if it is time, and returns the limit. After a period in which most answers
    /// were late, only as much may wait as is decided in one period.
    fn review(&self, period: &mut Period) -> usize {
        let periods = period.start.elapsed().div_duration_f64(self.max_wait / PERIODS_PER_MAX_WAIT);
        if periods >= 1.0 {
            let Answers { decided, on_time, late } = std::mem::take(&mut period.answers);
            let limit = if late > on_time {
                decided as f64 / periods
            } else {
                period.limit as f64 * GROWTH
            };
            // No answers came in the later periods, so none of them were late.
            let limit = limit.max(self.min as f64) * GROWTH.powf(periods.floor() - 1.0);
            (period.start, period.limit) = (Instant::now(), (limit.ceil() as usize).min(self.max));
        }
        period.limit
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const PERIOD: Duration = Duration::from_millis(500);

    fn note(limit: &QueueLimit, weight: usize, error: Option<&Error>, is_late: bool) {
        let mut answers = Answers::default();
        answers.add(weight, error, is_late);
        limit.note(&answers);
    }

    #[tokio::test(start_paused = true)]
    async fn late_answers_lower_the_limit_to_the_work_of_one_period_until_the_load_falls() {
        let limit = QueueLimit::new(&Config::default());
        let mut busy = limit.meter();
        busy.add(50_000);
        assert!(limit.has_room(busy.used(), 1));

        note(&limit, 6_000, None, true);
        advance(PERIOD).await;
        for (waiting, has_room) in [(5_999, true), (6_000, false), (50_000, false)] {
            busy.set(waiting);
            assert_eq!(limit.has_room(waiting, 1), has_room, "{waiting}");
        }
        // A quiet book still gets its share.
        assert!(limit.has_room(0, 3_000) && !limit.has_room(0, 3_001));

        advance(PERIOD * 10).await;
        assert!(limit.has_room(busy.used(), 1));
    }

    #[tokio::test(start_paused = true)]
    async fn neither_an_outage_nor_a_few_late_answers_lower_the_limit() {
        let limit = QueueLimit::new(&Config::default());
        let mut busy = limit.meter();
        busy.add(50_000);
        note(&limit, 9_000, Some(&Error::store_is_slow()), true);
        note(&limit, 9_000, Some(&Error::OutcomeUnknown), true);
        note(&limit, 10, Some(&Error::Overloaded), true);
        note(&limit, 10, None, false);
        advance(PERIOD).await;
        assert!(limit.has_room(busy.used(), 1));
    }
}
