//! Failures, sorted by what the caller should do next.

use rushlane_mongo::errors::{describe, is_transient, may_have_taken_effect};

/// Why a call on a collection did not succeed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request or an option is malformed. Nothing was done.
    #[error("{0}")]
    Invalid(String),
    /// The collection or the server cannot give the guarantee. The message says what to change.
    #[error("{0}")]
    Unsuitable(String),
    /// The server refused, or a transaction's body failed. Retrying will not help.
    #[error("{}", describe(.0))]
    Database(mongodb::error::Error),
    /// Conflicts, overload or an outage outlasted the retries. Nothing was done; retry later.
    #[error("gave up, with nothing done: {0}")]
    GaveUp(String),
    /// The write may or may not have taken effect.
    #[error("the server did not confirm the write: {0}")]
    OutcomeUnknown(String),
    /// The write took effect, but the document after it is not of the caller's type.
    #[error("the write took effect, but its result cannot be decoded: {0}")]
    UndecodableResult(String),
}

impl Error {
    /// Classifies the error of a call that has written nothing.
    pub(crate) fn from_read(error: mongodb::error::Error) -> Self {
        if is_transient(&error) { Self::GaveUp(describe(&error)) } else { Self::from_driver(error) }
    }

    /// Classifies the error of a write that will not be retried.
    pub(crate) fn from_write(error: mongodb::error::Error) -> Self {
        if may_have_taken_effect(&error) {
            Self::OutcomeUnknown(describe(&error))
        } else {
            Self::from_driver(error)
        }
    }

    /// Wraps this error so that it can pass through code that returns the driver's errors, such as
    /// a transaction's body.
    pub(crate) fn into_driver(self) -> mongodb::error::Error {
        mongodb::error::Error::custom(self)
    }

    /// Reverses [`Error::into_driver`]. Any other error becomes [`Error::Database`].
    pub(crate) fn from_driver(error: mongodb::error::Error) -> Self {
        error.get_custom().cloned().unwrap_or(Self::Database(error))
    }
}

impl From<mongodb::error::Error> for Error {
    fn from(error: mongodb::error::Error) -> Self {
        Self::Database(error)
    }
}
