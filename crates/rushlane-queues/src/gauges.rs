//! What a consumer has done, for its metrics.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use rushlane_ingest::Tally;

use crate::queue::IncomingMessage;

/// What one consumer has done since it started.
#[derive(Clone, Default)]
pub struct ConsumerGauges {
    /// The messages that were written or rejected.
    pub tally: Tally,
    /// Calls to a queue that failed.
    pub failures: u64,
    /// The number of calls to a queue that have failed and are being retried.
    pub(crate) failing_calls: usize,
    /// For each batch that is not yet acknowledged: its length, and the time of its oldest message.
    batches: VecDeque<(usize, SystemTime)>,
}

impl ConsumerGauges {
    /// Whether the queue and the dead-letter queue are answering.
    pub fn is_queue_up(&self) -> bool {
        self.failing_calls == 0
    }

    /// Messages that were received and are not yet acknowledged.
    pub fn unacknowledged(&self) -> usize {
        self.batches.iter().map(|(length, _)| length).sum()
    }

    /// The age of the oldest of those messages.
    pub fn lag(&self) -> Duration {
        let oldest =
            self.batches.iter().filter(|(length, _)| *length > 0).map(|(_, time)| time).min();
        oldest.and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }

    pub(crate) fn received(&mut self, messages: &[IncomingMessage]) {
        let oldest =
            messages.iter().filter_map(|it| it.published_at).fold(SystemTime::now(), Ord::min);
        self.batches.push_back((messages.len(), oldest));
    }

    pub(crate) fn acknowledged(&mut self, tally: Tally) {
        self.batches.pop_front();
        self.tally = tally;
    }
}
