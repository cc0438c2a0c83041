//! Decides when a lane checkpoints, and updates its cache with the results.

use std::time::Duration;

use futures_util::FutureExt;
use rushlane_core::Book;
use tokio::time::Instant;

use super::checkpointer::{CheckpointStep, Checkpointer, request_lease, save};
use super::requests::Wait;
use super::state::{Lane, Phase, sleep_until_some};
use crate::{Error, FaultKind};

/// An entry waits this long for its checkpoint, so that one round covers many entries.
const DELAY: Duration = Duration::from_millis(200);
/// During a burst, entries wait up to this long, so that the checkpoint does not compete with the
/// lane for the store.
const BURST_DELAY: Duration = Duration::from_secs(10);
/// This many bytes of unsaved entries count as a burst.
const BURST_LAG_BYTES: usize = 512 << 10;
const BURST_ENDS_AFTER: Duration = Duration::from_millis(100);

const PAUSE_AFTER_DENIAL: Duration = Duration::from_millis(40);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);

impl<B: Book> Lane<B> {
    pub(super) fn has_unsaved_entries(&self) -> bool {
        matches!(self.phase, Phase::Open) && self.cache.unsaved_since().is_some()
    }

    /// When the next round should start. `None` if there is nothing to save, or a step is running.
    pub(super) fn checkpoint_due(&self) -> Option<Instant> {
        let Checkpointer { running, not_before, last_append, .. } = &self.checkpointer;
        if running.is_some() || !self.has_unsaved_entries() {
            return None;
        }
        let since = self.cache.unsaved_since()?;
        let due = if self.cache.lag.is_nearly_full() || self.store.shared.closing.is_cancelled() {
            since
        } else if self.cache.lag.used() >= BURST_LAG_BYTES {
            (*last_append + BURST_ENDS_AFTER).min(since + BURST_DELAY)
        } else {
            since + DELAY
        };
        Some(due.max(*not_before))
    }

    /// Handles the result of the step that has ended, and starts the next step if it is due.
    pub(super) fn advance_checkpoint(&mut self) {
        tokio::task::unconstrained(self.checkpointer.step_done()).now_or_never();
        let holder = self.checkpointer.holder;
        match self.checkpointer.finished.take() {
            None => {}
            Some(Ok(CheckpointStep::LeaseRequested { won, status })) => {
                if status.watermark > self.watermark {
                    self.note_checkpoint_works();
                }
                self.note_watermark(status.watermark);
                if !won {
                    self.checkpointer.not_before = Instant::now() + PAUSE_AFTER_DENIAL;
                } else if let Some(round) =
                    self.cache.next_round(self.store.shared.config.round_records)
                {
                    let was_refused = status.checkpoint_refused.is_some();
                    let store = self.store.clone();
                    self.checkpointer.start(save(store, holder, self.head, round, was_refused));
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
            self.checkpointer.start(request_lease(self.store.clone(), holder));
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
