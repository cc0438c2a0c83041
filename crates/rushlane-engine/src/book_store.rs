//! The store as one book uses it, with retries.

use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use rushlane_core::Kind;

use crate::engine::Shared;
use crate::retry::Patience;
use crate::store::{BookId, Change, Entry, Lease, Shelf, StoreResult, Stored};
use crate::{Error, Store};

/// Records per write: small enough that an attempt which takes seconds has hung.
const SAVE_CHUNK: usize = 2_000;

#[derive(Clone)]
pub(crate) struct BookStore {
    pub shared: Arc<Shared>,
    pub book: BookId,
}

impl BookStore {
    pub async fn call<T, F>(
        &self,
        patience: Patience,
        attempt: impl Fn(Arc<dyn Store>, BookId) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = StoreResult<T>> + Send + 'static,
    {
        self.shared.call(patience, |store, _| attempt(store, self.book.clone())).await
    }

    pub async fn register(&self) -> Result<(), Error> {
        self.call(Patience::LANE, |store, book| async move { store.register(&book).await }).await
    }

    pub async fn watermark(&self) -> Result<Option<u64>, Error> {
        self.call(Patience::LANE, |store, book| async move { store.watermark(&book).await }).await
    }

    pub async fn raise_watermark(&self, n: u64) -> Result<(), Error> {
        self.call(
            Patience::LANE,
            |store, book| async move { store.raise_watermark(&book, n).await },
        )
        .await
    }

    /// Takes or renews the book's advisory lease, and says whether it did.
    pub async fn lease(&self, holder: i64, span: Duration) -> Result<bool, Error> {
        self.bid(holder, span, span * 4).await
    }

    /// Ends a lease that was taken for `span`, so that the next holder need not wait.
    pub async fn end_lease(&self, holder: i64, span: Duration) -> Result<bool, Error> {
        self.bid(holder, Duration::ZERO, span * 4).await
    }

    async fn bid(&self, holder: i64, span: Duration, longest: Duration) -> Result<bool, Error> {
        self.call(Patience::LANE, |store, book| {
            let now = self.shared.clock.now();
            let lease = Lease { holder, now, until: now.plus(span), horizon: now.plus(longest) };
            async move { store.lease(&book, lease).await }
        })
        .await
    }

    pub async fn entries(&self, after: u64, limit: usize) -> Result<Vec<Entry>, Error> {
        self.call(
            Patience::LANE,
            |store, book| async move { store.entries(&book, after, limit).await },
        )
        .await
    }

    pub async fn load(
        &self,
        kind: &'static Kind,
        keys: Arc<[CompactString]>,
    ) -> Result<Vec<Stored>, Error> {
        self.call(Patience::LANE, |store, book| {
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
        self.call(Patience::BULK, |store, book| {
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
        self.call(Patience::BULK, |store, book| {
            let after = after.to_owned();
            async move { store.keys(&Shelf { book, kind }, &after, limit).await }
        })
        .await
    }

    pub async fn save(&self, kind: &'static Kind, changes: &[Change]) -> Result<(), Error> {
        for chunk in changes.chunks(SAVE_CHUNK) {
            let chunk = Arc::<[Change]>::from(chunk);
            let save = |store: Arc<dyn Store>, book| {
                let chunk = Arc::clone(&chunk);
                async move { store.save(&Shelf { book, kind }, &chunk).await }
            };
            self.call(Patience::BULK, save).await?;
        }
        Ok(())
    }
}
