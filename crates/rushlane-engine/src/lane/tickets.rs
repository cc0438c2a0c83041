//! Tickets let the instances that write to one book append in a fair order.
//!
//! Tickets are advisory. Safety never depends on them, so a lost counter or a crashed ticket holder
//! only costs time. A lane that is the only writer takes no tickets.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::Error;
use crate::book_store::BookStore;
use crate::retry::RetryPolicy;

/// A lane takes tickets for this long after the last sign of another writer.
const CONTENTION_REMEMBERED_FOR: Duration = Duration::from_secs(2);
pub(super) const COUNTER_POLICY: RetryPolicy = RetryPolicy::within(Duration::from_millis(200));
/// A busy lane that wins every race never sees another instance's entry. It reads the ticket
/// counter this often to find out whether others are waiting.
const COUNTER_READ_PERIOD: Duration = Duration::from_millis(100);
/// It also appends at least this often between two reads, so that the reads of a thousand busy
/// books cost little beside their appends.
const APPENDS_PER_COUNTER_READ: u32 = 8;
/// If a lane pauses this long between two appends, any other writer has had a chance to append.
const LONG_PAUSE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Tickets {
    /// The highest ticket in the journal.
    pub served: u64,
    pub held: Option<u64>,
    other_writer_seen: Option<Instant>,
    last_append: Option<Instant>,
    /// When the counter was last read or the lane last paused, and the appends since then.
    unchecked: Option<(Instant, u32)>,
    counter_read: Option<AbortOnDropHandle<Result<u64, Error>>>,
}

impl Tickets {
    pub fn needs_ticket(&self) -> bool {
        self.held.is_none() && self.has_other_writer()
    }

    pub fn ticket_to_record(&self) -> u64 {
        self.served.max(self.held.unwrap_or(0))
    }

    /// Drops the held ticket if it has been served. A batch that had nothing to write after all
    /// keeps its ticket for the next batch, because the holders of later tickets are waiting for
    /// it.
    pub fn end_batch(&mut self) {
        self.held.take_if(|ticket| *ticket <= self.served);
    }

    pub fn note_served(&mut self, ticket: u64) {
        self.served = self.served.max(ticket);
    }

    pub fn note_other_writer(&mut self) {
        self.other_writer_seen = Some(Instant::now());
    }

    pub fn forget_other_writers(&mut self) {
        self.other_writer_seen = None;
    }

    pub fn note_append(&mut self, store: &BookStore) {
        if let Some(counter_read) =
            self.counter_read.take_if(|counter_read| counter_read.is_finished())
            && let Some(Ok(Ok(taken))) = tokio::task::unconstrained(counter_read).now_or_never()
            && taken > self.served
        {
            self.note_other_writer();
        }
        let now = Instant::now();
        if self.last_append.replace(now).is_some_and(|last| now - last >= LONG_PAUSE) {
            self.unchecked = None;
        }
        let (since, appends) = self.unchecked.get_or_insert((now, 0));
        *appends = appends.saturating_add(1);
        if now - *since < COUNTER_READ_PERIOD
            || *appends < APPENDS_PER_COUNTER_READ
            || self.counter_read.is_some()
            || self.has_other_writer()
        {
            return;
        }
        self.unchecked = Some((now, 0));
        let store = store.clone();
        self.counter_read = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            store.call_in_group(COUNTER_POLICY, &store.shared.groups.last_ticket, ()).await
        })));
    }

    fn has_other_writer(&self) -> bool {
        self.other_writer_seen.is_some_and(|seen| seen.elapsed() < CONTENTION_REMEMBERED_FOR)
    }
}
