//! The store's methods for one book, with retries.

use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use rushlane_core::Kind;

use crate::retry::RetryPolicy;
use crate::shared::Shared;
use crate::store::{
    Alarm, BookId, Change, Entry, Lease, Shelf, Status, StoreError, StoreResult, Stored,
};
use crate::{Error, FaultKind, Store};

/// The number of records in one write. It is small enough that an attempt which takes seconds can
/// be treated as hung.
const SAVE_CHUNK: usize = 2_000;

#[derive(Clone)]
pub(crate) struct BookStore {
    pub shared: Arc<Shared>,
    pub book: BookId,
}

impl BookStore {
    pub async fn call<T, F>(
        &self,
        policy: RetryPolicy,
        attempt: impl Fn(Arc<dyn Store>, BookId) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        let result = self.shared.call(policy, |store, _| attempt(store, self.book.clone())).await;
        Ok(result.inspect_err(|error| self.report_if_refused(error))?)
    }

    pub fn report_if_refused(&self, error: &StoreError) {
        if let StoreError::Refused(cause) = error {
            self.shared.faults.report(&self.book, FaultKind::WriteRefused, cause);
        }
    }

    /// Reports damage that affects only the requests that need the damaged data, and returns the
    /// error for those requests.
    pub fn unreadable(&self, cause: &str) -> Error {
        let cause = format!("{cause}; run `rushlane verify --rebuild {}`", self.book);
        self.shared.faults.report(&self.book, FaultKind::Unreadable, &cause);
        Error::Damaged(cause)
    }

    /// Stops the book on every instance, because its journal has a gap or a fork (invariant 2).
    /// Lanes see that when they open, and before each checkpoint round.
    pub fn stop(&self, cause: &str) -> Error {
        let cause = format!("{cause}; run `rushlane verify --rebuild {}`", self.book);
        self.shared.faults.report(&self.book, FaultKind::Stopped, &cause);
        if self.shared.unsaved_stops.lock().insert(self.book.clone(), cause.clone()).is_none() {
            let (store, cause) = (self.clone(), cause.clone());
            self.shared.spawn(async move {
                store
                    .shared
                    .retry_until_closing(|| store.set_alarm(Alarm::Stopped, Some(&cause)))
                    .await;
                store.shared.unsaved_stops.lock().remove(&store.book);
            });
        }
        Error::Damaged(cause)
    }

    pub async fn set_alarm(&self, alarm: Alarm, cause: Option<&str>) -> Result<(), Error> {
        self.call(RetryPolicy::LANE, |store, book| {
            let cause = cause.map(str::to_owned);
            async move { store.set_alarm(&book, alarm, cause.as_deref()).await }
        })
        .await
    }

    pub async fn register(&self) -> Result<(), Error> {
        self.call(RetryPolicy::LANE, |store, book| async move { store.register(&book).await }).await
    }

    pub async fn status(&self) -> Result<Option<Status>, Error> {
        self.call(RetryPolicy::LANE, |store, book| async move { store.status(&book).await }).await
    }

    /// Like [`BookStore::status`], but it fails if the book is stopped.
    pub async fn status_unless_stopped(&self) -> Result<Option<Status>, Error> {
        // A stop that is being saved right now shows in at least one of these two reads, provided
        // that they happen in this order.
        let unsaved = self.shared.unsaved_stops.lock().get(&self.book).cloned();
        let status = self.status().await?;
        match unsaved.or_else(|| status.as_ref()?.stopped.clone()) {
            Some(cause) => Err(Error::Damaged(cause)),
            None => Ok(status),
        }
    }

    pub async fn watermark(&self) -> Result<u64, Error> {
        Ok(self.status().await?.map_or(0, |status| status.watermark))
    }

    pub async fn raise_watermark(&self, n: u64) -> Result<(), Error> {
        self.call(
            RetryPolicy::LANE,
            |store, book| async move { store.raise_watermark(&book, n).await },
        )
        .await
    }

    /// Takes or renews the book's advisory lease, and says whether it did.
    pub async fn lease(&self, holder: i64, span: Duration) -> Result<bool, Error> {
        self.request_lease(holder, span, span * 4).await
    }

    /// Ends a lease that was taken for `span`, so that the next holder need not wait.
    pub async fn end_lease(&self, holder: i64, span: Duration) -> Result<bool, Error> {
        self.request_lease(holder, Duration::ZERO, span * 4).await
    }

    async fn request_lease(
        &self,
        holder: i64,
        span: Duration,
        longest: Duration,
    ) -> Result<bool, Error> {
        self.call(RetryPolicy::LANE, |store, book| {
            let now = self.shared.clock.now();
            let lease = Lease { holder, now, until: now.plus(span), horizon: now.plus(longest) };
            async move { store.lease(&book, lease).await }
        })
        .await
    }

    pub async fn entries(&self, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        self.call(RetryPolicy::LANE, |store, book| async move {
            store.entries(&book, after, limit).await
        })
        .await
    }

    pub async fn load(
        &self,
        kind: &'static Kind,
        keys: Arc<[CompactString]>,
    ) -> Result<Vec<Stored>, Error> {
        self.call(RetryPolicy::LANE, |store, book| {
            let keys = Arc::clone(&keys);
            async move { store.load(&Shelf { book, kind }, &keys).await }
        })
        .await
    }

    pub async fn scan(
        &self,
        kind: &'static Kind,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Stored>, Error> {
        self.call(RetryPolicy::BULK, |store, book| {
            let after = after.to_owned();
            async move { store.scan(&Shelf { book, kind }, &after, limit).await }
        })
        .await
    }

    pub async fn keys(
        &self,
        kind: &'static Kind,
        after: &str,
        limit: usize,
    ) -> Result<Vec<CompactString>, Error> {
        self.call(RetryPolicy::BULK, |store, book| {
            let after = after.to_owned();
            async move { store.keys(&Shelf { book, kind }, &after, limit).await }
        })
        .await
    }

    pub async fn save(&self, kind: &'static Kind, changes: &[Change]) -> StoreResult<()> {
        for chunk in changes.chunks(SAVE_CHUNK) {
            let chunk = Arc::<[Change]>::from(chunk);
            let save = |store: Arc<dyn Store>, _| {
                let (chunk, book) = (Arc::clone(&chunk), self.book.clone());
                async move { store.save(&Shelf { book, kind }, &chunk).await }
            };
            let saved = self.shared.call(RetryPolicy::BULK, save).await;
            saved.inspect_err(|error| self.report_if_refused(error))?;
        }
        Ok(())
    }
}
