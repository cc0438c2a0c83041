//! What the handles of every kind of book share.

use std::time::Duration;

use rushlane_core::{Book, Event, Page, PageBudget, Record, Rejection, check};
use rushlane_engine::store::Stored;
use rushlane_engine::{Error, Lanes};

use crate::paging::{Paging, cursor_of, truncate_to_page};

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

    pub async fn events(
        self,
        read_settings: Result<B::Command, Rejection>,
        paging: &Paging,
        wait: Duration,
    ) -> Result<Page<Event>, Error> {
        paging.check_oldest_first()?;
        self.unless_deleted(
            read_settings?,
            self.lanes.events(self.name, paging.after.as_deref(), paging.limit, wait),
        )
        .await
    }

    pub async fn latest_events(
        self,
        read_settings: Result<B::Command, Rejection>,
        limit: usize,
    ) -> Result<Page<Event>, Error> {
        self.unless_deleted(read_settings?, self.lanes.latest_events(self.name, limit)).await
    }

    /// The journal alone does not refuse a reader of a deleted book, so `read_settings` runs beside `read`.
    async fn unless_deleted<T>(
        &self,
        read_settings: B::Command,
        read: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let is_deleted = async {
            match self.lanes.submit(self.name, read_settings).await {
                Err(deleted @ Error::Rejected(Rejection::Deleted { .. })) => Err(deleted),
                _ => Ok(()),
            }
        };
        let ((), result) = tokio::try_join!(biased; is_deleted, async { Ok(read.await) })?;
        result
    }

    /// Reads a page of refunds, in the order of their keys. `read_hold` reads the claim or the transfer of
    /// one, and `view` gets the reply with the refund's id.
    pub async fn list_refunds<R: Record + Clone, T>(
        self,
        read_settings: Result<B::Command, Rejection>,
        paging: &Paging,
        read_hold: impl Fn(&str) -> Result<B::Command, Rejection>,
        view: impl Fn(&R, &str, B::Reply) -> T,
    ) -> Result<Page<T>, Error> {
        let Self { lanes, name } = self;
        let Page { data, next, .. } = self
            .list(read_settings, paging, |record: &R, key| (record.clone(), key.to_owned()))
            .await?;
        let ids =
            Vec::from_iter(data.iter().map(|(_, key)| key.split_once('\t').unwrap_or_default()));
        let reads = Vec::from_iter(ids.iter().map(|(hold, _)| read_hold(hold)));
        let holds = lanes.submit_all(name, reads.into_iter()).await;
        let views = data
            .iter()
            .zip(ids)
            .zip(holds)
            .map(|(((record, _), (_, id)), hold)| Ok(view(record, id, hold?)));
        Ok(Page::new(views.collect::<Result<_, Error>>()?, next))
    }

    /// Reads a page of the refunds of one claim or transfer. `view` gets each with its own id.
    pub async fn list_refunds_of<R: Record, T>(
        self,
        read_settings: Result<B::Command, Rejection>,
        hold: &str,
        paging: &Paging,
        view: impl Fn(&R, &str) -> T,
    ) -> Result<Page<T>, Error> {
        let prefix = format!("{hold}\t");
        let paging = paging.clone().after(cursor_of(&paging.key()?.max(prefix.clone())));
        let if_own = |record: &R, key: &str| key.strip_prefix(&prefix).map(|id| view(record, id));
        let Page { data, next, .. } = self.list(read_settings, &paging, if_own).await?;
        let next = next.filter(|_| data.iter().all(Option::is_some));
        Ok(Page::new(data.into_iter().flatten().collect(), next))
    }

    pub async fn flush(self) -> Result<(), Error> {
        self.check_name()?;
        self.lanes.flush(self.name).await
    }

    fn check_name(&self) -> Result<(), Rejection> {
        check::book_name(B::NOUN, self.name)
    }
}
