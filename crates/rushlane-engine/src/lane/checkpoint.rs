//! Decides when a lane checkpoints, and updates its cache with the results.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rushlane_core::Book;
use tokio::time::Instant;

use super::checkpointer::{CheckpointStep, Checkpointer, request_lease, save};
use super::requests::Wait;
use super::state::{Lane, Phase, sleep_until_some};
use crate::checkpoint_load::RoundPermit;
use crate::{Error, FaultKind};

const PAUSE_AFTER_DENIAL: Duration = Duration::from_millis(40);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);

impl<B: Book> Lane<B> {
    pub(super) fn has_unsaved_entries(&self) -> bool {
        matches!(self.phase, Phase::Open) && self.cache.unsaved_since().is_some()
    }

    /// When the next round should start. `None` if there is nothing to save, or a step is running.
    pub(super) fn checkpoint_due(&self) -> Option<Instant> {
        let Checkpointer { running, not_before, .. } = &self.checkpointer;
        if running.is_some() || !self.has_unsaved_entries() {
            return None;
        }
        let since = self.cache.unsaved_since()?;
        let shared = &self.store.shared;
        let is_urgent = self.cache.lag.is_nearly_full()
            || shared.closing.is_cancelled()
            || self.requests.mailbox.flush_through() > self.watermark;
        let due = if is_urgent { since } else { shared.checkpoints.due(since) };
        Some(due.max(*not_before))
    }

    /// Handles the result of the step that has ended, and starts the next step if it is due.
    pub(super) fn advance_checkpoint(&mut self) {
        tokio::task::unconstrained(self.checkpointer.step_done()).now_or_never();
        match self.checkpointer.finished.take() {
            None => {}
            Some(Ok(CheckpointStep::LeaseRequested { permit, status })) => {
                if status.watermark > self.watermark {
                    self.note_checkpoint_works();
                }
                self.note_watermark(status.watermark);
                match permit {
                    Some(permit) => self.start_round(status.checkpoint_refused.is_some(), permit),
                    None => self.checkpointer.not_before = Instant::now() + PAUSE_AFTER_DENIAL,
                }
            }
            Some(Ok(CheckpointStep::Saved(round))) => {
                self.note_checkpoint_works();
                self.cache.mark_saved(&round);
                self.note_watermark(round.through);
            }
            Some(Err(error)) => {
                if !self.checkpointer.is_failing {
                    tracing::warn!(book = %self.store.book, %error, "a checkpoint failed");
                }
                self.checkpointer.is_failing = true;
                self.checkpointer.not_before = Instant::now() + PAUSE_AFTER_ERROR;
                self.stop_if_damaged(error);
            }
        }
        if self.checkpoint_due().is_some_and(|due| due <= Instant::now()) {
            self.publish_backlog();
            let (holder, mailbox) = (self.checkpointer.holder, Arc::clone(&self.requests.mailbox));
            let records = move || mailbox.backlog.lock().unsaved_records;
            self.checkpointer.start(request_lease(self.store.clone(), holder, records));
        }
    }

    fn start_round(&mut self, was_refused: bool, permit: RoundPermit) {
        if let Some(round) = self.cache.next_round(permit.max_records) {
            let (store, holder) = (self.store.clone(), self.checkpointer.holder);
            self.checkpointer.start(save(store, holder, self.head, round, was_refused, permit));
        }
    }

    fn note_checkpoint_works(&mut self) {
        self.checkpointer.is_failing = false;
        self.store.shared.faults.clear(&self.store.book, FaultKind::WriteRefused);
    }

    /// Waits until the checkpoint has freed enough memory for urgent writes. Returns `false` if the
    /// checkpoint fails, or if every job of the batch is abandoned first.
    pub(super) async fn wait_for_checkpoint(&mut self) -> Result<bool, Error> {
        while self.cache.lag.is_twice_full() {
            let due = self.checkpoint_due();
            let checkpointer = &mut self.checkpointer;
            let step = async {
                tokio::select! {
                    biased;
                    () = checkpointer.step_done() => {}
                    () = sleep_until_some(due) => {}
                }
            };
            self.requests.wait_for(Wait::Queueing, step).await;
            self.advance_checkpoint();
            if let Phase::Stopped { error, .. } = &self.phase {
                return Err(error.clone());
            }
            self.requests.drop_abandoned();
            if self.requests.batch.is_empty() || self.checkpointer.is_failing {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
