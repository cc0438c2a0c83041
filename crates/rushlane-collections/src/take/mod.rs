//! Selling from a stock document of the user's own.

mod batch;

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mongodb::Collection;
use mongodb::bson::{Bson, Document};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::target::{self, Target};
use super::{Backoff, Error, Key, Transactions};
use crate::collections::key;
use crate::collections::path::{check_paths, overlap};

const BATCH_TAKES: usize = 1_000;
/// Each distinct filter in a batch costs a read.
const BATCH_FILTERS: usize = 16;
const WAITING_TAKES: usize = 100_000;

/// The names of the fields that [`Stock`] works with, and its deadline.
#[derive(Clone, Debug)]
pub struct StockFields {
    stock: String,
    version: Option<String>,
    /// The record's item, its key and its quantity.
    record: [String; 3],
    deadline: Duration,
}

impl Default for StockFields {
    fn default() -> Self {
        let record = ["item", "key", "quantity"].map(str::to_owned);
        Self { stock: "stock".to_owned(), version: None, record, deadline: Duration::from_secs(10) }
    }
}

impl StockFields {
    /// The stock document's number of units left, by default `stock`.
    #[must_use]
    pub fn stock(self, field: impl Into<String>) -> Self {
        Self { stock: field.into(), ..self }
    }

    /// A field of the stock document that each win raises by one. By default there is none.
    #[must_use]
    pub fn version(self, field: impl Into<String>) -> Self {
        Self { version: Some(field.into()), ..self }
    }

    /// Where a record holds the stock document's id, its own key and its quantity. The defaults
    /// are `item`, `key` and `quantity`.
    #[must_use]
    pub fn record(self, item: &str, key: &str, quantity: &str) -> Self {
        Self { record: [item, key, quantity].map(str::to_owned), ..self }
    }

    /// How long a take may wait for its turn, and then again its transaction. By default 10 s.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }
}

/// One buyer's request to a [`Stock`].
#[derive(Clone, Debug)]
pub struct Take {
    id: Bson,
    key: Bson,
    quantity: u32,
    filter: Document,
    expected_version: Option<i64>,
    record: Document,
}

impl Take {
    /// One unit of the stock document `id`. Each `key` wins there at most once: pass the buyer
    /// for one each, or an order number.
    pub fn new(id: impl Into<Bson>, key: impl Into<Bson>) -> Self {
        let (filter, record) = (Document::new(), Document::new());
        Self { id: id.into(), key: key.into(), quantity: 1, filter, expected_version: None, record }
    }

    /// Takes this many units, or none.
    #[must_use]
    pub fn quantity(self, quantity: u32) -> Self {
        Self { quantity, ..self }
    }

    /// Wins only if the stock document also matches `filter`, such as `{"status": "active"}`.
    #[must_use]
    pub fn filter(self, filter: Document) -> Self {
        Self { filter, ..self }
    }

    /// Wins only at this value of [`StockFields::version`].
    #[must_use]
    pub fn expected_version(self, version: i64) -> Self {
        Self { expected_version: Some(version), ..self }
    }

    /// Further fields of the record.
    #[must_use]
    pub fn record(self, record: Document) -> Self {
        Self { record, ..self }
    }
}

/// The answer to a [`Take`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Taken {
    /// The units are taken and the record is written. This is the stock document just after.
    Won(Document),
    /// The key had won before, and nothing changed. This is its record.
    Replayed(Document),
    /// Too few units are left.
    #[non_exhaustive]
    SoldOut {
        /// How many.
        available: i64,
    },
    /// The stock document is at another version.
    #[non_exhaustive]
    VersionMismatch {
        /// Its version.
        version: i64,
    },
    /// No stock document has the id and matches the filter.
    NotFound,
    /// It may have won. Send the same take again to find out.
    Unknown,
}

/// Takes units from stock documents, each time with a uniquely keyed record in the same
/// transaction. A repeat click or a crash thus leaks nothing.
///
/// Takes of one document that arrive together share a transaction. Open it once; clones share it.
#[derive(Clone)]
pub struct Stock(Arc<Shared>);

struct Shared {
    stock: Collection<Document>,
    records: Collection<Document>,
    fields: StockFields,
    transactions: Transactions,
    /// A document has a queue for as long as a task serves it.
    queues: Mutex<HashMap<Key, VecDeque<Waiting>>>,
}

