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

use super::records::Position;
use super::turn::{Rest, Turn};
use super::{Failure, Handler, Relay};
use crate::Error;
use crate::schedule::{Every, Reach};
use crate::store::{BookId, Progress};

/// An idle relay delivers this long after a win, at most.
const POLL: Duration = Duration::from_millis(40);
/// While the receiver is out, promptness is not worth the store's time.
const OUTAGE_POLL: Duration = Duration::from_millis(250);
const REACH: Reach = Reach { wide: Every::millis(1_000), whole: Every::millis(30_000) };
/// Stored positions are read this often, to notice a replay.
const REREAD: Every = Every::millis(1_500);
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
    failures: u32,
    /// Whether the last failure was about one event, and so says nothing about other books.
    was_refused: bool,
    /// Also orders the books, so that each gets its turn.
    due: Option<Instant>,
    owed_since: Option<Millis>,
}

/// What one poll found.
struct Sighting {
    heads: Vec<Progress>,
    positions: BTreeMap<BookId, Position>,
}

pub(super) struct Leader<H> {
    relay: Relay,
    handler: Arc<H>,
    books: BTreeMap<BookId, Follower>,
    turns: JoinSet<(Turn<H>, Result<Rest, Error>)>,
    last_warning: Option<(String, Instant)>,
    reach: Reach,
    reread: Every,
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
            reread: REREAD,
        }
    }

    /// Delivers until `stop`, then lets the turns that have begun save their positions.
    pub async fn run(mut self, stop: CancellationToken) {
        let mut sighting = self.look(Duration::ZERO);
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(ended) = self.turns.join_next() => match ended {
                    Ok((turn, rest)) => self.end_turn(turn, rest),
                    Err(panic) => std::panic::resume_unwind(panic.into_panic()),
                },
                seen = &mut sighting => {
                    let seen = seen.unwrap_or_else(|it| Err(Error::Damaged(it.to_string())));
                    let pause = self.end_poll(seen);
                    sighting = self.look(pause);
                }
            }
            self.start_turns(&stop);
        }
        _ = timeout(STOPPING_GRACE, async { while self.turns.join_next().await.is_some() {} })
            .await;
    }

    /// Returns the pause before the next.
    fn end_poll(&mut self, seen: Result<Sighting, Error>) -> Duration {
        match seen {
            Ok(seen) => self.note(seen),
            Err(error) => {
                self.warn(None, &error.to_string());
                // Any book may have moved meanwhile.
                (self.reach, self.reread) = (REACH, REREAD);
            }
        }
        let is_out = self.books.values().any(|it| it.failures > 0 && !it.was_refused);
        if is_out { OUTAGE_POLL } else { POLL }
    }

    fn look(&mut self, pause: Duration) -> AbortOnDropHandle<Result<Sighting, Error>> {
        let relay = self.relay.clone();
        let time = Instant::now() + pause;
        let (reach, rereads_positions) = (self.reach.at(time), self.reread.take_if_due(time));
        AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(pause).await;
            let mut positions = BTreeMap::new();
            if rereads_positions {
                positions = relay.records.positions().await?;
            }
            let heads = try_join_all(relay.feeds.iter().map(|feed| relay.heads(feed, reach)));
            Ok(Sighting { heads: heads.await?.concat(), positions })
        }))
    }

    fn note(&mut self, Sighting { heads, positions }: Sighting) {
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
        for Progress { book, head, .. } in heads {
            self.books.entry(book).or_default().head = head;
        }
        let owed_since = self.behind().filter_map(|(_, it)| it.owed_since).min();
        self.relay.gauges.lock().owed_since = owed_since;
    }

    fn behind(&self) -> impl Iterator<Item = (&BookId, &Follower)> {
        self.books.iter().filter(|(_, follower)| follower.position.through < follower.head)
    }

    fn start_turns(&mut self, stop: &CancellationToken) {
        let now = Instant::now();
        let ready = self.behind().filter(|(_, it)| !it.is_in_turn && it.due <= Some(now));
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
                stop: stop.clone(),
                book,
            };
            self.turns.spawn(async move {
                let rest = turn.run().await;
                (turn, rest)
            });
        }
    }

    fn end_turn(&mut self, Turn { book, position, .. }: Turn<H>, rest: Result<Rest, Error>) {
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
