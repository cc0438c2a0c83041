//! The two stores, and the choice between them.

#[cfg(test)]
#[cfg(all(feature = "mongodb", feature = "sqlite"))]
mod contract;
#[cfg(feature = "mongodb")]
pub(crate) mod mongo;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::sync::Arc;

use rushlane_core::Kind;
use rushlane_engine::Store;
use rushlane_engine::store::FORMAT;

use crate::Options;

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

/// Opens the store at `location`, and describes it without credentials.
pub(crate) async fn open(
    location: &str,
    options: &Options,
    kinds: &[&'static Kind],
) -> Result<(Arc<dyn Store>, String), OpenError> {
    let location = location.trim();
    #[cfg(feature = "mongodb")]
    if location.starts_with("mongodb://") || location.starts_with("mongodb+srv://") {
        let store = mongo::MongoStore::open(location, options, kinds).await?;
        let description = store.description.clone();
        return Ok((Arc::new(store), description));
    }
    #[cfg(feature = "sqlite")]
    if is_plain_path(location) {
        let store = sqlite::SqliteStore::open(location, options, kinds).await?;
        return Ok((Arc::new(store), format!("SQLite file {location}")));
    }
    // The location is not repeated, because a mistyped URI may hold a password.
    let forms = [
        (cfg!(feature = "sqlite"), "the path of a file"),
        (cfg!(feature = "mongodb"), "a URI that starts with mongodb:// or mongodb+srv://"),
    ];
    let forms: Vec<_> = forms.iter().filter(|(built, _)| *built).map(|(_, form)| *form).collect();
    Err(OpenError::Invalid(format!("the store must be {}", forms.join(" or "))))
}

/// Keeps a mistyped URI or a bare `host:port` from quietly becoming a local file, and
/// `:memory:` from becoming a store that forgets.
#[cfg(feature = "sqlite")]
fn is_plain_path(location: &str) -> bool {
    let has_drive_letter = cfg!(windows) && location.rfind(':') == Some(1);
    let first_part = location.split(['/', '\\']).next().unwrap_or_default();
    !location.is_empty() && (has_drive_letter || !first_part.contains(':'))
}

/// Refuses a store that a later release has written.
fn check_format(version: i64, store: &str) -> Result<(), OpenError> {
    if version > FORMAT.into() {
        return Err(OpenError::Unsuitable(format!(
            "{store} has storage format {version}, and this release reads up to {FORMAT}; \
             upgrade Rushlane"
        )));
    }
    Ok(())
}

/// The bounds, both exclusive, of the ids that start with `prefix/` and go on beyond `after`.
fn ids_between(prefix: &str, after: &str) -> (String, String) {
    // '0' is the character after '/'.
    (format!("{prefix}/{after}"), format!("{prefix}0"))
}