struct Waiting {
    take: Take,
    since: Instant,
    caller: oneshot::Sender<Result<Taken, Error>>,
}

impl Stock {
    /// Both collections must come from one client. It creates the records' unique index on item
    /// and key if that is missing.
    pub async fn open<S: Send + Sync, R: Send + Sync>(
        stock: &Collection<S>,
        records: &Collection<R>,
        fields: StockFields,
    ) -> Result<Self, Error> {
        check_paths(&fields.record)?;
        check_paths([&fields.stock].into_iter().chain(&fields.version))?;
        let prepare = || async {
            let mut target = Target::inspect(records).await?;
            if !target.has_transactions {
                return Err(
                    target.unsuitable("is on a standalone server, which has no transactions")
                );
            }
            target.require_unique_index(&fields.record[..2], true).await.map(|_| target)
        };
        let target = target::prepare_within(fields.deadline, prepare).await?;
        let transactions = Transactions::new(stock.client()).backoff(Backoff::PERSISTENT);
        Ok(Self(Arc::new(Shared {
            stock: stock.clone_with_type(),
            records: target.collection,
            transactions,
            fields,
            queues: Mutex::default(),
        })))
    }

    /// Decides one take. A replay comes before every refusal. After an error, nothing was taken.
    pub async fn take(&self, take: Take) -> Result<Taken, Error> {
        self.0.check(&take)?;
        let (id, (caller, answer)) = (Key::of([&take.id]), oneshot::channel());
        {
            let mut queues = self.0.queues.lock();
            let queue = queues.entry(id).or_insert_with_key(|id| {
                tokio::spawn(Arc::clone(&self.0).serve(id.clone()));
                VecDeque::new()
            });
            if queue.len() >= WAITING_TAKES {
                return Err(Error::GaveUp("too many takes are waiting".to_owned()));
            }
            queue.push_back(Waiting { take, since: Instant::now(), caller });
        }
        answer.await.unwrap_or(Ok(Taken::Unknown))
    }
}

impl fmt::Debug for Stock {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Stock").field(&self.0.stock.namespace()).finish()
    }
}

impl Shared {
    fn check(&self, take: &Take) -> Result<(), Error> {
        for (name, value) in [("id", &take.id), ("key", &take.key)] {
            key::usable(Some(value))
                .map_err(|fault| Error::Invalid(format!("the {name} {fault}")))?;
        }
        let fault = if take.quantity == 0 {
            "the quantity must be at least 1"
        } else if take.expected_version.is_some() && self.fields.version.is_none() {
            "an expected version needs StockFields::version"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(fault.to_owned()))
    }

    async fn serve(self: Arc<Self>, id: Key) {
        while let Some(batch) = self.next_batch(&id) {
            batch::settle(&self, batch).await;
        }
    }

    fn next_batch(&self, id: &Key) -> Option<Vec<Waiting>> {
        let mut queues = self.queues.lock();
        let queue = queues.get_mut(id)?;
        while let Some(late) = queue.pop_front_if(|it| it.since.elapsed() > self.fields.deadline) {
            _ = late.caller.send(Err(Error::GaveUp("its turn did not come in time".to_owned())));
        }
        let (mut batch, mut filters) = (Vec::new(), Vec::new());
        while batch.len() < BATCH_TAKES
            && let Some(Waiting { take, .. }) = queue.front()
        {
            if !take.filter.is_empty() && !filters.contains(&take.filter) {
                filters.push(take.filter.clone());
            }
            // The server judges a filter before the batch, so one that a win affects must go first.
            if filters.len() > BATCH_FILTERS || !batch.is_empty() && self.wins_affect(&take.filter)
            {
                break;
            }
            batch.extend(queue.pop_front());
        }
        if batch.is_empty() {
            queues.remove(id);
            return None;
        }
        Some(batch)
    }

    fn wins_affect(&self, filter: &Document) -> bool {
        filter.iter().any(|(name, value)| match (name.as_str(), value) {
            ("$and" | "$or" | "$nor", Bson::Array(parts)) => {
                parts.iter().filter_map(Bson::as_document).any(|part| self.wins_affect(part))
            }
            _ => {
                let mut changed = [&self.fields.stock].into_iter().chain(&self.fields.version);
                name.starts_with('$') || changed.any(|field| overlap(name, field))
            }
        })
    }
}
