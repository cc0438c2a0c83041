//! From a URI to a client that has reached its deployment.

use std::sync::Arc;
use std::time::Duration;

use mongodb::bson::{Document, doc};
use mongodb::error::{Error, ErrorKind};
use mongodb::event::EventHandler;
use mongodb::event::cmap::CmapEvent;
use mongodb::options::{ClientOptions, ReadConcern, Tls, WriteConcern};
use mongodb::{Client, Database};
use parking_lot::Mutex;
use rushlane_engine::Distribution;

use super::uri;
use crate::replies::describe;
use crate::{OpenError, Options};

const DEFAULT_DATABASE: &str = "rushlane";
const DEFAULT_POOL_SIZE: u32 = 32;
/// Short, so that a wrong address is reported promptly. Later calls are retried anyway.
const DEFAULT_SERVER_SELECTION: Duration = Duration::from_secs(3);

pub(super) struct Connection {
    pub database: Database,
    /// The server's answer to `hello`.
    pub hello: Document,
    /// The addresses in the URI, or those that its SRV record gave.
    pub hosts: Vec<String>,
    pub description: String,
    pub pool_size: u32,
    pub pool_wait: Option<Duration>,
    pub pool_waits: Arc<Mutex<Distribution>>,
}

/// Connects the official driver as Rushlane does: it accepts URIs written for other drivers,
/// trusts the system's certificate authorities, applies the pool settings but for the wait, which
/// the driver cannot limit, reads from the primary and writes to a majority.
pub async fn connect_mongodb(uri: &str, options: &Options) -> Result<Database, OpenError> {
    Ok(connect(uri, options).await?.database)
}

pub(super) async fn connect(uri: &str, options: &Options) -> Result<Connection, OpenError> {
    let cleaned = uri::clean(uri.trim())?;
    // An ignored option may be the reason that connecting fails.
    for warning in &cleaned.warnings {
        tracing::warn!("{warning}");
    }
    let unusable = |error: Error| {
        let message = format!("cannot use the MongoDB URI: {}", describe(&error));
        match *error.kind {
            ErrorKind::DnsResolve { .. } => OpenError::Unavailable(message),
            _ => OpenError::Invalid(message),
        }
    };
    let mut client = ClientOptions::parse(&cleaned.uri).await.map_err(unusable)?;
    let pool_size = options.pool_size.or(client.max_pool_size).unwrap_or(DEFAULT_POOL_SIZE);
    client.max_pool_size = Some(pool_size);
    client.min_pool_size = options.pool_min.or(client.min_pool_size);
    client.max_idle_time = options.pool_idle.or(client.max_idle_time);
    if pool_size < client.min_pool_size.unwrap_or(0).max(1) {
        let message = "the pool size must be at least 1, and at least the pool's minimum";
        return Err(OpenError::Invalid(message.to_owned()));
    }
    if let Some(Tls::Enabled(tls)) = &mut client.tls {
        // Given no file, the driver trusts only the roots that are compiled into it.
        tls.ca_file_path = tls.ca_file_path.take().or_else(|| openssl_probe::probe().cert_file);
    }
    client.server_selection_timeout.get_or_insert(DEFAULT_SERVER_SELECTION);
    client.app_name.get_or_insert_with(|| "rushlane".to_owned());
    client.write_concern = Some(WriteConcern::majority());
    client.read_concern = Some(ReadConcern::majority());
    let pool_waits = Arc::<Mutex<Distribution>>::default();
    let waits = Arc::clone(&pool_waits);
    client.cmap_event_handler = Some(EventHandler::callback(move |event| {
        if let CmapEvent::ConnectionCheckedOut(event) = event {
            waits.lock().add(event.duration.as_secs_f64());
        }
    }));

    let name = options.database.clone().or(client.default_database.clone());
    let name = name.unwrap_or_else(|| DEFAULT_DATABASE.to_owned());
    let hosts: Vec<_> = client.hosts.iter().map(ToString::to_string).collect();
    let description = format!("MongoDB database {name} at {}", hosts.join(","));
    let database = Client::with_options(client).map_err(unusable)?.database(&name);
    let hello = database.run_command(doc! { "hello": 1 }).await.map_err(|error| {
        let mut cause = describe(&error);
        if cause.contains("UnknownIssuer") {
            cause += "; name the file of its certificate authority with tlsCAFile in the URI";
        }
        OpenError::Unavailable(format!("cannot reach {description}: {cause}"))
    })?;
    let pool_wait = options.pool_wait.or(cleaned.pool_wait);
    Ok(Connection { database, hello, hosts, description, pool_size, pool_wait, pool_waits })
}
