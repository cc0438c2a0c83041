//! Finds the server that has a stream, directly, through Sentinels or in a cluster.
//!
//! A client works on one key only, so it needs no map of a cluster's slots. It follows the redirection for that
//! key when it connects, and connects again after any error.

use std::io;
use std::time::Duration;

use anyhow::Context;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, Cmd, ConnectionAddr, ErrorKind, FromRedisValue,
    IntoConnectionInfo, Pipeline, RedisConnectionInfo, RedisError, RedisResult, TlsCertificates,
    cmd,
};
use rushlane::relay::Failure;
use tokio::sync::Mutex;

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

type Host = (String, u16);

/// A connection that opens on first use. It never sends a command twice: the caller gets the error and decides
/// whether to retry.
pub struct Connection {
    pub queue: Queue,
    server: RedisServer,
    /// The open connection, and the number of attempts to open one.
    state: Mutex<(Option<MultiplexedConnection>, usize)>,
}

impl Connection {
    pub fn new(queue: &Queue, server: &RedisServer) -> anyhow::Result<Self> {
        let connection =
            Self { queue: queue.clone(), server: server.clone(), state: Mutex::default() };
        let client = connection.client(&server.url.hosts[0], RedisConnectionInfo::default());
        client.with_context(|| format!("cannot use {queue}"))?;
        Ok(connection)
    }

    pub async fn run<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let result = command.query_async(&mut self.current().await?).await;
        self.close_after_error(result).await
    }

    /// Runs writes, and waits until as many replicas have them as the address asks for.
    pub async fn write(&self, commands: &Pipeline) -> RedisResult<()> {
        let (mut connection, wanted) = (self.current().await?, self.server.replicas);
        let write = async {
            commands.exec_async(&mut connection).await?;
            if wanted == 0 {
                return Ok(());
            }
            match cmd("WAIT")
                .arg(wanted)
                .arg(REPLICA_TIMEOUT_MS)
                .query_async::<u16>(&mut connection)
                .await?
            {
                count if count < wanted => {
                    Err(other_error(format!("only {count} of {wanted} replicas confirmed a write")))
                }
                _ => Ok(()),
            }
        };
        self.close_after_error(write.await).await
    }

    /// After most errors, such as a timeout, `READONLY` or `MOVED`, another server may have the stream.
    async fn close_after_error<T>(&self, result: RedisResult<T>) -> RedisResult<T> {
        if result.is_err() {
            self.state.lock().await.0 = None;
        }
        result
    }

    async fn current(&self) -> RedisResult<MultiplexedConnection> {
        let (open, attempts) = &mut *self.state.lock().await;
        let (hosts, mut error) = (&self.server.url.hosts, None::<RedisError>);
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

    async fn connect_through(&self, host: &Host) -> RedisResult<MultiplexedConnection> {
        let RedisServer { url, database, sentinel, .. } = &self.server;
        let mut host = match sentinel {
            Some(sentinel) => self.ask_sentinel(host, sentinel).await?,
            None => host.clone(),
        };
        for _ in 0..MAX_REDIRECTIONS {
            let settings =
                login(url.user.as_deref(), url.password.as_deref()).set_db((*database).into());
            let mut connection = self.connect(&host, settings).await?;
            let Err(error) = cmd("XLEN").arg(&self.queue.name).exec_async(&mut connection).await
            else {
                return Ok(connection);
            };
            let target = error.redirect_node().and_then(|(address, _)| address.rsplit_once(':'));
            match target.and_then(|(name, port)| Some((name, port.parse().ok()?))) {
                // A cluster leaves out the name if it is the same.
                Some(("", port)) => host.1 = port,
                Some((name, port)) => host = (name.to_owned(), port),
                // Outside a cluster, the user needs only the right to write.
                None if error.to_string().contains("'xlen'") => return Ok(connection),
                None => return Err(error),
            }
        }
        Err(other_error("the cluster is moving the stream".to_owned()))
    }

    async fn ask_sentinel(
        &self,
        host: &Host,
        Sentinel { master, user, password }: &Sentinel,
    ) -> RedisResult<Host> {
        let mut connection =
            self.connect(host, login(user.as_deref(), password.as_deref())).await?;
        let mut ask = cmd("SENTINEL");
        let found: Option<Host> =
            ask.arg("get-master-addr-by-name").arg(master).query_async(&mut connection).await?;
        found.ok_or_else(|| {
            (ErrorKind::InvalidClientConfig, "the Sentinels know no such master").into()
        })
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
