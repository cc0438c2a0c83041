//! Delivers books' events to a handler, at least once and in order per book. An event that the
//! handler keeps refusing is set aside instead.
//!
//! A relay reads journals and opens no lane, so it cannot affect a sale, even when it fails.
//! Several processes may each run a copy of the same relay. Every copy starts from a saved
//! position, before which everything has been delivered, and continues in order. First deliveries
//! are therefore in order even if two copies run at once. The lease that picks one copy only avoids
//! duplicates.

mod admin;
mod delivery;
mod dispatcher;
mod handler;
mod lease;
mod readers;
mod records;
mod resend_request;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rushlane_core::{Millis, Rejection, check};

pub use admin::{Lag, SetAside};
pub use handler::{Failure, Handler};
pub(crate) use readers::Readers;
pub use records::KINDS;
pub use resend_request::ResendRequest;

use crate::book_store::BookStore;
use crate::retry::RetryPolicy;
use crate::store::{BookId, Progress, Scope};
use crate::{Error, Feed, Store};
use records::{FAMILY, Records, covers};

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
    /// This keeps the instance open, because it closes when its last reference is dropped.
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
    /// The age of the oldest event that this copy has yet to deliver.
    pub lag: Duration,
    undelivered_since: Option<Millis>,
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

    /// Limits the relay to these books, such as `sales/double11`. A `*` at the end matches any
    /// suffix, as in `sales/*`. The default is every book. Books that are created later are
    /// included.
    pub fn books(self, books: impl IntoIterator<Item: Into<String>>) -> Result<Self, Rejection> {
        let books: Arc<[String]> = books.into_iter().map(Into::into).collect();
        // The error does not quote an invalid value, because it may be a secret that was passed by
        // mistake.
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

    /// Limits the relay to events of these types, such as `claim.confirmed` or `claim.*`. The
    /// default is every type.
    pub fn types(self, types: impl IntoIterator<Item: Into<String>>) -> Result<Self, Rejection> {
        let types: Arc<[String]> = types.into_iter().map(Into::into).collect();
        // A misspelt type would silently skip every event.
        let known = || self.feeds.iter().flat_map(|feed| feed.event_types).copied();
        if let Some(unknown) =
            types.iter().find(|it| !known().any(|kind| check::matches_pattern(it, kind)))
        {
            let known = known().collect::<Vec<_>>().join(", ");
            return Err(Rejection::invalid("type", format!("{unknown:?} is not one of {known}")));
        }
        Ok(Self { types, ..self })
    }

    /// An event that is [refused](Failure::refused) for this long is set aside, and its book's
    /// later events are delivered. The default is 10 minutes. While the handler takes no event, the
    /// time doubles with each event that is set aside, up to 16 times as long.
    #[must_use]
    pub fn set_aside_after(self, set_aside_after: Duration) -> Self {
        Self { set_aside_after, ..self }
    }

    /// Makes a relay that has never run skip the events that exist when it first runs.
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
        Gauges { lag: gauges.undelivered_since.map_or(Duration::ZERO, |it| self.age(it)), ..gauges }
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
            heads = shared.call(RetryPolicy::BULK, read).await?;
        }
        heads.retain(|progress| self.wants_book(progress.book.as_str()));
        Ok(heads)
    }

    fn feed_of(&self, book: &BookId) -> Result<&Feed, Error> {
        let feed = self.feeds.iter().find(|feed| book.as_str().starts_with(feed.family));
        Ok(feed.ok_or_else(|| Rejection::not_found("book", book.as_str()))?)
    }

    fn wants_book(&self, book: &str) -> bool {
        covers(&self.books, book)
    }

    fn wants_type(&self, kind: &str) -> bool {
        self.types.is_empty()
            || self.types.iter().any(|pattern| check::matches_pattern(pattern, kind))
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
