//! The work of the copy that holds the lease. It polls every journal's head, and starts a delivery
//! for each book that is behind.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::future::try_join_all;
use rushlane_core::Millis;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::delivery::{Delivery, DeliveryOutcome};
use super::records::Position;
use super::{Failure, Handler, Relay};
use crate::Error;
use crate::poll_schedule::{LookbackSchedule, Periodic, scope};
use crate::store::{BookId, Progress, Scope};

/// The pause between polls of the heads. An idle relay notices a new entry within this time.
const POLL: Duration = Duration::from_millis(40);
/// While the receiver is down, fast polling would only load the store.
const OUTAGE_POLL: Duration = Duration::from_millis(250);
const LOOKBACK: LookbackSchedule =
    LookbackSchedule::new(Periodic::millis(1_000), Periodic::millis(30_000));
/// Stored positions are read this often, to notice a replay.
const POSITION_POLL: Duration = Duration::from_millis(1_500);
/// A position that could not be saved is tried again after this time, or with the next event.
const SAVE_RETRY_PAUSE: Duration = Duration::from_secs(5);
/// The number of books whose events are with the handler at once.
const CONCURRENT_HANDLERS: usize = 16;
/// Further books meanwhile read their events or save their position, in calls that they share.
const CONCURRENT_BOOKS: usize = 64;
/// The events that all deliveries together read ahead. One delivery reads at most a sixteenth.
const EVENTS_IN_MEMORY: usize = 128 << 10;
const MIN_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(15);
/// A failure with the same cause is logged again after this long.
const WARNING_PERIOD: Duration = Duration::from_secs(60);
const STOPPING_GRACE: Duration = Duration::from_secs(5);

/// The state of the deliveries for one book.
#[derive(Default)]
struct BookState {
    position: Position,
    /// This is only a hint, because the entry may not be durable yet.
    head: u64,
    is_delivering: bool,
    is_unsaved: bool,
    /// The pauses before further attempts. It is `None` unless the last delivery failed.
    backoff: Option<ExponentialBackoff>,
    /// Whether the last failure was about one event, and so says nothing about other books.
    was_refused: bool,
    /// The earliest time of the next delivery. Books are served in this order, so that none
    /// starves.
    due: Option<Instant>,
    undelivered_since: Option<Millis>,
}

impl BookState {
    fn is_behind(&self) -> bool {
        self.position.through < self.head
    }

    fn is_in_outage(&self) -> bool {
        self.backoff.is_some() && !self.was_refused
    }

    fn needs_delivery(&self, now: Instant) -> bool {
        let pause = if self.is_behind() { Duration::ZERO } else { SAVE_RETRY_PAUSE };
        (self.is_behind() || self.is_unsaved)
            && !self.is_delivering
            && self.due.is_none_or(|due| due + pause <= now)
    }
}

/// A read of the store that runs concurrently with the deliveries.
type Poll<T> = AbortOnDropHandle<Result<T, Error>>;

pub(super) struct Dispatcher<H> {
    relay: Relay,
    handler: Arc<H>,
    handler_slots: Arc<Semaphore>,
    books: BTreeMap<BookId, BookState>,
    deliveries: JoinSet<(Delivery<H>, Result<DeliveryOutcome, Error>)>,
    last_warning: Option<(String, Instant)>,
    lookback: LookbackSchedule,
}

impl<H: Handler> Dispatcher<H> {
    pub fn new(relay: Relay, handler: Arc<H>) -> Self {
        Self {
            relay,
            handler,
            handler_slots: Arc::new(Semaphore::new(CONCURRENT_HANDLERS)),
            books: BTreeMap::new(),
            deliveries: JoinSet::new(),
            last_warning: None,
            lookback: LOOKBACK,
        }
    }

