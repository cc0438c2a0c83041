//! Choosing a store by its location.

use std::sync::Arc;

use rushlane_core::Kind;
use rushlane_engine::Store;

use crate::{OpenError, StoreOptions};

/// Opens the store at `location`, and describes it without credentials.
pub async fn open(
    location: &str,
    options: &StoreOptions,
    kinds: &[&'static Kind],
) -> Result<(Arc<dyn Store>, String), OpenError> {
    let location = location.trim();
    #[cfg(feature = "mongodb")]
    if rushlane_mongo::is_mongodb_uri(location) {
        let store = crate::mongo::MongoStore::open(location, options, kinds).await?;
        let description = store.description.clone();
        return Ok((Arc::new(store), description));
    }
    #[cfg(feature = "sqlite")]
    if is_plain_path(location) {
        let store = crate::sqlite::SqliteStore::open(location, options, kinds).await?;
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

/// Keeps a mistyped URI or a bare `host:port` from silently becoming a local file, and `:memory:`
/// from becoming a store that is not durable.
#[cfg(feature = "sqlite")]
fn is_plain_path(location: &str) -> bool {
    let has_drive_letter = cfg!(windows) && location.rfind(':') == Some(1);
    let first_part = location.split(['/', '\\']).next().unwrap_or_default();
    !location.is_empty() && (has_drive_letter || !first_part.contains(':'))
}
