//! Finds the server that has a stream, directly, through Sentinels or in a cluster.
//!
//! A client works on one key only, so it needs no map of a cluster's slots. It follows the redirection for that
//! key when it connects, and connects again after any error.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Context;
use redis::aio::MultiplexedConnection;
use redis::{
    Cmd, ErrorKind, FromRedisValue, Pipeline, RedisConnectionInfo, RedisError, RedisResult, cmd,
};
use rushlane::relay::Failure;
use tokio::sync::Mutex;

use super::client::{self, Host, clearer_error, is_refused_login, login, other_error};
use super::sentinels::Sentinels;
use crate::Queue;
use crate::address::RedisServer;

/// The field of an entry that holds its message.
pub const DATA_FIELD: &str = "data";
const REPLICA_TIMEOUT_MS: u64 = 5_000;
const MAX_REDIRECTIONS: usize = 3;
/// After a planned failover, the old master accepts writes for about 10 s, and then discards them. The Sentinels
/// are therefore asked again this often.
const SENTINEL_INTERVAL: Duration = Duration::from_secs(1);
const UNCONFIRMED: &str = "a write was not confirmed";

/// A connection that opens on first use. It never sends a command twice: the caller gets the error and decides
/// whether to retry.
pub struct Connection {
    pub queue: Queue,
    server: RedisServer,
    sentinels: Option<Sentinels>,
    /// The open connection, and the number of attempts to open one.
    state: Mutex<(Option<Open>, usize)>,
    /// Whether the last write could not be confirmed.
    is_unconfirmed: AtomicBool,
}

#[derive(Clone)]
struct Open {
    connection: MultiplexedConnection,
    host: Host,
    /// When the host was last known to be the master.
    checked_at: Instant,
}

impl Connection {
    pub fn new(queue: &Queue, server: &RedisServer) -> anyhow::Result<Self> {
        let client =
            client::build(&server.url, &server.url.hosts[0], RedisConnectionInfo::default());
        client.with_context(|| format!("cannot use {queue}"))?;
        Ok(Self {
            queue: queue.clone(),
            server: server.clone(),
            sentinels: server.sentinel.as_ref().map(|it| Sentinels::new(&server.url, it)),
            state: Mutex::default(),
            is_unconfirmed: AtomicBool::new(false),
        })
    }

    /// Opens the connection if it is closed, which checks the login and that the key can be a stream.
    pub async fn open(&self) -> RedisResult<()> {
        self.current().await.map(drop)
    }

    pub async fn run<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let result = command.query_async(&mut self.current().await?.connection).await;
        self.close_after_error(result).await
    }

    /// Runs writes, and waits until as many replicas have them as the address asks for.
    pub async fn write(&self, commands: &Pipeline) -> RedisResult<()> {
        let mut open = self.current().await?;
        let write = async {
            // Otherwise each retry would append the same messages again.
            if self.is_unconfirmed.load(Relaxed) {
                self.confirm(&mut open).await?;
            }
            commands.exec_async(&mut open.connection).await?;
            self.confirm(&mut open).await
        };
        self.close_after_error(write.await).await
    }

    /// Fails unless the writes on this connection have reached enough replicas before any failover began.
    async fn confirm(&self, Open { connection, host, .. }: &mut Open) -> RedisResult<()> {
        let wanted = self.server.replicas;
        if wanted == 0 {
            return Ok(());
        }
        let count: u16 =
            cmd("WAIT").arg(wanted).arg(REPLICA_TIMEOUT_MS).query_async(connection).await?;
        self.is_unconfirmed.store(true, Relaxed);
        if count < wanted {
            return Err(other_error(format!(
                "{UNCONFIRMED}: only {count} of {wanted} replicas have it"
            )));
        }
        // In a planned failover, one replica is promoted while the others still follow the old master. They
        // confirm writes that will be discarded.
        if let Some(sentinels) = &self.sentinels {
            let master = sentinels.master().await?;
            if master.is_being_replaced || master.host != *host {
                return Err(other_error(format!("{UNCONFIRMED}: a failover is under way")));
            }
        }
        self.is_unconfirmed.store(false, Relaxed);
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
        if let (Some(sentinels), Some(it)) = (&self.sentinels, &mut *open)
            && it.checked_at.elapsed() >= SENTINEL_INTERVAL
        {
            let named = sentinels.master().await;
            it.checked_at = Instant::now();
            open.take_if(|it| named.is_ok_and(|master| master.host != it.host));
        }
        if let Some(open) = open {
            return Ok(open.clone());
        }
        *attempts += 1;
        let opened = match &self.sentinels {
            Some(sentinels) => self.connect_through(sentinels.master().await?.host).await?,
            None => self.connect_through_any(*attempts - 1).await?,
        };
        Ok(open.insert(opened).clone())
    }

    /// Each attempt begins with another host, because one that answers may have an old view.
    async fn connect_through_any(&self, attempt: usize) -> RedisResult<Open> {
        let (hosts, mut errors) = (&self.server.url.hosts, Vec::new());
        for host in hosts.iter().cycle().skip(attempt % hosts.len()).take(hosts.len()) {
            match self.connect_through(host.clone()).await {
                Ok(open) => return Ok(open),
                Err(error) => errors.push(error),
            }
        }
        Err(errors.into_iter().reduce(clearer_error).expect("an address has at least one host"))
    }

    async fn connect_through(&self, mut host: Host) -> RedisResult<Open> {
        let RedisServer { url, database, .. } = &self.server;
        for _ in 0..MAX_REDIRECTIONS {
            let settings =
                login(url.user.as_deref(), url.password.as_deref()).set_db((*database).into());
            let mut connection = client::connect(url, &host, settings).await?;
            let length = cmd("XLEN").arg(&self.queue.name).exec_async(&mut connection).await;
            // Outside a cluster, the user needs only the right to write.
            let Some(error) = length.err().filter(|it| !it.to_string().contains("'xlen'")) else {
                return Ok(Open { connection, host, checked_at: Instant::now() });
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

    /// Classifies an error. It is a refusal if only the operator can fix its cause.
    pub fn failure(&self, error: RedisError) -> Failure {
        let (queue, text) = (&self.queue, error.to_string());
        // The client wraps the server's message in a list of the pipeline's errors.
        let text = text.split_once("error: ").map_or(&*text, |(_, own)| {
            own.split("), (").next().unwrap_or(own).trim_end_matches(")]")
        });
        let text = text.trim_end_matches(" - InvalidClientConfig");
        let mentions = |codes: &[&str]| codes.iter().any(|code| text.contains(code));
        if is_refused_login(&error) {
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
        } else if mentions(&[UNCONFIRMED]) {
            Failure::unavailable(format!("{queue}: {text}"))
        } else {
            Failure::unavailable(format!("cannot reach {queue}: {text}"))
        }
    }
}
