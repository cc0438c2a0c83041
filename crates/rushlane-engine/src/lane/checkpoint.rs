//! Copying entries' records into plain collections, beside the lane and behind it.
//!
//! Any instance may checkpoint at any time (invariant 4). The lease only keeps several from doing
//! the same work, which would turn cheap inserts into dear duplicates.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::try_join_all;
use rushlane_core::Book;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::callers::Wait;
use super::{Lane, Phase, sleep_until_some};
use crate::book_store::BookStore;
use crate::cache::Round;
use crate::store::{Alarm, Link, Status, StoreError};
use crate::{Error, FaultKind};

/// Entries wait this long, so that one round serves many.
const DELAY: Duration = Duration::from_millis(200);
/// In a burst they wait longer, and leave the store to the lane.
const BURST_DELAY: Duration = Duration::from_secs(10);
const BURST_LAG_BYTES: usize = 512 << 10;
const BURST_ENDS_AFTER: Duration = Duration::from_millis(100);

/// Short, because at the lag bound every instance waits for the holder.
const LEASE: Duration = Duration::from_millis(350);
const LEASE_RENEWAL: Duration = Duration::from_millis(100);
const PAUSE_AFTER_DENIAL: Duration = Duration::from_millis(40);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);

pub(super) struct Checkpointer {
    holder: i64,
    running: Option<AbortOnDropHandle<Result<Step, Error>>>,
    finished: Option<Result<Step, Error>>,
    not_before: Instant,
    last_append: Instant,
    is_failing: bool,
}

enum Step {
    Bid { won: bool, status: Status },
    Saved(Round),
}

impl Checkpointer {
    pub fn new(holder: i64) -> Self {
        let now = Instant::now();
        Self {
            holder,
            running: None,
            finished: None,
            not_before: now,
            last_append: now,
            is_failing: false,
        }
    }

    pub fn note_append(&mut self) {
        self.last_append = Instant::now();
    }

    pub fn is_failing(&self) -> bool {
        self.is_failing
    }

    pub fn cancel(&mut self) {
        (self.running, self.finished) = (None, None);
    }

    /// Resolves when the running step ends, and never if none is running.
    pub async fn step_done(&mut self) {
        let Some(running) = &mut self.running else { return std::future::pending().await };
        let result = running.await;
        self.running = None;
        self.finished =
            Some(result.unwrap_or_else(|panic| Err(Error::StoreUnavailable(panic.to_string()))));
    }

    fn start(&mut self, step: impl Future<Output = Result<Step, Error>> + Send + 'static) {
        self.running = Some(AbortOnDropHandle::new(tokio::spawn(step)));
    }
}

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

    /// Takes in the step that has ended, and starts the next if it is due.
    pub(super) fn advance_checkpoint(&mut self) {
        tokio::task::unconstrained(self.checkpointer.step_done()).now_or_never();
        let holder = self.checkpointer.holder;
        match self.checkpointer.finished.take() {
            None => {}
            Some(Ok(Step::Bid { won, status })) => {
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
            Some(Ok(Step::Saved(round))) => {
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
            self.checkpointer.start(bid(self.store.clone(), holder));
        }
    }

    fn note_checkpoint_works(&mut self) {
        self.checkpointer.is_failing = false;
        self.store.shared.faults.clear(&self.store.book, FaultKind::WriteRefused);
    }

    /// Waits until the checkpoint has made room for urgent writes. Returns `false` if it fails, or
    /// if every caller leaves first.
    pub(super) async fn await_room(&mut self) -> Result<bool, Error> {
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
            self.callers.during(Wait::Others, step).await;
            self.advance_checkpoint();
            if let Phase::Stopped { error, .. } = &self.phase {
                return Err(error.clone());
            }
            self.callers.drop_departed();
            if self.callers.batch.is_empty() || self.checkpointer.is_failing {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

async fn bid(store: BookStore, holder: i64) -> Result<Step, Error> {
    let won = store.lease(holder, LEASE).await?;
    let status = match store.status_unless_stopped().await? {
        Some(status) => status,
        None => store.register().await.map(|()| Status::default())?,
    };
    Ok(Step::Bid { won, status })
}

async fn save(
    store: BookStore,
    holder: i64,
    head: Link,
    round: Round,
    was_refused: bool,
) -> Result<Step, Error> {
    let write = async {
        // The watermark must not pass a gap, which a lane that opens later would then not meet.
        store.check_chain(&round.links).await?;
        if head.n > round.through {
            // The round has each record's newest version, whose entry a restore may have removed.
            store.check_chain(&[head]).await?;
        }
        let saves = round.changes.iter().map(|(kind, changes)| store.save(kind, changes));
        let saved = try_join_all(saves).await;
        match &saved {
            Err(StoreError::Refused(cause)) => {
                store.set_alarm(Alarm::CheckpointRefused, Some(cause)).await?;
            }
            Ok(_) if was_refused => store.set_alarm(Alarm::CheckpointRefused, None).await?,
            _ => {}
        }
        saved?;
        store.raise_watermark(round.through).await
    };
    tokio::select! {
        biased;
        written = write => written?,
        never = keep_lease(&store, holder) => match never {},
    }
    Ok(Step::Saved(round))
}

async fn keep_lease(store: &BookStore, holder: i64) -> Infallible {
    loop {
        sleep(LEASE_RENEWAL).await;
        // Losing the lease costs only double work, so the round goes on either way.
        _ = store.lease(holder, LEASE).await;
    }
}
