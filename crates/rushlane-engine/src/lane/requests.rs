//! The requests that a lane has not answered yet, and their deadlines.
//!
//! The lane enforces deadlines itself, whatever it is waiting for. Only the lane knows whether a
//! request may have reached the store. That decides between "nothing was done" (HTTP 503) and "the
//! outcome is unknown" (HTTP 504).

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rushlane_core::Book;
use tokio::time::{Instant, sleep_until};

use crate::mailbox::{Job, Mailbox};
use crate::{Config, Error};

const MAX_TICK: Duration = Duration::from_millis(25);
/// Commands differ in size, so a batch aims for only this share of the maximum entry size.
const SHRINK_MARGIN: f64 = 0.8;

/// What the lane is waiting for. It decides which error a request gets if it times out meanwhile.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    /// A call to the store that carries none of the batch's decisions.
    Store,
    /// The append of the batch's entry.
    Append,
    /// A wait that is not the store's fault: for the checkpoint to free memory, for a ticket, or
    /// for more requests.
    Queueing,
}

pub(super) struct PendingRequests<B: Book> {
    pub mailbox: Arc<Mailbox<B>>,
    pub batch: Vec<Job<B>>,
    /// The weight that a batch is filled to. It falls while large records make entries too large.
    batch_weight: usize,
    max_batch_weight: usize,
    max_wait: Duration,
    tick: Duration,
    /// The durations of the last two appends. The shorter counts, so that one stall does not.
    append_took: [Duration; 2],
}

impl<B: Book> PendingRequests<B> {
    pub fn new(mailbox: Arc<Mailbox<B>>, config: &Config) -> Self {
        Self {
            mailbox,
            batch: Vec::new(),
            batch_weight: config.batch_weight,
            max_batch_weight: config.batch_weight,
            max_wait: config.max_wait,
            tick: (config.max_wait / 16).clamp(Duration::from_millis(1), MAX_TICK),
            append_took: [Duration::ZERO; 2],
        }
    }

    /// Fills the batch with what is waiting, and says whether it holds anything.
    pub fn take_more(&mut self, takes_attempts: bool) -> bool {
        // In an overload the oldest jobs go first. If they had too little time left, every batch
        // would be written and none answered.
        let [last, previous] = self.append_took;
        let mut needed = (last.min(previous) * 2).min(self.max_wait / 2);
        if self.mailbox.is_backlogged() {
            // Many lanes resume together when the checkpoint frees memory, so their appends are slow.
            needed = needed.max(self.max_wait / 4);
        }
        self.mailbox.expire(self.expiry_cutoff() + needed, &Error::Overloaded);
        self.mailbox.fill(&mut self.batch, self.batch_weight, takes_attempts);
        !self.batch.is_empty()
    }

    /// Drops the jobs whose caller has gone away or has been answered. Returns whether there were
    /// any.
    pub fn drop_abandoned(&mut self) -> bool {
        let before = self.batch.len();
        self.batch.retain(Job::is_awaited);
        self.batch.len() < before
    }

    /// Returns all but the first `kept` jobs of the batch to the mailbox.
    pub fn cut_batch(&mut self, kept: usize) {
        self.mailbox.put_back(self.batch.split_off(kept));
    }

    /// Cuts a batch whose entry would be `excess` times as large as allowed. Later batches start
    /// at the size that is left, so that they need not be decided twice.
    pub fn shrink_batch(&mut self, excess: f64) {
        let fitting = self.batch.len() as f64 / excess * SHRINK_MARGIN;
        self.cut_batch((fitting as usize).max(1));
        self.batch_weight = self.batch.iter().map(Job::weight).sum::<usize>().max(1);
    }

    /// Allows larger batches again, as far as the current batch suggests that they will fit. Its
    /// entry takes `share` of the maximum entry size.
    pub fn raise_batch_limit(&mut self, share: f64) {
        if self.batch_weight < self.max_batch_weight {
            let weight: usize = self.batch.iter().map(Job::weight).sum();
            let fitting = (weight as f64 / share * SHRINK_MARGIN) as usize;
            let most = self.max_batch_weight.min(self.batch_weight * 2);
            self.batch_weight = fitting.clamp(self.batch_weight, most);
        }
    }

    /// When to check the deadlines of the jobs that are still in the mailbox. `None` if it is
    /// empty.
    pub fn next_deadline_check(&self) -> Option<Instant> {
        (self.mailbox.weights() != [0, 0]).then(|| Instant::now() + self.tick)
    }

    pub fn note_append(&mut self, took: Duration) {
        self.append_took = [took, self.append_took[0]];
    }

    pub fn fail_batch(&mut self, error: &Error) {
        self.mailbox.fail(&mut self.batch, error);
        self.batch.clear();
    }

    /// Awaits `work`, and meanwhile answers the jobs whose deadline is reached. Those jobs stay in
    /// the batch, so that it still lines up with its replies.
    pub async fn wait_for<T>(&mut self, wait: Wait, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let mut work = pin!(work);
        // A thousand waiting lanes must not each wake on every tick while no deadline is near.
        let deadlines =
            self.batch.iter().map(|job| job.deadline).chain(self.mailbox.first_deadline());
        let first_deadline = deadlines.fold(started + self.max_wait, Instant::min);
        let mut next_tick =
            started + first_deadline.saturating_duration_since(started + self.tick * 2);
        loop {
            tokio::select! {
                biased;
                output = &mut work => return output,
                () = sleep_until(next_tick) => {
                    self.expire(wait, started);
                    next_tick = Instant::now() + self.tick;
                }
            }
        }
    }

    fn expire(&mut self, wait: Wait, started: Instant) {
        let cutoff = self.expiry_cutoff();
        let store_is_slow = wait != Wait::Queueing && started.elapsed() >= self.max_wait / 4;
        let unsent = if store_is_slow { Error::store_is_slow() } else { Error::Overloaded };
        self.mailbox.expire(cutoff, &unsent);
        let error = if wait == Wait::Append { Error::OutcomeUnknown } else { unsent };
        let overdue = self.batch.iter_mut().filter(|job| job.deadline < cutoff && job.is_awaited());
        self.mailbox.fail(overdue, &error);
    }

    /// Jobs with a deadline before this time are expired now, because the next tick could answer
    /// them too late.
    fn expiry_cutoff(&self) -> Instant {
        Instant::now() + self.tick * 2
    }
}
