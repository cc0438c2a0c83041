//! A MongoDB client for the user's own collections.

use mongodb::Database;

use crate::{OpenError, Options};

/// Connects the official driver as Rushlane does: it accepts URIs written for other drivers,
/// trusts the system's certificate authorities, reads from the primary and writes to a majority.
/// It applies the pool settings, except [`Options::pool_wait`], which the driver does not support.
pub async fn connect_mongodb(uri: &str, options: &Options) -> Result<Database, OpenError> {
    rushlane_stores::connect_database(uri, &options.store).await
}
