//! A book's events, read from its journal.
//!
//! A journal has no gap, so a cursor cannot skip. Readers ask the lane only for its head, and
//! leave nothing with it, so a slow one costs a sale nothing.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use rushlane_core::{Book, Event, Page, Rejection, check, events};
use tokio::time::{Instant, sleep, sleep_until};

use crate::store::{BookId, Entry, Link};
use crate::{Config, Error, Lanes};

const MAX_WAIT: Duration = Duration::from_secs(60);
/// How often waiting readers look for other instances' entries.
const POLL: Duration = Duration::from_millis(200);
const STALE_READ_PAUSE: Duration = Duration::from_millis(5);
const EVENT_OVERHEAD_BYTES: usize = 160;

/// The place just after an event. The token tells a cursor of this journal from one of another
/// book, or of a history that a restore has replaced.
#[derive(Clone, Copy, Default)]
struct Cursor {
    entry: Link,
    index: usize,
}

impl Cursor {
    const START: &str = "0";

    fn parse(text: &str) -> Option<Self> {
        if text == Self::START {
            return Some(Self::default());
        }
        let [n, index, token] = text.splitn(3, '-').collect::<Vec<_>>().try_into().ok()?;
        let token = u64::from_str_radix(token, 16).ok()?.cast_signed();
        let entry = Link { n: n.parse().ok().filter(|&n| n > 0)?, token };
        Some(Self { entry, index: index.parse().ok()? })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.entry {
            Link { n: 0, .. } => formatter.write_str(Self::START),
            Link { n, token } => write!(formatter, "{n:012}-{:06}-{token:016x}", self.index),
        }
    }
}

fn bad_cursor() -> Error {
    Rejection::invalid("after", "is not a cursor of this book's events").into()
}

/// An entry without its body, and its events.
struct Decoded {
    entry: Entry,
    events: Vec<Event>,
    bytes: usize,
}

/// Entries that were read lately. One may hold thousands of events, and so serve many pages.
pub(crate) struct Feed {
    recent: Mutex<Recent>,
    max_bytes: usize,
    started: Instant,
}

#[derive(Default)]
struct Recent {
    entries: LinkedHashMap<(BookId, u64), Arc<Decoded>>,
    bytes: usize,
}

impl Feed {
    pub fn new(config: &Config) -> Self {
        Self {
            recent: Mutex::default(),
            max_bytes: config.cache_bytes / 4,
            started: Instant::now(),
        }
    }

    fn get(&self, book: &BookId, n: u64) -> Option<Arc<Decoded>> {
        self.recent.lock().entries.to_back(&(book.clone(), n)).cloned()
    }

    fn decode<B: Book>(&self, book: &BookId, entry: Entry) -> Result<Arc<Decoded>, Error> {
        entry.check_format()?;
        let id = |index| Cursor { entry: entry.link, index }.to_string();
        let events = events::read::<B>(&entry.body, entry.at, id);
        let events = events.map_err(|cause| entry.unreadable(&cause))?;
        let data_bytes: usize = events.iter().map(|event| event.data_json().len()).sum();
        let bytes = data_bytes + (events.len() + 1) * EVENT_OVERHEAD_BYTES;
        let key = (book.clone(), entry.link.n);
        let entry = Entry { body: bytes::Bytes::new(), ..entry };
        let decoded = Arc::new(Decoded { entry, events, bytes });

        let mut recent = self.recent.lock();
        let replaced = recent.entries.insert(key, Arc::clone(&decoded));
        recent.bytes = recent.bytes + bytes - replaced.map_or(0, |it| it.bytes);
        while recent.bytes > self.max_bytes
            && let Some((_, oldest)) = recent.entries.pop_front()
        {
            recent.bytes -= oldest.bytes;
        }
        Ok(decoded)
    }

    /// All readers poll at the same moments, so that one read of the store answers them all.
    fn next_poll(&self) -> Instant {
        let polls = self.started.elapsed().as_millis() / POLL.as_millis() + 1;
        self.started + Duration::from_millis((polls * POLL.as_millis()) as u64)
    }
}

impl<B: Book> Lanes<B> {
    /// The events after a cursor, including everything that was acknowledged before the call.
    /// If there is none, it waits up to `wait` for one. The page always has a `next`.
    pub async fn events(
        &self,
        name: &str,
        after: Option<&str>,
        limit: usize,
        wait: Duration,
    ) -> Result<Page<Event>, Error> {
        check::page_limit(limit)?;
        if wait > MAX_WAIT {
            return Err(Rejection::invalid("wait", "must be at most 60 seconds").into());
        }
        let cursor = Cursor::parse(after.unwrap_or(Cursor::START)).ok_or_else(bad_cursor)?;
        let give_up = Instant::now() + wait;
        let (mut data, mut read_to) = (Vec::new(), 0);
        loop {
            let mailbox = self.mailbox(name);
            let head_moved =
                OptionFuture::from(mailbox.as_ref().map(|it| it.head_moved.notified()));
            let read = async {
                let head = self.head(name).await?;
                if head == 0 {
                    return Err(Rejection::not_found(B::FAMILY.trim_end_matches('s'), name).into());
                }
                if head > read_to {
                    data = self.read_events(name, cursor, head, limit).await?;
                }
                Ok(head)
            };
            read_to = self.within_deadline(read).await?;
            if !data.is_empty() || Instant::now() >= give_up {
                break;
            }
            tokio::select! {
                biased;
                () = self.shared.closing.cancelled() => break,
                Some(()) = head_moved => {}
                () = sleep_until(self.feed.next_poll().min(give_up)) => {}
            }
        }
        let next = data.last().map_or_else(|| cursor.to_string(), |event| event.id.clone());
        Ok(Page { data, next: Some(next) })
    }

    async fn read_events(
        &self,
        name: &str,
        cursor: Cursor,
        head: u64,
        limit: usize,
    ) -> Result<Vec<Event>, Error> {
        if cursor.entry.n > head {
            return Err(bad_cursor());
        }
        let book = BookId::new(B::FAMILY, name);
        let (mut events, mut previous) = (Vec::new(), cursor.entry);
        let mut fetched = Vec::new().into_iter();
        // An entry may hold one event or thousands, so reads start short and grow.
        let mut read_length = 1;
        let mut n = cursor.entry.n.max(1);
        let mut bytes = 0;
        while n <= head && events.len() < limit && bytes < check::PAGE_BYTES {
            let decoded = if let Some(entry) = fetched.next() {
                self.feed.decode::<B>(&book, entry)?
            } else if let Some(decoded) = self.feed.get(&book, n) {
                decoded
            } else {
                let read = self.shared.list(|store| {
                    let book = book.clone();
                    async move { store.entries(&book, n - 1, read_length).await }
                });
                fetched = read.await?.into_iter();
                read_length = (read_length * 4).min(self.shared.config.page_length);
                if fetched.len() == 0 {
                    sleep(STALE_READ_PAUSE).await;
                }
                continue;
            };
            let Decoded { entry, events: all, .. } = &*decoded;
            let unread = if n > cursor.entry.n {
                entry.check_follows(previous).map(|()| &all[..])?
            } else if entry.link == cursor.entry && cursor.index < all.len() {
                &all[cursor.index + 1..]
            } else {
                return Err(bad_cursor());
            };
            for event in unread.iter().take(limit - events.len()) {
                if bytes < check::PAGE_BYTES {
                    bytes += event.data_json().len();
                    events.push(event.clone());
                }
            }
            (previous, n) = (entry.link, n + 1);
        }
        Ok(events)
    }
}
