//! The client, which opens a store and gives out handles on its books.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rushlane_core::ledger::{Ledger, LedgerBook};
use rushlane_core::sale::{Sale, SaleBook, SaleState};
use rushlane_core::{Book, Page, Rejection};
use rushlane_engine::relay::{self, Relay};
use rushlane_engine::{Engine, Error, Metrics, Report, VerifyMode};

use crate::book::BookHandle;
use crate::book_lists::list_books;
use crate::instance::Instance;
use crate::ledger::LedgerHandle;
use crate::sale::SaleHandle;
use crate::{OpenError, Options, Paging, memory};

/// Fits within the 30 s that Kubernetes gives a pod to stop.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(20);

/// One instance of Rushlane on one store. Open it once per process; clones share it.
#[derive(Clone)]
pub struct Rushlane(Arc<Instance>);

impl Rushlane {
    /// Opens `store` with the default [`Options`].
    pub async fn open(store: &str) -> Result<Self, OpenError> {
        Self::open_with(store, Options::default()).await
    }

    /// Opens `store`: a MongoDB URI whose path names the database (by default `rushlane`), or
    /// else the path of a SQLite file. It creates whatever is missing there. The instance's
    /// tasks run on the caller's runtime, which must outlive it.
    pub async fn open_with(store: &str, options: Options) -> Result<Self, OpenError> {
        let allowed = Duration::from_millis(50)..=Duration::from_secs(3_600);
        if !allowed.contains(&options.engine.max_wait) {
            return Err(OpenError::Invalid("the longest wait must be from 50ms to 1h".to_owned()));
        }
        if options.engine.retention.is_some_and(|keep| keep < Duration::from_secs(1)) {
            return Err(OpenError::Invalid("the retention must be at least 1s".to_owned()));
        }
        let memory_bytes = memory::choose(options.memory_bytes)?;
        let seed = getrandom::u64()
            .map_err(|cause| OpenError::Unavailable(format!("no source of randomness: {cause}")))?;
        let mut kinds = [SaleBook::KINDS, LedgerBook::KINDS, relay::KINDS].concat();
        kinds.sort_unstable_by_key(|kind| kind.name);
        kinds.dedup();
        let (store, description) = rushlane_stores::open(store, &options.store, &kinds).await?;
        let engine = Engine::start(store, options.engine_config(memory_bytes), seed).await;
        let engine = engine.map_err(|cause| OpenError::Unavailable(cause.to_string()))?;
        let (sales, ledgers) = (engine.serve(), engine.serve());
        Ok(Self(Arc::new(Instance { engine, sales, ledgers, memory_bytes, description })))
    }

    /// A handle on the sale `name`, which need not exist yet. This costs next to nothing.
    pub fn sale(&self, name: impl Into<String>) -> SaleHandle {
        SaleHandle { instance: Arc::clone(&self.0), name: name.into() }
    }

    /// Lists the sales, by name.
    pub async fn sales(&self, paging: &Paging) -> Result<Page<Sale>, Error> {
        self.sales_named(&["*"], paging).await
    }

    /// Lists the sales that have one of these names. A `*` at the end of one stands for any suffix.
    pub async fn sales_named(&self, names: &[&str], paging: &Paging) -> Result<Page<Sale>, Error> {
        list_books(&self.0.sales, names, paging, |name| async {
            self.sale(name).get().await.map(Some)
        })
        .await
    }

    /// Like [`Rushlane::sales_named`], for the sales in `state`. Among many sales, a page may be short or
    /// empty before the end.
    pub async fn sales_in_state(
        &self,
        names: &[&str],
        state: SaleState,
        paging: &Paging,
    ) -> Result<Page<Sale>, Error> {
        let read = |name| async move {
            Ok(Some(self.sale(name).get().await?).filter(|sale| sale.state == state))
        };
        list_books(&self.0.sales, names, paging, read).await
    }

