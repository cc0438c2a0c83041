//! The records that a relay keeps in the store. They belong to the book `relays/NAME`, which has no
//! journal.

use std::collections::BTreeMap;

use rushlane_core::{Kind, Millis, check};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::book_store::BookStore;
use crate::feed::Cursor;
use crate::store::{BookId, Change, Stored};

pub(super) const FAMILY: &str = "relays";
const SETTINGS: &Kind = &Kind::new("relays", "key");
const CURSORS: &Kind = &Kind::new("relay_cursors", "source");
const SET_ASIDE: &Kind = &Kind::new("relay_set_aside", "key");
/// Every kind of record that a relay stores.
pub const KINDS: &[&Kind] = &[SETTINGS, CURSORS, SET_ASIDE];

/// The key of the request to resend. It sorts after `settings`, which is read as the first record of its kind.
const RESEND_KEY: &str = "to_resend";

/// The low bits of a position's version count its saves, and the bits above them are its epoch. A
/// replay starts a new epoch, so a copy that has not noticed the replay cannot undo it by saving.
const SAVE_BITS: u32 = 36;

/// How far one book's events have been delivered.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    #[serde(skip)]
    version: u64,
    /// Every event up to this one is delivered, filtered out or set aside.
    pub cursor: String,
    /// The entries up to this one hold no further event.
    pub through: u64,
    /// When the next event was first refused. It is stored so that restarts do not reset the clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_at: Option<Millis>,
    /// The id of the event that was not taken, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<(String, String)>,
    /// The number of events that were set aside since the handler last took one.
    pub set_aside_in_a_row: u32,
}

impl Default for Position {
    fn default() -> Self {
        let cursor = Cursor::START.to_owned();
        Self {
            version: 0,
            cursor,
            through: 0,
            refused_at: None,
            failure: None,
            set_aside_in_a_row: 0,
        }
    }
}

impl Position {
    /// Whether this stored position should replace `own`, the position that a running copy uses.
    pub fn overrides(&self, own: &Self) -> bool {
        // If two copies save the same version, the store keeps only the first, so an equal version
        // can differ too.
        self.version >= own.version && self != own
    }

    pub fn is_replay_of(&self, own: &Self) -> bool {
        self.version >> SAVE_BITS > own.version >> SAVE_BITS
    }

    pub fn replay_from(&self, cursor: Cursor) -> Self {
        let version = ((self.version >> SAVE_BITS) + 1) << SAVE_BITS;
        Self { version, ..Self::first(cursor) }
    }

    /// A position just after `cursor`. It has the lowest version, so saving it never replaces a
    /// stored position.
    pub fn first(cursor: Cursor) -> Self {
        let through = cursor.entry.n.saturating_sub(1);
        Self { cursor: cursor.to_string(), through, ..Self::default() }
    }

    pub fn advance(&mut self, cursor: &str, through: u64) {
        *self =
            Self { version: self.version, cursor: cursor.to_owned(), through, ..Self::default() };
    }
}

/// An event that was set aside. Its key is its book, a tab and its id.
#[derive(Serialize, Deserialize)]
pub(super) struct SetAsideRecord {
    pub r#type: String,
    pub cause: String,
    pub set_aside_at: Millis,
}

/// The settings of the copy that last delivered. They let any process work out what is still to be
/// delivered.
#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    pub books: Vec<String>,
}

/// Whether a relay for these patterns delivers `book`.
pub(super) fn covers(patterns: &[String], book: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| check::matches_pattern(pattern, book))
}

#[derive(Clone)]
pub(super) struct Records(pub BookStore);

impl Records {
    /// Makes later reads include every record that any process has saved so far.
    pub async fn catch_up(&self) -> Result<(), Error> {
        self.0.register().await?;
        self.0.catch_up().await
    }

    /// `None` if no copy has ever delivered.
    pub async fn settings(&self) -> Result<Option<Settings>, Error> {
        self.0.scan(SETTINGS, "", 1).await?.first().map(decode).transpose()
    }

    pub async fn save_settings(&self, settings: &Settings) -> Result<(), Error> {
        // The record's version is the current time. It must also exceed the stored version, which
        // may come from a clock that had jumped ahead.
        let stored = self.0.scan(SETTINGS, "", 1).await?.first().map_or(0, |record| record.n);
        let n = self.0.shared.clock.now().0.unsigned_abs().max(stored + 1);
        self.put(SETTINGS, "settings", n, settings).await
    }

