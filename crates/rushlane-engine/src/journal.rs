//! Reading and extending a journal without ever accepting a gap or a fork (invariant 2).

use std::sync::Arc;

use rushlane_core::Kind;
use rushlane_core::body::{self, BodyRecord};

use crate::book_store::BookStore;
use crate::retry::Patience;
use crate::store::{
    Appended, BookId, ENTRY_PAGE_BYTES, Entry, FORMAT, Link, StoreError, StoreResult,
};
use crate::{Error, Store};

/// Whose entry has the number that an append was for.
pub(crate) enum Outcome {
    Mine,
    /// A rival's. These are the entries from that number on.
    Taken(Vec<Entry>),
}

/// What a never-stale read found beyond an entry.
#[derive(Clone, Copy)]
pub(crate) struct Newest {
    /// The newest entry seen.
    pub n: u64,
    /// Whether no newer one existed.
    pub is_last: bool,
}

impl Entry {
    pub(crate) fn check_format(&self) -> Result<(), Error> {
        let Self { format, link: Link { n, .. }, .. } = *self;
        if format > FORMAT {
            return Err(Error::Damaged(format!(
                "entry {n} has storage format {format}, and this release reads up to {FORMAT}; \
                 upgrade Rushlane"
            )));
        }
        Ok(())
    }

    pub(crate) fn check_follows(&self, head: Link) -> Result<(), Error> {
        self.check_format()?;
        let fault = if self.link.n != head.n + 1 {
            format!("the journal has a gap: entry {} is missing", head.n + 1)
        } else if self.previous != head.token {
            format!("the journal has a fork: entry {} does not follow entry {}", head.n + 1, head.n)
        } else {
            return Ok(());
        };
        Err(Error::Damaged(fault))
    }

    pub(crate) fn records(&self, kinds: &[&'static Kind]) -> Result<Vec<BodyRecord<'_>>, Error> {
        body::records(&self.body, kinds).map_err(|cause| self.unreadable(&cause))
    }

    pub(crate) fn unreadable(&self, cause: &str) -> Error {
        Error::Damaged(format!("entry {} is unreadable: {cause}", self.link.n))
    }
}

impl BookStore {
    /// Whether more entries may follow `page`.
    pub fn is_full_page(&self, page: &[Entry]) -> bool {
        page.len() >= self.shared.config.page_length
            || page.iter().map(|entry| entry.body.len()).sum::<usize>() >= ENTRY_PAGE_BYTES
    }

    /// Checks that `head` is still in the journal, and looks for entries beyond it.
    pub async fn newest(&self, head: Link) -> Result<Newest, Error> {
        let limit = self.shared.config.page_length.max(2);
        self.call(Patience::LANE, |store, book| async move {
            let links = links_from(&*store, &book, head, limit).await?;
            let n = links.last().map_or(0, |link| link.n);
            Ok(Newest { n, is_last: links.len() < limit })
        })
        .await
    }

    /// Sends the same entry until the store says whose the number is. After an error, the entry
    /// may be in the journal or may yet arrive there.
    pub async fn append(&self, entry: &Entry) -> Result<Outcome, Error> {
        let limit = self.shared.config.page_length;
        let attempt = |store: Arc<dyn Store>, earlier_attempts| {
            let (book, entry) = (self.book.clone(), entry.clone());
            async move {
                let head = Link { n: entry.link.n - 1, token: entry.previous };
                if earlier_attempts > 0 {
                    // The outage may have been a restore, and appending would then leave a gap.
                    links_from(&*store, &book, head, 1).await?;
                }
                if store.append(&book, &entry).await? == Appended::Durable {
                    return Ok(Outcome::Mine);
                }
                let entries = store.entries(&book, head.n, limit).await?;
                match entries.first() {
                    None => Err(StoreError::Unavailable(format!(
                        "entry {} of {book} is not durable yet",
                        entry.link.n
                    ))),
                    Some(first) if first.link == entry.link => Ok(Outcome::Mine),
                    Some(_) => Ok(Outcome::Taken(entries)),
                }
            }
        };
        self.shared.call(Patience::LANE, attempt).await
    }
}

async fn links_from(
    store: &dyn Store,
    book: &BookId,
    head: Link,
    limit: usize,
) -> StoreResult<Vec<Link>> {
    let links = store.links(book, head.n, limit).await?;
    if head.n > 0 && links.first() != Some(&head) {
        return Err(StoreError::Damaged(format!(
            "entry {} has left the journal; if the store was restored, restart every instance",
            head.n
        )));
    }
    Ok(links)
}
