//! What a bulk writer's workers share.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mongodb::Collection;
use mongodb::bson::{Bson, RawDocumentBuf};
use mongodb::options::WriteConcern;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{BulkOptions, Outcome};
use crate::Error;

pub(super) struct Shared {
    pub options: BulkOptions,
    pub collection: Collection<RawDocumentBuf>,
    pub uuid: Option<Bson>,
    pub has_transactions: bool,
    pub concern: WriteConcern,
    pub key: Vec<String>,
    pub key_types: Vec<Vec<&'static str>>,
    /// Only a dry run can be without one.
    pub index: Option<String>,
    /// Whether an ordered writer has met a row that it could not write.
    pub has_stopped: AtomicBool,
}

pub(super) struct Caller {
    pub receipt: oneshot::Sender<Result<Outcome, Error>>,
    pub _room: OwnedSemaphorePermit,
}

impl Shared {
    pub fn answer(&self, caller: Caller, answer: Result<Outcome, Error>) {
        if self.options.is_ordered && matches!(answer, Err(_) | Ok(Outcome::Rejected(_))) {
            self.has_stopped.store(true, Relaxed);
        }
        _ = caller.receipt.send(answer);
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped.load(Relaxed)
    }
}
