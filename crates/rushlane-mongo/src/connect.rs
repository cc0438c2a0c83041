//! Connects to a deployment, given its URI.

use std::time::Duration;

use mongodb::bson::{Document, doc};
use mongodb::error::{Error, ErrorKind};
use mongodb::event::EventHandler;
use mongodb::event::cmap::CmapEvent;
use mongodb::options::{ClientOptions, DriverInfo, ReadConcern, Tls, WriteConcern};
use mongodb::{Client, Database};

use crate::connect_error::ConnectError;
use crate::errors::describe;
use crate::topology::LatestTopology;
use crate::uri;

const DEFAULT_DATABASE: &str = "rushlane";
const DEFAULT_POOL_SIZE: u32 = 32;
/// Short, so that a wrong address is reported promptly. Later calls are retried anyway.
const DEFAULT_SERVER_SELECTION: Duration = Duration::from_secs(3);

/// Settings that override those in the URI.
#[derive(Clone, Debug, Default)]
pub struct ConnectOptions {
    /// The database to use. The URI's is still the one to log in to.
    pub database: Option<String>,
    /// `maxPoolSize`.
    pub pool_size: Option<u32>,
    /// `minPoolSize`.
    pub pool_min: Option<u32>,
    /// `maxIdleTimeMS`.
    pub pool_idle: Option<Duration>,
    /// Receives the connection pool's events.
    pub pool_events: Option<EventHandler<CmapEvent>>,
    /// Is added to the driver's name, which the server shows with each operation.
    pub driver_name: Option<&'static str>,
}

/// A client that has reached its deployment.
pub struct Connection {
    /// The chosen database.
    pub database: Database,
    /// The server's answer to `hello`.
    pub hello: Document,
    /// The addresses in the URI, or those that its SRV record gave.
    pub hosts: Vec<String>,
    /// The database and the hosts, without credentials.
    pub description: String,
    /// The most connections to each server.
    pub pool_size: u32,
    /// The URI's `waitQueueTimeoutMS`. The driver ignores it, so the caller must apply it.
    pub pool_wait: Option<Duration>,
}

/// Connects, and checks that a server answers. The client accepts URIs written for other drivers,
/// trusts the system's certificate authorities, reads from the primary and writes to a majority.
pub async fn connect(uri: &str, options: ConnectOptions) -> Result<Connection, ConnectError> {
    let cleaned = uri::clean(uri.trim())?;
    // An ignored option may be the reason that connecting fails.
    for warning in &cleaned.warnings {
        tracing::warn!("{warning}");
    }
    let unusable = |error: Error| {
        let message = format!("cannot use the MongoDB URI: {}", describe(&error));
        match *error.kind {
            ErrorKind::DnsResolve { .. } => ConnectError::Unavailable(message),
            _ => ConnectError::Invalid(message),
        }
    };
    let mut client = ClientOptions::parse(&cleaned.uri).await.map_err(unusable)?;
    let pool_size = options.pool_size.or(client.max_pool_size).unwrap_or(DEFAULT_POOL_SIZE);
    client.max_pool_size = Some(pool_size);
    client.min_pool_size = options.pool_min.or(client.min_pool_size);
    client.max_idle_time = options.pool_idle.or(client.max_idle_time);
    if pool_size < client.min_pool_size.unwrap_or(0).max(1) {
        let message = "the pool size must be at least 1, and at least the pool's minimum";
        return Err(ConnectError::Invalid(message.to_owned()));
    }
    if let Some(Tls::Enabled(tls)) = &mut client.tls {
        // Given no file, the driver trusts only the roots that are compiled into it.
        tls.ca_file_path = tls.ca_file_path.take().or_else(|| openssl_probe::probe().cert_file);
    }
    client.server_selection_timeout.get_or_insert(DEFAULT_SERVER_SELECTION);
    client.app_name.get_or_insert_with(|| "rushlane".to_owned());
    client.driver_info = options.driver_name.map(|name| DriverInfo::builder().name(name).build());
    client.write_concern = Some(WriteConcern::majority());
    client.read_concern = Some(ReadConcern::majority());
    client.cmap_event_handler = options.pool_events;
    let topology = LatestTopology::default();
    client.sdam_event_handler = Some(topology.handler());

    let name = options.database.or(client.default_database.clone());
    let name = name.unwrap_or_else(|| DEFAULT_DATABASE.to_owned());
    let hosts: Vec<_> = client.hosts.iter().map(ToString::to_string).collect();
    let description = format!("MongoDB database {name} at {}", hosts.join(","));
    let tls = client.tls.clone();
    let database = Client::with_options(client).map_err(unusable)?.database(&name);
    let hello = database.run_command(doc! { "hello": 1 }).await.map_err(|error| {
        let cause = topology.explain(&error);
        let advice = tls_advice(&cause, tls.as_ref()).map(|it| format!("; {it}"));
        let cause = cause + &advice.unwrap_or_default();
        ConnectError::Unavailable(format!("cannot reach {description}: {cause}"))
    })?;
    Ok(Connection { database, hello, hosts, description, pool_size, pool_wait: cleaned.pool_wait })
}

/// The TLS setting that may be the reason for `cause`. The driver has no error kinds or codes for these
/// failures, so only their messages tell them apart.
fn tls_advice(cause: &str, tls: Option<&Tls>) -> Option<&'static str> {
    let mentions = |texts: &[&str]| texts.iter().any(|text| cause.contains(text));
    let was_closed = mentions(&["end of file", "eof", "reset by peer", "CertificateRequired"]);
    match tls {
        _ if mentions(&["UnknownIssuer", "BadSignature"]) => {
            Some("name the file of its certificate authority with tlsCAFile in the URI")
        }
        _ if !was_closed => None,
        Some(Tls::Enabled(tls)) if tls.cert_key_file_path.is_none() => Some(
            "the server may not use TLS, or may want a client certificate, which \
             tlsCertificateKeyFile in the URI names",
        ),
        Some(Tls::Enabled(_)) => {
            Some("the server may not use TLS, or may not trust your certificate")
        }
        _ => Some("if the server requires TLS, add tls=true to the URI"),
    }
}
