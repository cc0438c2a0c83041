//! Fair turns between instances that write to one book.
//!
//! Tickets are advice. Safety never depends on them, so a lost counter or a dead holder costs
//! only time. A lone writer takes none.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::book_store::BookStore;
use crate::retry::Patience;
use crate::{Error, Store};

/// A lane takes tickets for this long after the last sign of a rival.
const RIVAL_REMEMBERED_FOR: Duration = Duration::from_secs(2);
pub(super) const COUNTER_PATIENCE: Patience = Patience::within(Duration::from_millis(200));
/// A busy writer that wins every race never meets a rival's entry, so it looks at the counter.
const PEEK_PERIOD: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Turns {
    /// The highest ticket in the journal.
    pub served: u64,
    pub held: Option<u64>,
    rival_seen: Option<Instant>,
    peeked: Option<Instant>,
    peek: Option<AbortOnDropHandle<Result<u64, Error>>>,
}

impl Turns {
    pub fn needs_ticket(&self) -> bool {
        self.held.is_none() && self.has_rival()
    }

    pub fn ticket_to_record(&self) -> u64 {
        self.served.max(self.held.unwrap_or(0))
    }

    /// A batch that had nothing to write after all leaves its ticket to the next, because
    /// successors wait for it.
    pub fn end_batch(&mut self) {
        self.held.take_if(|ticket| *ticket <= self.served);
    }

    pub fn note_served(&mut self, ticket: u64) {
        self.served = self.served.max(ticket);
    }

    pub fn note_rival(&mut self) {
        self.rival_seen = Some(Instant::now());
    }

    pub fn forget_rivals(&mut self) {
        self.rival_seen = None;
    }

    pub fn note_append(&mut self, store: &BookStore) {
        if let Some(peek) = self.peek.take_if(|peek| peek.is_finished())
            && let Some(Ok(Ok(taken))) = tokio::task::unconstrained(peek).now_or_never()
            && taken > self.served
        {
            self.note_rival();
        }
        let since_peek = self.peeked.get_or_insert_with(Instant::now).elapsed();
        if since_peek < PEEK_PERIOD || self.peek.is_some() || self.has_rival() {
            return;
        }
        self.peeked = Some(Instant::now());
        // After a longer pause, any rival has had its chance.
        if since_peek < PEEK_PERIOD * 3 {
            let store = store.clone();
            self.peek = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                let read =
                    |store: Arc<dyn Store>, book| async move { store.last_ticket(&book).await };
                store.call(COUNTER_PATIENCE, read).await
            })));
        }
    }

    fn has_rival(&self) -> bool {
        self.rival_seen.is_some_and(|seen| seen.elapsed() < RIVAL_REMEMBERED_FOR)
    }
}
