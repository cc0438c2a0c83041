//! Asks the Sentinels which server is the master, and whether they are replacing it.
//!
//! Only the Sentinel that runs a failover knows of it at first, so every question goes to all of them.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisResult, cmd};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::client::{self, Host, clearer_error, is_refused_login, login, other_error};
use crate::address::{Sentinel, ServerUrl};

/// A Sentinel syncs its config file to disk when it begins a failover, so this must not be very short.
const REPLY_TIMEOUT: Duration = Duration::from_secs(2);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);
/// In these states of a failover, the Sentinel already names the new master.
const STATES_AFTER_PROMOTION: [&str; 2] = ["reconf_slaves", "update_config"];

pub struct Sentinels(Vec<Mutex<Link>>);

pub struct Master {
    pub host: Host,
    /// Whether a failover has begun, which may already have promoted a replica.
    pub is_being_replaced: bool,
    /// Each failover raises this.
    epoch: u64,
}

/// The connection to one Sentinel.
struct Link {
    endpoint: Endpoint,
    connection: Option<MultiplexedConnection>,
    /// After a timeout, this task runs until the Sentinel answers again. Meanwhile no question waits for it.
    reconnecting: Option<AbortOnDropHandle<()>>,
    is_reported: bool,
}

#[derive(Clone)]
struct Endpoint {
    url: ServerUrl,
    host: Host,
    settings: Sentinel,
}

impl Sentinels {
    pub fn new(url: &ServerUrl, settings: &Sentinel) -> Self {
        let link = |host: &Host| Link {
            endpoint: Endpoint { url: url.clone(), host: host.clone(), settings: settings.clone() },
            connection: None,
            reconnecting: None,
            is_reported: false,
        };
        Self(url.hosts.iter().map(link).map(Mutex::new).collect())
    }

    /// The newest view among the Sentinels that answer. It fails only if none does.
    pub async fn master(&self) -> RedisResult<Master> {
        let ask = async |link: &Mutex<Link>| link.lock().await.ask().await;
        let replies = join_all(self.0.iter().map(ask)).await;
        if replies.iter().any(Result::is_ok) {
            for (link, reply) in self.0.iter().zip(&replies) {
                link.lock().await.report(reply);
            }
        }
        let merged = replies.into_iter().reduce(|first, second| match (first, second) {
            (Ok(first), Ok(second)) => {
                let is_being_replaced = first.is_being_replaced || second.is_being_replaced;
                let newest = if second.epoch > first.epoch { second } else { first };
                Ok(Master { is_being_replaced, ..newest })
            }
            (Err(first), Err(second)) => Err(clearer_error(first, second)),
            (first, second) => first.or(second),
        });
        merged.expect("an address has at least one host")
    }
}

impl Link {
    async fn ask(&mut self) -> RedisResult<Master> {
        if self.reconnecting.as_ref().is_none_or(AbortOnDropHandle::is_finished) {
            if let Ok(reply) = timeout(REPLY_TIMEOUT, self.ask_without_timeout()).await {
                return reply;
            }
            let endpoint = self.endpoint.clone();
            self.connection = None;
            self.reconnecting = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                while endpoint.connect().await.is_err_and(|error| error.is_io_error()) {
                    sleep(RECONNECT_INTERVAL).await;
                }
            })));
        }
        Err(other_error("the Sentinel does not answer".to_owned()))
    }

    async fn ask_without_timeout(&mut self) -> RedisResult<Master> {
        let name = &self.endpoint.settings.master;
        // A connection that was idle may have been closed, so a new one gets a second try.
        if let Some(connection) = &mut self.connection
            && let Ok(master) = query(connection, name).await
        {
            return Ok(master);
        }
        self.connection = None;
        let reply = match self.endpoint.connect().await {
            Ok(connection) => query(self.connection.insert(connection), name).await,
            Err(error) => Err(error),
        };
        reply.map_err(|error| {
            let cause = if is_refused_login(&error) {
                "a Sentinel refused the login; check sentinel_user and sentinel_password"
            } else if error.to_string().contains("No such master") {
                "the Sentinels know no such master"
            } else {
                return error;
            };
            (ErrorKind::InvalidClientConfig, cause).into()
        })
    }

    /// Logs the first of consecutive failures.
    fn report(&mut self, reply: &RedisResult<Master>) {
        if let (Err(cause), false) = (reply, self.is_reported) {
            let (host, port) = &self.endpoint.host;
            tracing::warn!(host, port, %cause, "a Sentinel cannot be asked; going on with the others");
        }
        self.is_reported = reply.is_err();
    }
}

impl Endpoint {
    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let Sentinel { user, password, .. } = &self.settings;
        client::connect(&self.url, &self.host, login(user.as_deref(), password.as_deref())).await
    }
}

async fn query(sentinel: &mut MultiplexedConnection, name: &str) -> RedisResult<Master> {
    let state: HashMap<String, String> =
        cmd("SENTINEL").arg("master").arg(name).query_async(sentinel).await?;
    // The state names the old master until a failover has ended. The address is read after the state, so that
    // a promotion between the two replies shows in one of them.
    let host =
        cmd("SENTINEL").arg("get-master-addr-by-name").arg(name).query_async(sentinel).await?;
    let is_before_promotion = |state: &String| !STATES_AFTER_PROMOTION.contains(&state.as_str());
    Ok(Master {
        host,
        is_being_replaced: state.get("failover-state").is_some_and(is_before_promotion),
        epoch: state.get("config-epoch").and_then(|it| it.parse().ok()).unwrap_or_default(),
    })
}
