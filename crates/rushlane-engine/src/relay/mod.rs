//! Hands books' events to a handler: at least once, and in order per book. An event that the
//! handler keeps refusing is set aside instead.
//!
//! A relay reads journals and opens no lane, so nothing that it does or fails to do reaches a sale.
//! Every copy starts from a saved position, before which everything was handed over, and goes on in
//! order. So first deliveries are in order even if two copies run at once, and the lease that picks
//! one of them only saves duplicates.

mod admin;
mod handler;
mod lead;
mod records;
mod turn;

use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rushlane_core::{Millis, Rejection, check};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

pub use admin::{Lag, SetAside};
pub use handler::{Failure, Handler};
pub use records::KINDS;

use crate::book_store::BookStore;
use crate::retry::Patience;
use crate::store::{BookId, Progress, Scope};
use crate::{Error, Feed, Store};
use lead::Leader;
use records::Records;

const FAMILY: &str = "relays";
const LEASE: Duration = Duration::from_secs(2);
const LEASE_RENEWAL: Duration = Duration::from_millis(400);

/// A named position in every book, kept in the store. Clones are the same relay.
#[derive(Clone)]
pub struct Relay {
    records: Records,
    feeds: Arc<[Arc<Feed>]>,
    books: Arc<[String]>,
    types: Arc<[String]>,
    set_aside_after: Duration,
    starts_now: bool,
    gauges: Arc<Mutex<Gauges>>,
    /// The instance closes once nothing holds it.
    _instance: Arc<dyn Send + Sync>,
}

/// What one copy of a relay has done since it was made.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Gauges {
    /// Whether this copy delivers. The others stand by.
    pub is_active: bool,
    /// Events that the handler took.
    pub delivered: u64,
    /// Attempts that failed.
    pub failures: u64,
    /// Events that were set aside.
    pub set_aside: u64,
    /// The age of the oldest event that this copy owes.
    pub lag: Duration,
    owed_since: Option<Millis>,
}

impl Relay {
    /// The relay `name` over `feeds`, of which there is at least one.
    #[doc(hidden)]
    pub fn new(
        name: &str,
        feeds: Vec<Arc<Feed>>,
        instance: Arc<dyn Send + Sync>,
    ) -> Result<Self, Rejection> {
        check::book_name("relay", name)?;
        let shared = Arc::clone(&feeds[0].shared);
        Ok(Self {
            records: Records(BookStore { shared, book: BookId::new(FAMILY, name) }),
            feeds: feeds.into(),
            books: Arc::default(),
            types: Arc::default(),
            set_aside_after: Duration::from_secs(600),
            starts_now: false,
            gauges: Arc::default(),
            _instance: instance,
        })
    }

    /// The names of the relays that have run on the store of `feed`.
    #[doc(hidden)]
    pub async fn names(feed: &Feed) -> Result<Vec<String>, Error> {
        let limit = feed.shared.config.page_length;
        let read = |store: Arc<dyn Store>| async move { store.books(FAMILY, "", limit).await };
        let relays = feed.shared.list((BookId::new(FAMILY, ""), "books"), read);
        Ok(relays.await?.iter().map(|relay| relay.name().to_owned()).collect())
    }

    /// Only these books, such as `sales/double11`. A `*` at the end stands for any rest, as in
    /// `sales/*`. By default, every book. Books that are created later count too.
    pub fn books(self, books: impl IntoIterator<Item: Into<String>>) -> Result<Self, Rejection> {
        let books: Arc<[String]> = books.into_iter().map(Into::into).collect();
        // A misfit is not quoted, because it may be a misplaced secret.
        for book in books.iter() {
            let (family, name) = book.split_once('/').unwrap_or_default();
            let name =
                name.strip_suffix('*').map_or(name, |it| if it.is_empty() { "any" } else { it });
            if self.feeds.iter().all(|feed| feed.family != family)
                || check::book_name("", name).is_err()
            {
                return Err(Rejection::invalid("book", "must be sales/NAME or ledgers/NAME"));
            }
        }
        Ok(Self { books, ..self })
    }

    /// Only events of these types, such as `claim.confirmed` or `claim.*`. By default, every type.
    pub fn types(self, types: impl IntoIterator<Item: Into<String>>) -> Result<Self, Rejection> {
        let types: Arc<[String]> = types.into_iter().map(Into::into).collect();
        // A misspelt type would pass over every event, in silence.
        let known = || self.feeds.iter().flat_map(|feed| feed.event_types).copied();
        if let Some(unknown) = types.iter().find(|it| !known().any(|kind| matches(it, kind))) {
            let known = known().collect::<Vec<_>>().join(", ");
            return Err(Rejection::invalid("type", format!("{unknown:?} is not one of {known}")));
        }
        Ok(Self { types, ..self })
    }