    /// Delivers until `stop` is cancelled, and then gives the running deliveries time to save their
    /// positions.
    pub async fn run(mut self, stop: CancellationToken) {
        let mut heads = self.poll_heads(Duration::ZERO);
        // Positions are polled separately, because their shard may be down while the books' shards
        // are up.
        let (mut positions, mut has_positions) = (self.poll_positions(Duration::ZERO), false);
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(ended) = self.deliveries.join_next() => match ended {
                    Ok((delivery, outcome)) => self.finish_delivery(delivery, outcome),
                    Err(panic) => std::panic::resume_unwind(panic.into_panic()),
                },
                seen = &mut heads => {
                    match seen.unwrap_or_else(|it| Err(Error::Damaged(it.to_string()))) {
                        Ok((scope, seen)) => {
                            self.lookback.note_books(&scope, seen.len());
                            self.note_heads(seen);
                        }
                        Err(error) => {
                            self.warn(None, &error.to_string());
                            // Any book may have new entries by now, so the next poll covers all
                            // books.
                            self.lookback = LOOKBACK;
                        }
                    }
                    let is_receiver_down = self.books.values().any(BookState::is_in_outage);
                    let least = if is_receiver_down { OUTAGE_POLL } else { POLL };
                    heads = self.poll_heads(self.lookback.pause(least));
                }
                seen = &mut positions => {
                    match seen.unwrap_or_else(|it| Err(Error::Damaged(it.to_string()))) {
                        Ok(seen) => {
                            self.note_positions(seen);
                            has_positions = true;
                        }
                        Err(error) => self.warn(None, &error.to_string()),
                    }
                    positions = self.poll_positions(POSITION_POLL);
                }
            }
            if has_positions {
                self.start_deliveries(&stop);
            }
        }
        _ = timeout(STOPPING_GRACE, async { while self.deliveries.join_next().await.is_some() {} })
            .await;
    }

    fn poll_heads(&mut self, pause: Duration) -> Poll<(Scope, Vec<Progress>)> {
        let (relay, lookback) = (self.relay.clone(), self.lookback.at(Instant::now() + pause));
        AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(pause).await;
            let scope = scope(lookback, relay.records.0.shared.clock.now());
            let heads = relay.feeds.iter().map(|feed| relay.heads(feed, scope.clone()));
            let heads = try_join_all(heads).await?.concat();
            Ok((scope, heads))
        }))
    }

    fn poll_positions(&self, pause: Duration) -> Poll<BTreeMap<BookId, Position>> {
        let records = self.relay.records.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(pause).await;
            records.positions().await
        }))
    }

    fn note_positions(&mut self, positions: BTreeMap<BookId, Position>) {
        for (book, stored) in positions {
            let state = self.books.entry(book).or_default();
            // During a delivery, a higher version may come from that delivery's own save, so only a
            // replay counts.
            let is_newer = match state.is_delivering {
                true => stored.is_replay_of(&state.position),
                false => stored.overrides(&state.position),
            };
            if is_newer {
                (state.position, state.backoff, state.due) = (stored, None, None);
            }
        }
    }

    fn note_heads(&mut self, heads: Vec<Progress>) {
        for Progress { book, head, .. } in heads {
            self.books.entry(book).or_default().head = head;
        }
        let undelivered_since = self.behind().filter_map(|(_, it)| it.undelivered_since).min();
        self.relay.gauges.lock().undelivered_since = undelivered_since;
    }

    fn behind(&self) -> impl Iterator<Item = (&BookId, &BookState)> {
        self.books.iter().filter(|(_, state)| state.is_behind())
    }

    fn start_deliveries(&mut self, stop: &CancellationToken) {
        let now = Instant::now();
        let ready = self.books.iter().filter(|(_, it)| it.needs_delivery(now));
        let mut ready: Vec<_> = ready.map(|(book, it)| (it.due, book.clone())).collect();
        ready.sort_unstable();
        let sharing =
            (ready.len() + self.deliveries.len()).clamp(CONCURRENT_HANDLERS, CONCURRENT_BOOKS);
        for (_, book) in ready.into_iter().take(CONCURRENT_BOOKS - self.deliveries.len()) {
            let state = self.books.entry(book.clone()).or_default();
            state.is_delivering = true;
            // The delivery reports the real time when it ends. Until then this makes a handler that
            // hangs show up as lag.
            state.undelivered_since.get_or_insert(self.relay.records.0.shared.clock.now());
            let mut delivery = Delivery {
                relay: self.relay.clone(),
                handler: Arc::clone(&self.handler),
                handler_slots: Arc::clone(&self.handler_slots),
                max_events: EVENTS_IN_MEMORY / sharing,
                position: state.position.clone(),
                head: state.head,
                is_unsaved: state.is_unsaved,
                stop: stop.clone(),
                book,
            };
            self.deliveries.spawn(async move {
                let outcome = delivery.run().await;
                (delivery, outcome)
            });
        }
    }

    fn finish_delivery(
        &mut self,
        Delivery { book, position, is_unsaved, .. }: Delivery<H>,
        outcome: Result<DeliveryOutcome, Error>,
    ) {
        let state = self.books.entry(book.clone()).or_default();
        state.is_delivering = false;
        if state.position.is_replay_of(&position) {
            return;
        }
        let DeliveryOutcome { undelivered_since, failure, has_advanced } =
            outcome.unwrap_or_else(|error| DeliveryOutcome {
                undelivered_since: state.undelivered_since,
                failure: Some(Failure::unavailable(error)),
                has_advanced: false,
            });
        (state.position, state.undelivered_since) = (position, undelivered_since);
        state.is_unsaved = is_unsaved;
        if has_advanced || failure.is_none() {
            state.backoff = None;
        }
        state.due = Some(Instant::now());
        let Some(failure) = failure else {
            if has_advanced
                && self.behind().all(|(_, it)| it.backoff.is_none())
                && self.last_warning.take().is_some()
            {
                tracing::info!(relay = self.relay.name(), "delivering again");
            }
            return;
        };
        let shared = &self.relay.records.0.shared;
        let backoff = state.backoff.get_or_insert_with(|| backoff(shared.token().unsigned_abs()));
        let pause = backoff.next().unwrap_or(MAX_PAUSE).max(failure.retry_after);
        state.due = Some(Instant::now() + pause);
        state.was_refused = failure.is_refusal;
        self.relay.gauges.lock().failures += 1;
        self.warn(Some(&book), &failure.cause);
    }

    fn warn(&mut self, book: Option<&BookId>, cause: &str) {
        let is_known =
            |(known, at): &(String, Instant)| known == cause && at.elapsed() < WARNING_PERIOD;
        if !self.last_warning.as_ref().is_some_and(is_known) {
            self.last_warning = Some((cause.to_owned(), Instant::now()));
            let (relay, book) = (self.relay.name(), book.map(BookId::as_str));
            tracing::warn!(relay, book, cause, "cannot deliver; retrying");
        }
    }
}

/// The pauses between failed deliveries of one book. `seed` must come from the engine's random
/// numbers, so that the simulator can replay a run.
fn backoff(seed: u64) -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(MIN_PAUSE)
        // Jitter is added after this limit is applied, and can double a pause.
        .with_max_delay(MAX_PAUSE / 2)
        .with_jitter()
        .with_jitter_seed(seed)
        .without_max_times()
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_stay_within_their_bounds_and_depend_only_on_the_seed() {
        let pauses = |seed| Vec::from_iter(backoff(seed).take(100));
        for seed in 0..20 {
            let pauses = pauses(seed);
            assert!((MIN_PAUSE..=MIN_PAUSE * 2).contains(&pauses[0]), "{pauses:?}");
            assert!(pauses[8..].iter().all(|it| (MAX_PAUSE / 2..=MAX_PAUSE).contains(it)));
        }
        assert_eq!(pauses(1), pauses(1));
        assert_ne!(pauses(1), pauses(2));
    }
}
