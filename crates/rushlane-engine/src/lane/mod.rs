//! The task that serves one book in one process.

mod admission;
mod batch;
mod callers;
mod checkpoint;
mod expiry;
mod following;
mod gathering;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rushlane_core::{Book, Millis};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::book_store::BookStore;
use crate::cache::Cache;
use crate::filter::Filter;
use crate::mailbox::{Chores, Mailbox, Receipt};
use crate::store::{BASE_FORMAT, Link};
use crate::timers::Timer;
use crate::{Error, FaultKind, Lanes};
use callers::Callers;
use checkpoint::Checkpointer;
use turns::Turns;

/// A lane for a book that does not exist holds nothing worth keeping.
const EMPTY_IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// A stopped book is opened again after this time, to see whether it has been repaired.
const MIN_STOP: Duration = Duration::from_secs(1);
/// A book that takes long to open stays stopped for this many times as long.
const STOP_PER_OPENING: u32 = 10;

struct Lane<B: Book> {
    lanes: Lanes<B>,
    store: BookStore,
    callers: Callers<B>,
    phase: Phase,
    opening_took: Duration,
    is_registered: bool,
    /// The newest entry that the lane knows. It is durable.
    head: Link,
    head_time: Millis,
    /// A book's format never goes down.
    head_format: u32,
    /// The highest watermark that the lane knows.
    watermark: u64,
    /// The latest time of an entry or a decision, so that time never runs backwards.
    time: Millis,
    /// When the store last showed that the head is in the journal.
    head_seen: Instant,
    cache: Cache,
    filter_fill: Option<AbortOnDropHandle<Result<Filter, Error>>>,
    checkpointer: Checkpointer,
    turns: Turns,
    /// Set by a crowd that changed nothing.
    gather_until: Option<Instant>,
    /// Expiries that wait in the lane's own mailbox.
    expiring: Vec<(Timer, Receipt<B>)>,
}

enum Phase {
    Unopened,
    Open,
    /// The journal is damaged. The lane decides nothing, and gives everyone this error.
    Stopped {
        error: Error,
        until: Instant,
    },
}

pub(crate) async fn run<B: Book>(lanes: Lanes<B>, name: String, mailbox: Arc<Mailbox<B>>) {
    let store = lanes.store(&name);
    let shared = &store.shared;
    let mut lane = Lane {
        callers: Callers::new(mailbox, &shared.config),
        phase: Phase::Unopened,
        opening_took: Duration::ZERO,
        is_registered: false,
        head: Link::default(),
        head_time: Millis::default(),
        head_format: BASE_FORMAT,
        watermark: 0,
        time: Millis::default(),
        head_seen: Instant::now(),
        cache: Cache::new(B::KINDS, shared, 0),
        filter_fill: None,
        checkpointer: Checkpointer::new(shared.token()),
        turns: Turns::default(),
        gather_until: None,
        expiring: Vec::new(),
        lanes,
        store,
    };
    let mut last_served = Instant::now();
    while !lane.callers.mailbox.is_dismissed() {
        lane.gather().await;
        lane.tend();
        if lane.callers.take_more(lane.takes_attempts()) {
            if let Err(error) = lane.serve_batch().await {
                lane.fail(error);
            }
            lane.turns.end_batch();
            last_served = Instant::now();
        } else {
            lane.rest(last_served).await;
        }
    }
}

impl<B: Book> Lane<B> {
    /// Does the chores that must not happen in the middle of a batch.
    fn tend(&mut self) {
        self.advance_checkpoint();
        self.advance_filter_fill();
        self.advance_expiry();
        self.cache.trim();
        let (unsaved_since, next_expiry) = (self.cache.unsaved_since(), self.cache.timers.next());
        *self.callers.mailbox.chores.lock() = Chores { unsaved_since, next_expiry };
    }

    /// Waits for a request or a chore, or retires the lane.
    async fn rest(&mut self, last_served: Instant) {
        let expiry = self.expiry_due();
        let shared = &self.store.shared;
        let mailbox = &self.callers.mailbox;
        let is_closing = shared.closing.is_cancelled();
        let times = [self.checkpoint_due(), expiry, self.callers.next_deadline_check()];
        let mut wake = times.into_iter().flatten().min();
        let has_chores = self.has_unsaved_entries() || expiry.is_some();
        if !has_chores || is_closing && self.checkpointer.is_failing() {
            mailbox.mark_idle();
            let timeout = match self.head.n {
                0 => EMPTY_IDLE_TIMEOUT.min(shared.config.idle_timeout),
                _ => shared.config.idle_timeout,
            };
            if is_closing || last_served.elapsed() >= timeout {
                return self.lanes.retire(self.store.book.name(), mailbox, false);
            }
            wake = Some(last_served + timeout);
        }
        tokio::select! {
            biased;
            () = mailbox.arrival.notified() => {}
            () = self.checkpointer.step_done() => {}
            () = sleep_until_some(wake) => {}
            () = shared.closing.cancelled(), if !is_closing => {}
        }
    }

    /// Ends the current batch, none of which is on its way to the store, with `error`.
    fn fail(&mut self, error: Error) {
        self.callers.fail_batch(&error);
        self.stop_if_damaged(error);
    }

    fn stop_if_damaged(&mut self, error: Error) {
        let (Error::Damaged(cause), Phase::Open | Phase::Unopened) = (&error, &self.phase) else {
            return;
        };
        let shared = &self.store.shared;
        shared.faults.report(&self.store.book, FaultKind::Stopped, cause);
        // If one of these was deleted, this may be the only copy of acknowledged writes.
        let (store, unsaved) = (self.store.clone(), self.cache.unsaved_entries());
        shared.spawn(
            async move { store.shared.persist(|| store.put_back(&unsaved, B::KINDS)).await },
        );
        self.restart_at(0);
        let until = Instant::now() + MIN_STOP.max(self.opening_took * STOP_PER_OPENING);
        self.phase = Phase::Stopped { error, until };
    }

    /// Forgets every record, as for a book that is checkpointed up to `watermark`.
    fn restart_at(&mut self, watermark: u64) {
        self.watermark = watermark;
        self.cache = Cache::new(B::KINDS, &self.store.shared, watermark);
        self.filter_fill = None;
        self.checkpointer.cancel();
    }

    /// Completes a cold lane's filter, once enough look-ups show that it would pay.
    fn advance_filter_fill(&mut self) {
        if let Some(fill) = self.filter_fill.take_if(|fill| fill.is_finished()) {
            self.cache.misses = 0;
            if let Some(Ok(Ok(scanned))) = tokio::task::unconstrained(fill).now_or_never() {
                self.cache.filter.absorb(scanned);
                self.cache.filter_is_complete = true;
            }
        }
        if !self.cache.filter_is_complete
            && self.filter_fill.is_none()
            && self.cache.misses >= self.store.shared.config.misses_before_fill
            && matches!(self.phase, Phase::Open)
        {
            let fill = self.cache.filter.empty_twin().fill(self.store.clone(), B::KINDS);
            self.filter_fill = Some(AbortOnDropHandle::new(tokio::spawn(fill)));
        }
    }
}

impl<B: Book> Drop for Lane<B> {
    /// Also after a panic or a halt, the next request must find no dead lane.
    fn drop(&mut self) {
        self.lanes.retire(self.store.book.name(), &self.callers.mailbox, true);
    }
}

async fn sleep_until_some(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