    /// An event that is [refused](Failure::refused) for this long is set aside, and its book goes
    /// on. The default is 10 minutes. It doubles, up to 16 times as long, while no event is taken.
    #[must_use]
    pub fn set_aside_after(self, set_aside_after: Duration) -> Self {
        Self { set_aside_after, ..self }
    }

    /// A relay that has never run passes over the events that are there when it first does.
    #[must_use]
    pub fn starting_now(self) -> Self {
        Self { starts_now: true, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.records.0.book.name()
    }

    /// What this copy has done, and how far it is behind. This costs no call to the store.
    pub fn gauges(&self) -> Gauges {
        let gauges = self.gauges.lock().clone();
        Gauges { lag: gauges.owed_since.map_or(Duration::ZERO, |it| self.age(it)), ..gauges }
    }

    /// Delivers until `stop` resolves or the instance closes, through any outage. A new relay starts
    /// at the beginning of each book. Of the copies that run under one name, one delivers, and
    /// another takes over within about 2 s. A panic of the handler passes to the caller.
    pub async fn run(&self, handler: impl Handler, stop: impl Future<Output = ()>) {
        let (store, handler) = (&self.records.0, Arc::new(handler));
        let (holder, stopping) = (store.shared.token(), store.shared.closing.child_token());
        let mut work = pin!(async {
            while stopping.run_until_cancelled(self.await_lease(holder)).await.is_some() {
                tracing::info!(relay = self.name(), "this copy delivers");
                self.gauges.lock().is_active = true;
                let lost = stopping.child_token();
                let leader = Leader::new(self.clone(), Arc::clone(&handler));
                tokio::join!(biased; leader.run(lost.clone()), self.keep_lease(holder, &lost));
                let mut gauges = self.gauges.lock();
                (gauges.is_active, gauges.owed_since) = (false, None);
            }
        });
        tokio::select! {
            biased;
            () = &mut work => {}
            () = stop => {
                stopping.cancel();
                work.await;
            }
        }
        _ = store.shared.within_deadline(store.end_lease(holder, LEASE)).await;
    }

    async fn await_lease(&self, holder: i64) {
        let store = &self.records.0;
        while store.register().await.is_err() {
            sleep(LEASE_RENEWAL).await;
        }
        while store.lease(holder, LEASE).await != Ok(true) || self.begin().await.is_err() {
            sleep(LEASE_RENEWAL / 2).await;
        }
    }

    async fn keep_lease(&self, holder: i64, lost: &CancellationToken) {
        let keep = async {
            sleep(LEASE_RENEWAL).await;
            while self.records.0.lease(holder, LEASE).await != Ok(false) {
                sleep(LEASE_RENEWAL).await;
            }
            tracing::info!(relay = self.name(), "another copy has taken over");
        };
        lost.run_until_cancelled(keep).await;
        lost.cancel();
    }

    /// The heads of this relay's books in one family.
    async fn heads(&self, feed: &Feed, scope: Scope) -> Result<Vec<Progress>, Error> {
        let Feed { family, shared, .. } = feed;
        let (family, mut heads) = (*family, Vec::new());
        if self.books.is_empty() || self.books.iter().any(|book| book.starts_with(family)) {
            let read = |store: Arc<dyn Store>, _| {
                let scope = scope.clone();
                async move { store.progress(family, scope).await }
            };
            heads = shared.call(Patience::BULK, read).await?;
        }
        heads.retain(|progress| self.wants_book(progress.book.as_str()));
        Ok(heads)
    }

    fn feed_of(&self, book: &BookId) -> Result<&Feed, Error> {
        let feed = self.feeds.iter().find(|feed| book.as_str().starts_with(feed.family));
        Ok(feed.ok_or_else(|| Rejection::not_found("book", book.as_str()))?)
    }

    fn wants_book(&self, book: &str) -> bool {
        self.books.is_empty() || self.books.iter().any(|pattern| matches(pattern, book))
    }

    fn wants_type(&self, kind: &str) -> bool {
        self.types.is_empty() || self.types.iter().any(|pattern| matches(pattern, kind))
    }

    fn age(&self, time: Millis) -> Duration {
        self.records.0.shared.clock.now().since(time)
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Relay").field(&self.name()).finish()
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
}
