//! Inspects and controls a relay from any process.

use std::cmp::Reverse;

use futures_util::future::try_join_all;
use jiff::Timestamp;
use rushlane_core::Rejection;
use serde::Serialize;

use super::handler::call_handler;
use super::records::{Position, SetAsideRecord, Settings};
use super::{Failure, Handler, Relay};
use crate::Error;
use crate::feed::Cursor;
use crate::store::{BookId, Progress, Scope};

/// How far a relay is behind in one book.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lag {
    /// The book, as `sales/NAME` or `ledgers/NAME`.
    pub book: String,
    /// The id of the last event that was delivered, filtered out or set aside.
    pub cursor: String,
    /// The number of journal entries that are not fully processed. Each holds one batch's events.
    pub entries: u64,
    /// The age of the first of those entries.
    pub seconds: f64,
    /// Why the next event was not taken.
    pub failure: Option<String>,
    /// That event's id. A replay from this id skips the event.
    pub failing_event: Option<String>,
}

/// An event that a relay has stopped trying to deliver.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SetAside {
    /// Its book.
    pub book: String,
    /// Its id.
    pub id: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: String,
    /// The last failure.
    pub cause: String,
    /// When it was set aside.
    pub at: Timestamp,
}

impl Relay {
    /// Whether a relay of this name has ever run.
    pub async fn has_begun(&self) -> Result<bool, Error> {
        Ok(self.records.settings().await?.is_some())
    }

    /// The lag in each of this relay's books, as saved in the store.
    pub async fn lag(&self) -> Result<Vec<Lag>, Error> {
        self.lag_with_ages(usize::MAX).await
    }

    /// Like [`Relay::lag`], but `seconds` is set only for the `count` books that are the most entries behind.
    /// Each of those costs a read.
    #[doc(hidden)]
    pub async fn lag_with_ages(&self, count: usize) -> Result<Vec<Lag>, Error> {
        let (mut positions, mut lags) = (self.records.positions().await?, Vec::new());
        for Progress { book, head, .. } in self.all_heads().await? {
            let Position { cursor, through, failure, .. } =
                positions.remove(&book).unwrap_or_default();
            let (book, entries) = (book.to_string(), head.saturating_sub(through));
            let (failing_event, failure) = failure.unzip();
            lags.push((
                through,
                Lag { book, cursor, entries, seconds: 0.0, failure, failing_event },
            ));
        }
        let mut behind = Vec::from_iter(lags.iter_mut().filter(|(_, lag)| lag.entries > 0));
        behind.sort_by_key(|(_, lag)| Reverse(lag.entries));
        for (through, lag) in behind.into_iter().take(count) {
            let book = BookId::from(lag.book.as_str());
            let next = self.feed_of(&book)?.fetch(&book, *through + 1..*through + 2).await?;
            lag.seconds = next.first().map_or(0.0, |entry| self.age(entry.at).as_secs_f64());
        }
        Ok(lags.into_iter().map(|(_, lag)| lag).collect())
    }

    /// Moves the position in this relay's books to just after the event `cursor`, back or forward.
    /// `"0"` is the start and `"now"` the end; any other cursor needs exactly one book. A running
    /// copy follows within about 2 s. Returns the number of books.
    pub async fn replay_from(&self, cursor: &str) -> Result<usize, Error> {
        let heads = self.all_heads().await?;
        if !["0", "now"].contains(&cursor) && heads.len() != 1 {
            let reason = "an event's id is a cursor of one book; name that book, which must exist";
            return Err(Rejection::invalid("cursor", reason).into());
        }
        // After a stale read, this replay would get the same epoch as the previous one, and the
        // store would ignore it.
        self.records.catch_up().await?;
        let positions = self.records.positions().await?;
        for Progress { book, head, .. } in &heads {
            let target = self.locate(book, *head, cursor).await?;
            let mut position = positions.get(book).cloned().unwrap_or_default().replay_from(target);
            self.records.save(book, &mut position).await?;
        }
        Ok(heads.len())
    }

