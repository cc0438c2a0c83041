//! Selling from a stock document of the user's own.

mod batch;
mod queue;
mod request;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use mongodb::Collection;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

pub use request::{StockFields, Take, Taken};

use crate::path::check_paths;
use crate::target::{self, Target};
use crate::{Backoff, Error, Key, Transactions};
use queue::{QueuedTake, StockState};

const MAX_QUEUED_TAKES: usize = 100_000;

/// Takes units from stock documents. Each take writes a uniquely keyed record in the same
/// transaction, so neither a repeated click nor a crash loses stock.
///
/// Takes of one document that arrive together share a transaction. Open it once; clones share it.
#[derive(Clone)]
pub struct Stock(Arc<StockState>);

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
        let target = target::prepare_with_retries(fields.deadline, prepare).await?;
        let transactions = Transactions::new(stock.client()).backoff(Backoff::PERSISTENT);
        Ok(Self(Arc::new(StockState {
            stock: stock.clone_with_type(),
            records: target.collection,
            transactions,
            fields,
            queues: Mutex::default(),
        })))
    }

    /// Decides one take. A key that has already won gets [`Taken::Replayed`], even if the take
    /// would otherwise be refused. After an error, nothing was taken.
    pub async fn take(&self, take: Take) -> Result<Taken, Error> {
        self.0.check(&take)?;
        let (id, (reply, answer)) = (Key::of([&take.id]), oneshot::channel());
        {
            let mut queues = self.0.queues.lock();
            let queue = queues.entry(id).or_insert_with_key(|id| {
                tokio::spawn(serve(Arc::clone(&self.0), id.clone()));
                VecDeque::new()
            });
            if queue.len() >= MAX_QUEUED_TAKES {
                return Err(Error::GaveUp("too many takes are waiting".to_owned()));
            }
            queue.push_back(QueuedTake { take, since: Instant::now(), reply });
        }
        answer.await.unwrap_or(Ok(Taken::Unknown))
    }
}

impl fmt::Debug for Stock {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Stock").field(&self.0.stock.namespace()).finish()
    }
}

/// Serves one stock document until no take waits for it.
async fn serve(state: Arc<StockState>, id: Key) {
    while let Some(batch) = state.next_batch(&id) {
        batch::run(&state, batch).await;
    }
}