    /// A handle on the ledger `name`, which need not exist yet. This costs next to nothing.
    pub fn ledger(&self, name: impl Into<String>) -> LedgerHandle {
        LedgerHandle { instance: Arc::clone(&self.0), name: name.into() }
    }

    /// Lists the ledgers, by name.
    pub async fn ledgers(&self, paging: &Paging) -> Result<Page<Ledger>, Error> {
        self.ledgers_named(&["*"], paging).await
    }

    /// Lists the ledgers that have one of these names. A `*` at the end of one stands for any suffix.
    pub async fn ledgers_named(
        &self,
        names: &[&str],
        paging: &Paging,
    ) -> Result<Page<Ledger>, Error> {
        list_books(&self.0.ledgers, names, paging, |name| async {
            self.ledger(name).get().await.map(Some)
        })
        .await
    }

    /// A handle for deleting, erasing, compacting or archiving `book`, such as `sales/double11`.
    pub fn book(&self, book: &str) -> Result<BookHandle, Rejection> {
        BookHandle::new(Arc::clone(&self.0), book)
    }

    /// The id of every book, such as `sales/double11` or `ledgers/wallets`, including deleted ones.
    pub async fn books(&self) -> Result<Vec<String>, Error> {
        let books = [self.0.ledgers.all_books().await?, self.0.sales.all_books().await?];
        Ok(books.iter().flatten().map(ToString::to_string).collect())
    }

    /// The [relay](crate::relay) `name`, which need not exist yet. A name is like a book's.
    pub fn relay(&self, name: &str) -> Result<Relay, Rejection> {
        Relay::new(name, vec![self.0.sales.feed(), self.0.ledgers.feed()], self.0.clone())
    }

    /// The names of the first 1,000 relays that have run on this store.
    pub async fn relays(&self) -> Result<Vec<String>, Error> {
        Relay::names(&self.0.sales.feed()).await
    }

    /// Recomputes the book `book` from its journal, and compares it with the checkpointed records.
    /// This is safe during a sale. It has no deadline, and an error means that it could not run.
    ///
    /// ```
    /// # async fn audit(rushlane: rushlane::Rushlane) -> Result<(), rushlane::Error> {
    /// let report = rushlane.verify("sales/double11", rushlane::VerifyMode::Check).await?;
    /// assert!(report.is_clean(), "{:?}", report.problems);
    /// # Ok(()) }
    /// ```
    pub async fn verify(&self, book: &str, mode: VerifyMode) -> Result<Report, Error> {
        self.book(book)?.verify(mode).await
    }

    /// What this instance has done, and how far it is behind. This costs no call to the store.
    pub fn metrics(&self) -> Metrics {
        let mut metrics = self.0.engine.metrics();
        self.0.sales.gauge(&mut metrics);
        self.0.ledgers.gauge(&mut metrics);
        metrics
    }

    /// For each book of the whole store that is behind, the number of entries that are not checkpointed.
    #[doc(hidden)]
    pub async fn checkpoint_backlog(&self) -> Result<Vec<u64>, Error> {
        let (sales, ledgers) = tokio::try_join!(
            self.0.sales.checkpoint_backlog(),
            self.0.ledgers.checkpoint_backlog()
        )?;
        Ok([sales, ledgers].concat())
    }

    /// The instance's memory size: [`Options::memory_bytes`], or the default that was chosen.
    pub fn memory_bytes(&self) -> usize {
        self.0.memory_bytes
    }

    /// Checks that the store could confirm an answer now.
    pub async fn ping(&self) -> Result<(), Error> {
        self.0.engine.ping().await
    }

    /// Refuses new requests on every clone, answers the waiting ones, and checkpoints for up to
    /// 20 s. Skipping this loses nothing: the next instance finishes the checkpoint.
    pub async fn close(&self) {
        self.0.engine.close(CLOSE_TIMEOUT).await;
    }
}

/// Says which store this is, without credentials.
impl fmt::Display for Rushlane {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.description)
    }
}

impl fmt::Debug for Rushlane {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
