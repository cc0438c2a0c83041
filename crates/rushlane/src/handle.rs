//! What the handles of every kind of book share.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use rushlane_core::{Book, Event, Page, PageBudget, Record, Rejection, check};
use rushlane_engine::store::Stored;
use rushlane_engine::{Error, Lanes};

use crate::paging::{Paging, truncate_to_page};

const CONCURRENT_READS: usize = 32;

/// Unwraps the variant of `Reply` that a command is documented to return.
macro_rules! expect_reply {
    ($variant:ident, $reply:expr) => {
        match $reply {
            Reply::$variant(value) => value,
            other => unreachable!("a command gave the wrong kind of reply: {other:?}"),
        }
    };
}
pub(crate) use expect_reply;

/// One book of an instance.
pub(crate) struct Handle<'a, B: Book> {
    pub lanes: &'a Lanes<B>,
    pub name: &'a str,
}

impl<B: Book> Handle<'_, B> {
    pub async fn run(self, command: Result<B::Command, Rejection>) -> Result<B::Reply, Error> {
        self.lanes.submit(self.name, command?).await
    }

    pub fn check_room(self, count: usize) -> Result<(), Error> {
        self.lanes.check_room(self.name, count)
    }

    /// Runs the commands of a batch, whose list is called `field`.
    pub async fn run_all(
        self,
        field: &str,
        commands: impl ExactSizeIterator<Item = Result<B::Command, Rejection>>,
    ) -> Result<Vec<Result<B::Reply, Error>>, Rejection> {
        self.check_name()?;
        check::count(field, commands.len(), 0)?;
        Ok(self.lanes.submit_all(self.name, commands).await)
    }

    /// Reads a page of one kind of record, in the order of their keys. A scan cannot tell a missing
    /// book from an empty one, so `read_settings` runs concurrently to check that it exists.
    pub async fn list<R: Record, T>(
        self,
        read_settings: Result<B::Command, Rejection>,
        paging: &Paging,
        view: impl Fn(&R, &str) -> T,
    ) -> Result<Page<T>, Error> {
        let exists = self.lanes.submit(self.name, read_settings?);
        let scan = self.lanes.within_deadline(self.scan_page::<R>(paging.key()?, paging.limit));
        let (_, Page { data, next, .. }) = tokio::try_join!(biased; exists, scan)?;
        let views = data.iter().map(|stored| {
            let record = R::decode(&stored.key, &stored.json);
            let record = record.map_err(|cause| self.lanes.unreadable(self.name, &cause))?;
            Ok(view(&record, &stored.key))
        });
        Ok(Page::new(views.collect::<Result<_, Error>>()?, next))
    }

    /// Reads the records of one page, while reading as few extra records as possible.
    async fn scan_page<R: Record>(
        &self,
        mut after: String,
        limit: usize,
    ) -> Result<Page<Stored>, Error> {
        let (mut budget, mut records) = (PageBudget::new(limit), Vec::new());
        loop {
            let wanted = if R::CAN_BE_LARGE { budget.next_read_length() } else { limit };
            // Reading one extra record shows whether there is another page.
            let mut read = self.lanes.scan(self.name, R::KIND, &after, wanted + 1).await?;
            let taken = read.iter().take_while(|record| budget.take(record.json.len())).count();
            let (has_ended, length) = (read.len() <= wanted, records.len() + taken);
            let has_surplus = taken < read.len();
            after = read.last().map_or(after, |record| record.key.to_string());
            records.append(&mut read);
            if has_ended || has_surplus {
                return Ok(truncate_to_page(records, length, |record| &record.key));
            }
        }
    }

    pub async fn events(self, paging: &Paging, wait: Duration) -> Result<Page<Event>, Error> {
        self.check_name()?;
        self.lanes.events(self.name, paging.after.as_deref(), paging.limit, wait).await
    }

    pub async fn latest_events(self, limit: usize) -> Result<Page<Event>, Error> {
        self.check_name()?;
        self.lanes.latest_events(self.name, limit).await
    }

    pub async fn flush(self) -> Result<(), Error> {
        self.check_name()?;
        self.lanes.flush(self.name).await
    }

    fn check_name(&self) -> Result<(), Rejection> {
        check::book_name(B::NOUN, self.name)
    }
}

/// Lists a family's books whose name matches one of `patterns`, each as `read` shows it.
pub(crate) async fn list_books<B: Book, T, F: Future<Output = Result<T, Error>>>(
    lanes: &Lanes<B>,
    patterns: &[&str],
    paging: &Paging,
    read: impl Fn(String) -> F,
) -> Result<Page<T>, Error> {
    let list = async {
        let (after, mut books) = (paging.key()?, Vec::new());
        for pattern in patterns {
            let limit = if pattern.ends_with('*') { paging.limit + 1 } else { 1 };
            let found = lanes.books(after.as_str().max(&just_before(pattern)), limit).await?;
            books.extend(found.into_iter().filter(|it| check::matches_pattern(pattern, it.name())));
        }
        books.sort_unstable();
        books.dedup();
        let Page { data, next, .. } = truncate_to_page(books, paging.limit, |book| book.name());
        let reads = stream::iter(data).map(|book| {
            let read = read(book.name().to_owned());
            async move {
                match read.await {
                    // Skip a book whose creation did not succeed or that is damaged, so that the
                    // others are still listed.
                    Err(Error::Rejected(Rejection::NotFound { .. }) | Error::Damaged(_)) => {
                        Ok(None)
                    }
                    result => result.map(Some),
                }
            }
        });
        let books: Vec<_> = reads.buffered(CONCURRENT_READS).try_collect().await?;
        Ok(Page::new(books.into_iter().flatten().collect(), next))
    };
    lanes.within_deadline(list).await
}

/// A text that sorts before every name that matches `pattern`, and after every other name before them.
fn just_before(pattern: &str) -> String {
    let mut text = pattern.trim_end_matches('*').to_owned();
    let previous = text.pop().and_then(|last| char::from_u32(u32::from(last).checked_sub(1)?));
    // A tilde sorts after every character of a name.
    text.extend(previous.into_iter().flat_map(|previous| [previous, '~']));
    text
}
