//! Connecting with a store's options.

use std::sync::Arc;

use mongodb::Database;
use mongodb::event::EventHandler;
use mongodb::event::cmap::CmapEvent;
use parking_lot::Mutex;
use rushlane_engine::Distribution;
use rushlane_mongo::abandoned_transactions::STORE_DRIVER_NAME;
use rushlane_mongo::{ConnectError, ConnectOptions, Connection};

use crate::{OpenError, StoreOptions};

/// Connects as the store does, but neither checks nor prepares the database.
pub async fn connect_database(uri: &str, options: &StoreOptions) -> Result<Database, OpenError> {
    Ok(connect(uri, options, &Arc::default(), None).await?.database)
}

/// Each wait for a connection of the pool is added to `pool_waits`, in seconds.
pub(super) async fn connect_store(
    uri: &str,
    options: &StoreOptions,
    pool_waits: &Arc<Mutex<Distribution>>,
) -> Result<Connection, OpenError> {
    connect(uri, options, pool_waits, Some(STORE_DRIVER_NAME)).await
}

async fn connect(
    uri: &str,
    options: &StoreOptions,
    pool_waits: &Arc<Mutex<Distribution>>,
    driver_name: Option<&'static str>,
) -> Result<Connection, OpenError> {
    let pool_waits = Arc::clone(pool_waits);
    let pool_events = Some(EventHandler::callback(move |event| {
        if let CmapEvent::ConnectionCheckedOut(event) = event {
            pool_waits.lock().add(event.duration.as_secs_f64());
        }
    }));
    let StoreOptions { database, pool_size, pool_min, pool_idle, pool_wait, .. } = options.clone();
    let options =
        ConnectOptions { database, pool_size, pool_min, pool_idle, pool_events, driver_name };
    match rushlane_mongo::connect(uri, options).await {
        Ok(connection) => {
            Ok(Connection { pool_wait: pool_wait.or(connection.pool_wait), ..connection })
        }
        Err(ConnectError::Invalid(message)) => Err(OpenError::Invalid(message)),
        Err(ConnectError::Unavailable(message)) => Err(OpenError::Unavailable(message)),
    }
}