    /// The cursor in `book` that an event's id, `"0"` or `"now"` stands for.
    async fn locate(&self, book: &BookId, head: u64, cursor: &str) -> Result<Cursor, Error> {
        let feed = self.feed_of(book)?;
        match cursor {
            Cursor::START => Ok(Cursor::default()),
            "now" => Ok(feed.shared.within_deadline(feed.tail(book, head, 1, head)).await?.1),
            id => {
                let event = async { feed.event(book, Cursor::parse(id)?).await };
                Cursor::parse(
                    &event
                        .await
                        .map_err(|error| match error {
                            Error::Rejected(Rejection::InvalidRequest { .. }) => {
                                Rejection::invalid("cursor", format!("is no event of {book}"))
                                    .into()
                            }
                            error => error,
                        })?
                        .id,
                )
            }
        }
    }

    /// Skips the events that exist before any copy has begun to deliver.
    ///
    /// A slow copy may get here after another has begun, and must not skip events that the other
    /// has yet to deliver. It therefore reads the heads before it checks that no copy has begun,
    /// and it never replaces a stored position.
    async fn skip_existing_events(&self) -> Result<(), Error> {
        let heads = self.all_heads().await?;
        self.records.catch_up().await?;
        if !self.has_begun().await? {
            for Progress { book, head, .. } in &heads {
                let mut position = Position::first(self.locate(book, *head, "now").await?);
                self.records.save(book, &mut position).await?;
            }
        }
        Ok(())
    }

    /// Sets the starting positions of a new relay if needed, and saves this copy's settings.
    pub(super) async fn prepare_to_deliver(&self) -> Result<(), Error> {
        if self.starts_now && !self.has_begun().await? {
            self.skip_existing_events().await?;
        }
        self.records.save_settings(&Settings { books: self.books.to_vec() }).await
    }

    /// The events of this relay's books that are set aside, in each book's order.
    pub async fn set_aside(&self) -> Result<Vec<SetAside>, Error> {
        let (mut all, limit) = (Vec::<SetAside>::new(), self.records.0.shared.config.page_length);
        loop {
            let after = all.last().map(|last| (&*last.book, &*last.id));
            let page = self.records.set_aside_page(after, limit).await?;
            let is_last = page.len() < limit;
            all.extend(page.into_iter().map(
                |(book, id, SetAsideRecord { r#type, cause, set_aside_at })| SetAside {
                    book,
                    id,
                    kind: r#type,
                    cause,
                    at: set_aside_at.into(),
                },
            ));
            if is_last {
                all.retain(|event| self.wants_book(&event.book));
                return Ok(all);
            }
        }
    }

    /// Sends an event that was set aside to `handler` once more. If the handler takes it, it is
    /// removed from the list.
    pub async fn resend(
        &self,
        SetAside { book, id, .. }: &SetAside,
        handler: &impl Handler,
    ) -> Result<Result<(), Failure>, Error> {
        let source = BookId::from(book.as_str());
        let event = self.feed_of(&source)?.event(&source, Cursor::parse(id)?).await?;
        Ok(match call_handler(handler, book, &[event]).await {
            Ok(_) => Ok(self.records.remove_set_aside(book, id).await?),
            Err(failure) => Err(failure),
        })
    }

    /// The heads of this relay's books. If no books were given, it uses those of the copy that last
    /// delivered.
    async fn all_heads(&self) -> Result<Vec<Progress>, Error> {
        let stored = if self.books.is_empty() { self.records.settings().await? } else { None };
        let books = stored.map_or_else(|| self.books.clone(), |settings| settings.books.into());
        let relay = Self { books, ..self.clone() };
        let heads =
            try_join_all(self.feeds.iter().map(|feed| relay.heads(feed, Scope::All))).await?;
        let mut heads = heads.concat();
        heads.sort_unstable_by(|a, b| a.book.cmp(&b.book));
        Ok(heads)
    }
}
