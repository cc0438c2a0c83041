//! An open store.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use rushlane_core::sale::{Sale, SaleBook};
use rushlane_core::{Book, Page, Rejection, check};
use rushlane_engine::{Engine, Error, Lanes, Report, VerifyMode};

use crate::sale::SaleHandle;
use crate::{OpenError, Options, Paging, store};

/// Fits within the 30 s that Kubernetes gives a pod to stop.
const CLOSING_GRACE: Duration = Duration::from_secs(20);
const CONCURRENT_READS: usize = 32;

/// One instance of Rushlane on one store. Open it once per process; clones share it.
#[derive(Clone)]
pub struct Rushlane(pub(crate) Arc<Instance>);

pub(crate) struct Instance {
    engine: Engine,
    pub sales: Lanes<SaleBook>,
    description: String,
}

impl Rushlane {
    /// Opens `store` with the default [`Options`].
    pub async fn open(store: &str) -> Result<Self, OpenError> {
        Self::open_with(store, Options::default()).await
    }

    /// Opens `store`: a MongoDB URI whose path names the database (by default `rushlane`), or
    /// else the path of a SQLite file. It creates whatever is missing there.
    pub async fn open_with(store: &str, options: Options) -> Result<Self, OpenError> {
        let allowed = Duration::from_millis(50)..=Duration::from_secs(3_600);
        if !allowed.contains(&options.engine.max_wait) {
            return Err(OpenError::Invalid("the longest wait must be from 50ms to 1h".to_owned()));
        }
        let seed = getrandom::u64()
            .map_err(|cause| OpenError::Unavailable(format!("no source of randomness: {cause}")))?;
        let (store, description) = store::open(store, &options, SaleBook::KINDS).await?;
        let engine = Engine::start(store, options.engine, seed).await;
        let engine = engine.map_err(|cause| OpenError::Unavailable(cause.to_string()))?;
        Ok(Self(Arc::new(Instance { sales: engine.serve(), engine, description })))
    }

    /// A handle on the sale `name`, which need not exist yet. This costs next to nothing.
    pub fn sale(&self, name: impl Into<String>) -> SaleHandle {
        SaleHandle { rushlane: self.clone(), name: name.into() }
    }

    /// Lists the sales, by name.
    pub async fn sales(&self, paging: &Paging) -> Result<Page<Sale>, Error> {
        let lanes = &self.0.sales;
        let list = async {
            let books = lanes.books(paging.key()?, paging.limit + 1).await?;
            let Page { data, next } = paging.cut(books, |book| book.name());
            let reads = stream::iter(data).map(|book| async move {
                match self.sale(book.name()).get().await {
                    // It is registered, but its creation has not succeeded.
                    Err(Error::Rejected(Rejection::NotFound { .. })) => Ok(None),
                    result => result.map(Some),
                }
            });
            let sales: Vec<_> = reads.buffered(CONCURRENT_READS).try_collect().await?;
            Ok(Page { data: sales.into_iter().flatten().collect(), next })
        };
        lanes.within_deadline(list).await
    }

    /// The id of every book, such as `sales/double11`.
    pub async fn books(&self) -> Result<Vec<String>, Error> {
        Ok(self.0.sales.all_books().await?.iter().map(ToString::to_string).collect())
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
        let (family, name) = book.split_once('/').unwrap_or_default();
        if family != SaleBook::FAMILY {
            return Err(Rejection::invalid("book", "must be sales/NAME").into());
        }
        check::book_name("book", name)?;
        self.0.sales.verify(name, mode).await
    }

    /// Checks that the store could confirm an answer now.
    pub async fn ping(&self) -> Result<(), Error> {
        self.0.engine.ping().await
    }

    /// Refuses new requests on every clone, answers the waiting ones, and checkpoints for up to
    /// 20 s. Skipping this loses nothing: the next instance finishes the checkpoint.
    pub async fn close(&self) {
        self.0.engine.close(CLOSING_GRACE).await;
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
        formatter.debug_tuple("Rushlane").field(&self.0.description).finish()
    }
}
