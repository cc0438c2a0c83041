//! The copy that holds the lease: it watches every journal, and gives turns to the books that are
//! behind.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use rushlane_core::Millis;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::delivery::{Rest, Turn};
use super::records::Position;
use super::{Failure, Handler, Relay};
use crate::Error;
use crate::poll_schedule::{Every, Reach, scope};
use crate::store::{BookId, Progress};

/// An idle relay delivers this long after a win, at most.
const POLL: Duration = Duration::from_millis(40);
/// While the receiver is out, promptness is not worth the store's time.
const OUTAGE_POLL: Duration = Duration::from_millis(250);
const REACH: Reach = Reach { wide: Every::millis(1_000), whole: Every::millis(30_000) };
/// Stored positions are read this often, to notice a replay.
const REREAD: Duration = Duration::from_millis(1_500);
/// A position that could not be saved is tried again after this time, or with the next event.
const RESAVE: Duration = Duration::from_secs(5);
const CONCURRENT_BOOKS: usize = 16;
const BACKOFF_BASE: Duration = Duration::from_millis(100);
const BACKOFF_CAP: Duration = Duration::from_secs(15);
/// A failure with the same cause is logged again after this long.
const WARNING_PERIOD: Duration = Duration::from_secs(60);
const STOPPING_GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Follower {
    position: Position,
    /// A hint: the entry may not be durable yet.
    head: u64,
    is_in_turn: bool,
    is_unsaved: bool,
    failures: u32,
    /// Whether the last failure was about one event, and so says nothing about other books.
    was_refused: bool,
    /// Also orders the books, so that each gets its turn.
    due: Option<Instant>,
    owed_since: Option<Millis>,
}

impl Follower {
    fn is_behind(&self) -> bool {
        self.position.through < self.head
    }

    fn wants_turn(&self, now: Instant) -> bool {
        let pause = if self.is_behind() { Duration::ZERO } else { RESAVE };
        (self.is_behind() || self.is_unsaved)
            && !self.is_in_turn
            && self.due.is_none_or(|due| due + pause <= now)
    }
}

/// A read of the store that runs beside the turns.
type Poll<T> = AbortOnDropHandle<Result<T, Error>>;

pub(super) struct Leader<H> {
    relay: Relay,
    handler: Arc<H>,
    books: BTreeMap<BookId, Follower>,
    turns: JoinSet<(Turn<H>, Result<Rest, Error>)>,
    last_warning: Option<(String, Instant)>,
    reach: Reach,
}

impl<H: Handler> Leader<H> {
    pub fn new(relay: Relay, handler: Arc<H>) -> Self {
        Self {
            relay,
            handler,
            books: BTreeMap::new(),
            turns: JoinSet::new(),
            last_warning: None,
            reach: REACH,
        }
    }

