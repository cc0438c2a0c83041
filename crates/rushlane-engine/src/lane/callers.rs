//! The callers that a lane owes an answer, and their deadlines.
//!
//! The lane enforces deadlines itself, whatever it is waiting for. Only it knows whether a
//! request may have reached the store, which is the difference between 503 and 504.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rushlane_core::Book;
use tokio::time::{Instant, sleep_until};

use crate::mailbox::{Job, Mailbox};
use crate::{Config, Error};

const MAX_TICK: Duration = Duration::from_millis(25);

/// What the lane is waiting for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    /// A call that carries none of the batch's decisions.
    Store,
    /// The batch's entry.
    Append,
    /// Room, or its turn.
    Others,
}

pub(super) struct Callers<B: Book> {
    pub mailbox: Arc<Mailbox<B>>,
    pub batch: Vec<Job<B>>,
    batch_weight: usize,
    max_wait: Duration,
    tick: Duration,
    next_tick: Instant,
}

impl<B: Book> Callers<B> {
    pub fn new(mailbox: Arc<Mailbox<B>>, config: &Config) -> Self {
        Self {
            mailbox,
            batch: Vec::new(),
            batch_weight: config.batch_weight,
            max_wait: config.max_wait,
            tick: (config.max_wait / 16).clamp(Duration::from_millis(1), MAX_TICK),
            next_tick: Instant::now(),
        }
    }

    /// Fills the batch with what is waiting, and says whether it holds anything.
    pub fn take_more(&mut self) -> bool {
        self.mailbox.expire(self.horizon(), &Error::Overloaded);
        self.mailbox.fill(&mut self.batch, self.batch_weight);
        !self.batch.is_empty()
    }

    /// Drops the jobs that nobody waits for, and says whether there were any.
    pub fn drop_departed(&mut self) -> bool {
        let before = self.batch.len();
        self.batch.retain(Job::is_awaited);
        self.batch.len() < before
    }

    /// Returns all but the first `kept` jobs of the batch to the mailbox.
    pub fn cut(&mut self, kept: usize) {
        self.mailbox.put_back(self.batch.split_off(kept));
    }

    pub fn fail_batch(&mut self, error: &Error) {
        self.mailbox.fail(&mut self.batch, error);
        self.batch.clear();
    }

    /// Awaits `work`, and meanwhile answers the callers whose time is up. They keep their place
    /// in the batch.
    pub async fn during<T>(&mut self, wait: Wait, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                output = &mut work => return output,
                () = sleep_until(self.next_tick) => self.expire(wait, started),
            }
        }
    }

    fn expire(&mut self, wait: Wait, started: Instant) {
        self.next_tick = Instant::now() + self.tick;
        let horizon = self.horizon();
        let store_is_slow = wait != Wait::Others && started.elapsed() >= self.max_wait / 4;
        let unsent = if store_is_slow { Error::store_is_slow() } else { Error::Overloaded };
        self.mailbox.expire(horizon, &unsent);
        let error = if wait == Wait::Append { Error::OutcomeUnknown } else { unsent };
        self.mailbox.fail(self.batch.iter_mut().filter(|job| job.deadline < horizon), &error);
    }

    /// A deadline before this time could pass before the next tick has delivered its answers.
    fn horizon(&self) -> Instant {
        Instant::now() + self.tick * 2
    }
}