    pub async fn resend_version(&self) -> Result<u64, Error> {
        let record = self.0.load(SETTINGS, [RESEND_KEY.into()].into()).await?.pop();
        Ok(record.map_or(0, |record| record.n))
    }

    pub async fn save_resend_version(&self, version: u64) -> Result<(), Error> {
        self.put(SETTINGS, RESEND_KEY, version, &serde_json::Map::new()).await
    }

    pub async fn positions(&self) -> Result<BTreeMap<BookId, Position>, Error> {
        let (mut positions, mut after) = (BTreeMap::new(), String::new());
        let limit = self.0.shared.config.page_length;
        loop {
            let page = self.0.scan(CURSORS, &after, limit).await?;
            for record in &page {
                let position = Position { version: record.n, ..decode(record)? };
                positions.insert(record.key.as_str().into(), position);
            }
            match page.last() {
                Some(last) if page.len() == limit => after = last.key.to_string(),
                _ => return Ok(positions),
            }
        }
    }

    pub async fn position(&self, book: &BookId) -> Result<Position, Error> {
        let record = self.0.load(CURSORS, [book.as_str().into()].into()).await?.pop();
        record.map_or(Ok(Position::default()), |record| {
            Ok(Position { version: record.n, ..decode(&record)? })
        })
    }

    pub async fn save(&self, book: &BookId, position: &mut Position) -> Result<(), Error> {
        position.version += 1;
        self.put(CURSORS, book.as_str(), position.version, position).await
    }

    pub async fn set_aside(
        &self,
        book: &BookId,
        id: &str,
        record: &SetAsideRecord,
    ) -> Result<(), Error> {
        self.put(SET_ASIDE, &format!("{book}\t{id}"), 1, record).await
    }

    /// A page of the events that are set aside, each with its book and id.
    pub async fn set_aside_page(
        &self,
        after: Option<(&str, &str)>,
        limit: usize,
    ) -> Result<Vec<(String, String, SetAsideRecord)>, Error> {
        let after = after.map(|(book, id)| format!("{book}\t{id}")).unwrap_or_default();
        let read = |record: &Stored| {
            let (book, id) = record.key.split_once('\t').unwrap_or_default();
            Ok((book.to_owned(), id.to_owned(), decode(record)?))
        };
        self.0.scan(SET_ASIDE, &after, limit).await?.iter().map(read).collect()
    }

    /// The ids and the records of one book's events that are set aside, in order.
    pub async fn set_aside_in(
        &self,
        book: &BookId,
    ) -> Result<Vec<(String, SetAsideRecord)>, Error> {
        let (mut all, limit) = (Vec::<(String, _)>::new(), self.0.shared.config.page_length);
        loop {
            let (after, length) = ((book.as_str(), all.last().map_or("", |(id, _)| id)), all.len());
            let page = self.set_aside_page(Some(after), limit).await?.into_iter();
            all.extend(page.filter(|it| it.0 == book.as_str()).map(|(_, id, record)| (id, record)));
            if all.len() < length + limit {
                return Ok(all);
            }
        }
    }

    /// Changes the record of an event, if that is still set aside.
    pub async fn replace_set_aside(
        &self,
        book: &str,
        id: &str,
        record: &SetAsideRecord,
    ) -> Result<(), Error> {
        let record = encode(&format!("{book}\t{id}"), 1, record);
        self.0.repair(SET_ASIDE, &record.key, 1, Some(&record)).await
    }

    pub async fn remove_set_aside(&self, book: &str, id: &str) -> Result<(), Error> {
        self.0.repair(SET_ASIDE, &format!("{book}\t{id}"), 1, None).await
    }

    async fn put(
        &self,
        kind: &'static Kind,
        key: &str,
        n: u64,
        record: &impl Serialize,
    ) -> Result<(), Error> {
        Ok(self.0.save(kind, &[Change { record: encode(key, n, record), is_new: n == 1 }]).await?)
    }
}

fn encode(key: &str, n: u64, record: &impl Serialize) -> Stored {
    Stored {
        key: key.into(),
        n,
        json: serde_json::to_vec(record).expect("records are plain data").into(),
    }
}

fn decode<T: DeserializeOwned>(record: &Stored) -> Result<T, Error> {
    serde_json::from_slice(&record.json).map_err(|cause| {
        Error::Damaged(format!("the relay's record {:?} is unreadable: {cause}", record.key))
    })
}
