//! The result of a row.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::sync::oneshot;

use crate::Error;

/// What became of a row. But for the last two, it is durable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It made a new document.
    Inserted,
    /// It changed its key's document.
    Updated,
    /// The document already was as the row would make it, or newer.
    Unchanged,
    /// Another row stands for it: the first of its key or event, or in an upsert a later one.
    Duplicate,
    /// Its own content keeps it from being written, for this reason. A fault of the server, such
    /// as overload or a full disk, is never a rejection.
    Rejected(String),
    /// The writer is ordered, and an earlier row was rejected.
    Skipped,
}

/// The result of a row, once it has one. Dropping it does not stop the row.
///
/// After an error the row may or may not be written, and sending it again is safe if it has an
/// identity: a key, an `_id` or a position; in counting, an event id or a position, and a server
/// with transactions.
#[derive(Debug)]
pub struct Receipt(pub(super) oneshot::Receiver<Result<Outcome, Error>>);

impl Future for Receipt {
    type Output = Result<Outcome, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let stopped = |_| Err(Error::OutcomeUnknown("the writer has stopped".to_owned()));
        Pin::new(&mut self.0).poll(context).map(|answer| answer.unwrap_or_else(stopped))
    }
}
