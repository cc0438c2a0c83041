//! Decides which requests proceed while the checkpoint is too far behind.
//!
//! | Memory for unsaved entries | Claims and transfers | Confirms and other urgent writes | Reads |
//! |---|---|---|---|
//! | Within the bound | proceed | proceed | proceed |
//! | Within twice the bound | wait | proceed | proceed |
//! | Beyond that | wait | wait | proceed |
//!
//! While the checkpoint is failing there is nothing to wait for, so those writes are refused at
//! once.

use rushlane_core::Book;

use super::state::Lane;
use crate::Error;
use crate::mailbox::Job;
use crate::order::Class;

impl<B: Book> Lane<B> {
    /// Whether a new batch takes claims and transfers. Otherwise they wait in the mailbox.
    pub(super) fn takes_attempts(&self) -> bool {
        // While the checkpoint is failing, claims and transfers will be refused. They must still be
        // decided, because replays among them get their original answers.
        !self.cache.lag.is_full() || self.checkpointer.is_failing
    }

    /// Returns whether the batch, which changes something, may be appended. If not, this method has
    /// changed the batch or has waited, and the batch must be decided again.
    pub(super) async fn admit(
        &mut self,
        replies: &[Option<Result<B::Reply, Error>>],
    ) -> Result<bool, Error> {
        if !self.cache.lag.is_full() {
            return Ok(true);
        }
        let is_failing = self.checkpointer.is_failing;
        let (mailbox, batch) = (&self.requests.mailbox, &mut self.requests.batch);
        // A job that must not overtake a claim waits with it, but is not refused with it.
        let is_attempt =
            |job: &Job<B>| Class::Attempt == if is_failing { job.class() } else { job.queue };
        let mut is_replay = replies.iter().map(|it| matches!(it, Some(Ok(it)) if B::is_replay(it)));
        let mut removed: Vec<_> = batch
            .extract_if(.., |job| {
                let is_replay = is_replay.next() == Some(true);
                is_attempt(job) && !(is_failing && is_replay)
            })
            .collect();
        if removed.is_empty() {
            if !self.cache.lag.is_twice_full() {
                return Ok(true);
            }
            if !is_failing {
                return self.wait_for_checkpoint().await;
            }
            removed = batch.extract_if(.., |job| job.is_urgent()).collect();
        }
        if removed.is_empty() {
            // Only reads are left, so one of them has found an overdue hold and expired it. Halving
            // the batch finds out which one.
            if batch.len() > 1 {
                self.requests.cut_batch(replies.len() / 2);
                return Ok(false);
            }
            removed.append(batch);
        }
        if is_failing {
            mailbox.fail(&mut removed, &Error::Overloaded);
        } else {
            mailbox.put_back(removed);
        }
        Ok(false)
    }
}
