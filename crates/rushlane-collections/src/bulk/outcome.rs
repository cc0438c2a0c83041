//! The result of a row.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::sync::oneshot;

use crate::Error;

/// What happened to a row. Every outcome except `Rejected` and `Skipped` is durable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The row created a document.
    Inserted,
    /// The row changed its key's document.
    Updated,
    /// The document already matched the row, or was newer.
    Unchanged,
    /// Another row was used instead: the first with the same key or event id, or in an upsert a
    /// later one.
    Duplicate,
    /// The row cannot be written because of its content, for the given reason. A server fault, such
    /// as overload or a full disk, is never a rejection.
    Rejected(String),
    /// The writer is ordered, and an earlier row was rejected.
    Skipped,
}

/// A future for the result of a row. Dropping it does not cancel the write.
///
/// After an error, the row may or may not have been written. Sending it again is safe if it has a
/// key, an `_id` or a position. In counting mode, it is safe if the row has an event id or a
/// position and the server has transactions.
#[derive(Debug)]
pub struct Receipt(pub(super) oneshot::Receiver<Result<Outcome, Error>>);

impl Future for Receipt {
    type Output = Result<Outcome, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let stopped = |_| Err(Error::OutcomeUnknown("the writer has stopped".to_owned()));
        Pin::new(&mut self.0).poll(context).map(|answer| answer.unwrap_or_else(stopped))
    }
}
