//! Why opening a store failed.

use rushlane_engine::store::FORMAT;

/// Why a store could not be opened. Each message is one line, and holds no password.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The URI, the path or an option is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The store could not be reached, or it refused access. Trying again later may help.
    #[error("{0}")]
    Unavailable(String),
    /// The store cannot hold books, or holds something else. It was left untouched.
    #[error("{0}")]
    Unsuitable(String),
}

/// Refuses a store that a later release has written.
pub(crate) fn check_format(version: i64, store: &str) -> Result<(), OpenError> {
    if version > FORMAT.into() {
        return Err(OpenError::Unsuitable(format!(
            "{store} has storage format {version}, and this release reads up to {FORMAT}; \
             upgrade Rushlane"
        )));
    }
    Ok(())
}
