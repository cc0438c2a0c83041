//! Finds the server that has a stream, directly, through Sentinels or in a cluster.
//!
//! A client works on one key only, so it needs no map of a cluster's slots. It follows the redirection for that
//! key when it connects, and connects again after any error.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Context;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, Cmd, ConnectionAddr, ErrorKind, FromRedisValue,
    IntoConnectionInfo, Pipeline, RedisConnectionInfo, RedisError, RedisResult, TlsCertificates,
    cmd,
};
use rushlane::relay::Failure;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::sentinel;
use crate::Queue;
use crate::address::{RedisServer, Sentinel};
use crate::queue::SERVER_TIMEOUT;
use crate::tls::TlsPem;

/// The field of an entry that holds its message.
pub const DATA_FIELD: &str = "data";
/// This is short, because the next host is tried only after it.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const REPLICA_TIMEOUT_MS: u64 = 5_000;
const MAX_REDIRECTIONS: usize = 3;
/// After a planned failover, the old master accepts writes for about 10 s, and then discards them. The Sentinels
/// are therefore asked again this often.
const SENTINEL_INTERVAL: Duration = Duration::from_secs(1);
/// A Sentinel that does not answer delays a command by this much.
const SENTINEL_TIMEOUT: Duration = Duration::from_millis(250);

type Host = (String, u16);

/// A connection that opens on first use. It never sends a command twice: the caller gets the error and decides
/// whether to retry.
pub struct Connection {
    pub queue: Queue,
    server: RedisServer,
    /// The open connection, and the number of attempts to open one.
    state: Mutex<(Option<Open>, usize)>,
    /// Whether too few replicas confirmed the last write.
    lacks_replicas: AtomicBool,
}

#[derive(Clone)]
struct Open {
    connection: MultiplexedConnection,
    host: Host,
    /// How many replicas must confirm a write.
    replicas: usize,
    /// When the host was last known to be the master.
    checked_at: Instant,
}

impl Connection {
    pub fn new(queue: &Queue, server: &RedisServer) -> anyhow::Result<Self> {
        let connection = Self {
            queue: queue.clone(),
            server: server.clone(),
            state: Mutex::default(),
            lacks_replicas: AtomicBool::new(false),
        };
        let client = connection.client(&server.url.hosts[0], RedisConnectionInfo::default());
        client.with_context(|| format!("cannot use {queue}"))?;
        Ok(connection)
    }

    /// Opens the connection if it is closed, which checks the login and that the key can be a stream.
    pub async fn open(&self) -> RedisResult<()> {
        self.current().await.map(drop)
    }