    /// Delivers until `stop`, then lets the turns that have begun save their positions.
    pub async fn run(mut self, stop: CancellationToken) {
        let mut heads = self.poll_heads(Duration::ZERO);
        // Positions are polled apart, because their shard may be down while the books' are not.
        let (mut positions, mut has_positions) = (self.poll_positions(Duration::ZERO), false);
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(ended) = self.turns.join_next() => match ended {
                    Ok((turn, rest)) => self.end_turn(turn, rest),
                    Err(panic) => std::panic::resume_unwind(panic.into_panic()),
                },
                seen = &mut heads => {
                    match seen.unwrap_or_else(|it| Err(Error::Damaged(it.to_string()))) {
                        Ok(seen) => self.note_heads(seen),
                        Err(error) => {
                            self.warn(None, &error.to_string());
                            // Any book may have moved meanwhile.
                            self.reach = REACH;
                        }
                    }
                    let is_out = self.books.values().any(|it| it.failures > 0 && !it.was_refused);
                    heads = self.poll_heads(if is_out { OUTAGE_POLL } else { POLL });
                }
                seen = &mut positions => {
                    match seen.unwrap_or_else(|it| Err(Error::Damaged(it.to_string()))) {
                        Ok(seen) => {
                            self.note_positions(seen);
                            has_positions = true;
                        }
                        Err(error) => self.warn(None, &error.to_string()),
                    }
                    positions = self.poll_positions(REREAD);
                }
            }
            if has_positions {
                self.start_turns(&stop);
            }
        }
        _ = timeout(STOPPING_GRACE, async { while self.turns.join_next().await.is_some() {} })
            .await;
    }

    fn poll_heads(&mut self, pause: Duration) -> Poll<Vec<Progress>> {
        let (relay, reach) = (self.relay.clone(), self.reach.at(Instant::now() + pause));
        AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(pause).await;
            let scope = scope(reach, relay.records.0.shared.clock.now());
            let heads = relay.feeds.iter().map(|feed| relay.heads(feed, scope.clone()));
            Ok(try_join_all(heads).await?.concat())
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
            let follower = self.books.entry(book).or_default();
            // During a turn, a higher number may be that turn's own save.
            let is_newer = match follower.is_in_turn {
                true => stored.is_replay_of(&follower.position),
                false => stored.overrides(&follower.position),
            };
            if is_newer {
                (follower.position, follower.failures, follower.due) = (stored, 0, None);
            }
        }
    }

    fn note_heads(&mut self, heads: Vec<Progress>) {
        for Progress { book, head, .. } in heads {
            self.books.entry(book).or_default().head = head;
        }
        let owed_since = self.behind().filter_map(|(_, it)| it.owed_since).min();
        self.relay.gauges.lock().owed_since = owed_since;
    }

    fn behind(&self) -> impl Iterator<Item = (&BookId, &Follower)> {
        self.books.iter().filter(|(_, follower)| follower.is_behind())
    }

    fn start_turns(&mut self, stop: &CancellationToken) {
        let now = Instant::now();
        let ready = self.books.iter().filter(|(_, it)| it.wants_turn(now));
        let mut ready: Vec<_> = ready.map(|(book, it)| (it.due, book.clone())).collect();
        ready.sort_unstable();
        for (_, book) in ready.into_iter().take(CONCURRENT_BOOKS - self.turns.len()) {
            let follower = self.books.entry(book.clone()).or_default();
            follower.is_in_turn = true;
            // Until the turn tells better: a handler that hangs must show as lag.
            follower.owed_since.get_or_insert(self.relay.records.0.shared.clock.now());
            let mut turn = Turn {
                relay: self.relay.clone(),
                handler: Arc::clone(&self.handler),
                position: follower.position.clone(),
                head: follower.head,
                is_unsaved: follower.is_unsaved,
                stop: stop.clone(),
                book,
            };
            self.turns.spawn(async move {
                let rest = turn.run().await;
                (turn, rest)
            });
        }
    }

    fn end_turn(
        &mut self,
        Turn { book, position, is_unsaved, .. }: Turn<H>,
        rest: Result<Rest, Error>,
    ) {
        let follower = self.books.entry(book.clone()).or_default();
        follower.is_in_turn = false;
        if follower.position.is_replay_of(&position) {
            return;
        }
        let Rest { owed_since, failure, has_advanced } = rest.unwrap_or_else(|error| Rest {
            owed_since: follower.owed_since,
            failure: Some(Failure::unavailable(error)),
            has_advanced: false,
        });
        (follower.position, follower.owed_since) = (position, owed_since);
        follower.is_unsaved = is_unsaved;
        if has_advanced || failure.is_none() {
            follower.failures = 0;
        }
        follower.due = Some(Instant::now());
        let Some(failure) = failure else {
            if has_advanced
                && self.behind().all(|(_, it)| it.failures == 0)
                && self.last_warning.take().is_some()
            {
                tracing::info!(relay = self.relay.name(), "delivering again");
            }
            return;
        };
        let backoff = BACKOFF_CAP.min(BACKOFF_BASE * (1 << follower.failures.min(10)));
        let pause = self.relay.records.0.shared.jitter(backoff).max(failure.retry_after);
        (follower.failures, follower.due) = (follower.failures + 1, Some(Instant::now() + pause));
        follower.was_refused = failure.is_refusal;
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
