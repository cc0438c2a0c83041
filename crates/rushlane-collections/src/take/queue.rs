//! The takes that wait for each stock document, and how they form batches.

use std::collections::{HashMap, VecDeque};

use mongodb::Collection;
use mongodb::bson::{Bson, Document};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{StockFields, Take, Taken};
use crate::path::overlap;
use crate::{Error, Key, Transactions, key};

const BATCH_TAKES: usize = 1_000;
/// Each distinct filter in a batch costs a read.
const BATCH_FILTERS: usize = 16;

pub(super) struct StockState {
    pub stock: Collection<Document>,
    pub records: Collection<Document>,
    pub fields: StockFields,
    pub transactions: Transactions,
    /// A document has a queue for as long as a task serves it.
    pub queues: Mutex<HashMap<Key, VecDeque<QueuedTake>>>,
}

pub(super) struct QueuedTake {
    pub take: Take,
    pub since: Instant,
    pub reply: oneshot::Sender<Result<Taken, Error>>,
}

impl StockState {
    pub fn check(&self, take: &Take) -> Result<(), Error> {
        for (name, value) in [("id", &take.id), ("key", &take.key)] {
            key::check_value(Some(value))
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

    pub fn next_batch(&self, id: &Key) -> Option<Vec<QueuedTake>> {
        let mut queues = self.queues.lock();
        let queue = queues.get_mut(id)?;
        while let Some(late) = queue.pop_front_if(|it| it.since.elapsed() > self.fields.deadline) {
            _ = late.reply.send(Err(Error::GaveUp("its turn did not come in time".to_owned())));
        }
        let (mut batch, mut filters) = (Vec::new(), Vec::new());
        while batch.len() < BATCH_TAKES
            && let Some(QueuedTake { take, .. }) = queue.front()
        {
            if !take.filter.is_empty() && !filters.contains(&take.filter) {
                filters.push(take.filter.clone());
            }
            // The server evaluates filters before the batch's wins are applied, so a take whose
            // filter depends on them must be the first of its batch.
            if filters.len() > BATCH_FILTERS
                || !batch.is_empty() && self.is_affected_by_wins(&take.filter)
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

    fn is_affected_by_wins(&self, filter: &Document) -> bool {
        filter.iter().any(|(name, value)| match (name.as_str(), value) {
            ("$and" | "$or" | "$nor", Bson::Array(parts)) => parts
                .iter()
                .filter_map(Bson::as_document)
                .any(|part| self.is_affected_by_wins(part)),
            _ => {
                let mut changed = [&self.fields.stock].into_iter().chain(&self.fields.version);
                name.starts_with('$') || changed.any(|field| overlap(name, field))
            }
        })
    }
}