    pub async fn run<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let result = command.query_async(&mut self.current().await?.connection).await;
        self.close_after_error(result).await
    }

    /// Runs writes, and waits until enough replicas have them.
    pub async fn write(&self, commands: &Pipeline) -> RedisResult<()> {
        let mut open = self.current().await?;
        let write = async {
            // Otherwise each retry would append the same messages again.
            if self.lacks_replicas.load(Relaxed) {
                self.wait_for_replicas(&mut open).await?;
            }
            commands.exec_async(&mut open.connection).await?;
            self.wait_for_replicas(&mut open).await
        };
        self.close_after_error(write.await).await
    }

    async fn wait_for_replicas(&self, open: &mut Open) -> RedisResult<()> {
        let (connection, wanted) = (&mut open.connection, open.replicas);
        if wanted == 0 {
            return Ok(());
        }
        let count: usize =
            cmd("WAIT").arg(wanted).arg(REPLICA_TIMEOUT_MS).query_async(connection).await?;
        self.lacks_replicas.store(count < wanted, Relaxed);
        if count < wanted {
            return Err(other_error(format!(
                "only {count} of {wanted} replicas confirmed a write"
            )));
        }
        Ok(())
    }

    /// After most errors, such as a timeout, `READONLY` or `MOVED`, another server may have the stream.
    async fn close_after_error<T>(&self, result: RedisResult<T>) -> RedisResult<T> {
        if result.is_err() {
            self.state.lock().await.0 = None;
        }
        result
    }

    async fn current(&self) -> RedisResult<Open> {
        let (open, attempts) = &mut *self.state.lock().await;
        let (hosts, mut error) = (&self.server.url.hosts, None::<RedisError>);
        if let (Some(sentinel), Some(it)) = (&self.server.sentinel, &mut *open)
            && it.checked_at.elapsed() >= SENTINEL_INTERVAL
        {
            let host = &hosts[fastrand::usize(..hosts.len())];
            let named = timeout(SENTINEL_TIMEOUT, self.ask_sentinel(host, sentinel)).await;
            it.checked_at = Instant::now();
            match named {
                Ok(Ok((master, replicas))) if master == it.host => it.replicas = replicas,
                Ok(Ok(_)) => *open = None,
                _ => {}
            }
        }
        // Each attempt begins with another host, because one that answers may have an old view.
        for host in hosts.iter().cycle().skip(*attempts % hosts.len()).take(hosts.len()) {
            if open.is_some() {
                break;
            }
            *attempts += 1;
            match self.connect_through(host).await {
                Ok(connection) => *open = Some(connection),
                // A refusal says more than a host that is down.
                Err(new) => error = error.filter(|old| !old.is_io_error()).or(Some(new)),
            }
        }
        open.clone().ok_or_else(|| error.expect("an address has at least one host"))
    }

    async fn connect_through(&self, host: &Host) -> RedisResult<Open> {
        let RedisServer { url, database, sentinel, .. } = &self.server;
        let (mut host, replicas) = match sentinel {
            Some(sentinel) => self.ask_sentinel(host, sentinel).await?,
            None => (host.clone(), self.server.replicas.into()),
        };
        for _ in 0..MAX_REDIRECTIONS {
            let settings =
                login(url.user.as_deref(), url.password.as_deref()).set_db((*database).into());
            let mut connection = self.connect(&host, settings).await?;
            let length = cmd("XLEN").arg(&self.queue.name).exec_async(&mut connection).await;
            // Outside a cluster, the user needs only the right to write.
            let Some(error) = length.err().filter(|it| !it.to_string().contains("'xlen'")) else {
                return Ok(Open { connection, host, replicas, checked_at: Instant::now() });
            };
            let target = error.redirect_node().and_then(|(address, _)| address.rsplit_once(':'));
            match target.and_then(|(name, port)| Some((name, port.parse().ok()?))) {
                // A cluster leaves out the name if it is the same.
                Some(("", port)) => host.1 = port,
                Some((name, port)) => host = (name.to_owned(), port),
                None => return Err(error),
            }
        }
        Err(other_error("the cluster is moving the stream".to_owned()))
    }

    /// Returns the master, and how many of its replicas must confirm a write.
    async fn ask_sentinel(
        &self,
        host: &Host,
        Sentinel { master, user, password }: &Sentinel,
    ) -> RedisResult<(Host, usize)> {
        let mut connection =
            self.connect(host, login(user.as_deref(), password.as_deref())).await?;
        let master_host = sentinel::master(&mut connection, master).await?;
        let mut replicas = usize::from(self.server.replicas);
        // In a planned failover, one replica is promoted while the others still follow the old master. They
        // confirm writes that will be discarded, so a write needs every replica that is up.
        if replicas > 0 {
            replicas = replicas.max(sentinel::healthy_replicas(&mut connection, master).await?);
        }
        Ok((master_host, replicas))
    }

    async fn connect(
        &self,
        host: &Host,
        settings: RedisConnectionInfo,
    ) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(SERVER_TIMEOUT));
        let client =
            self.client(host, settings).map_err(|error| other_error(format!("{error:#}")))?;
        client.get_multiplexed_async_connection_with_config(&config).await
    }

    /// It reads the certificates each time, so that they can be renewed.
    fn client(&self, (host, port): &Host, settings: RedisConnectionInfo) -> anyhow::Result<Client> {
        let (url, host, port) = (&self.server.url, host.clone(), *port);
        let TlsPem { authorities, identity } = url.tls.read(url.uses_tls())?;
        let info = (host.clone(), port).into_connection_info()?.set_redis_settings(settings);
        if !url.uses_tls() {
            return Ok(Client::open(info)?);
        }
        let client_tls = identity.map(|(chain, key)| ClientTlsConfig {
            client_cert: chain.into(),
            client_key: key.into(),
        });
        let info =
            info.set_addr(ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None });
        Ok(Client::build_with_tls(
            info,
            TlsCertificates { client_tls, root_cert: authorities.map(Into::into) },
        )?)
    }

    /// Classifies an error. It is a refusal if only the operator can fix its cause.
    pub fn failure(&self, error: RedisError) -> Failure {
        let (queue, text) = (&self.queue, error.to_string());
        // The client wraps the server's message in a list of the pipeline's errors.
        let text = text.split_once("error: ").map_or(&*text, |(_, own)| {
            own.split("), (").next().unwrap_or(own).trim_end_matches(")]")
        });
        let mentions = |codes: &[&str]| codes.iter().any(|code| text.contains(code));
        if error.kind() == ErrorKind::AuthenticationFailed || mentions(&["NOAUTH", "WRONGPASS"]) {
            Failure::refused(format!("{queue} refused the login; check the user and the password"))
        } else if mentions(&["parsing multi response"]) {
            Failure::refused(format!(
                "{queue} refused a transaction; allow the user MULTI and EXEC"
            ))
        } else if mentions(&["WRONGTYPE"]) {
            Failure::refused(format!("{queue} holds something that is not a stream"))
        } else if mentions(&["unknown command `XLEN`", "unknown command 'XLEN'"]) {
            Failure::refused(format!(
                "{queue} has no streams; if it is a Sentinel, add master=NAME to the address"
            ))
        } else if error.kind() == ErrorKind::InvalidClientConfig
            || mentions(&[
                "NOPERM",
                "NoPerm",
                "DB index",
                "unknown command",
                "not allowed in cluster",
            ])
        {
            Failure::refused(format!("{queue} refused: {text}"))
        } else {
            Failure::unavailable(format!("cannot reach {queue}: {text}"))
        }
    }
}

fn login(user: Option<&str>, password: Option<&str>) -> RedisConnectionInfo {
    let settings =
        user.into_iter().fold(RedisConnectionInfo::default(), RedisConnectionInfo::set_username);
    password.into_iter().fold(settings, RedisConnectionInfo::set_password)
}

fn other_error(cause: String) -> RedisError {
    io::Error::other(cause).into()
}
