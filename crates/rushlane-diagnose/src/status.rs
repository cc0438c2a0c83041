//! What a server is doing, from one `serverStatus` to the next.

use std::time::Duration;

use anyhow::anyhow;
use mongodb::Client;
use mongodb::bson::{Document, doc};
use serde::Serialize;

use crate::server::{self, Fields};

/// From this share of the server's connections on, there is an alarm.
pub const CONNECTION_ALARM: f64 = 0.8;
/// A frozen primary would keep a call waiting for half a minute.
const PATIENCE: Duration = Duration::from_secs(4);

/// Watches the primary, whichever member that is, or a router.
pub struct Monitor {
    client: Client,
    previous: Option<Document>,
}

/// One look. A figure that this server does not have is `None`, and so is every rate at the first
/// look at a server. Rates are per second.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(missing_docs, reason = "docs/diagnose.md lists the fields")]
pub struct Reading {
    pub time_ms: i64,
    pub host: String,
    pub role: &'static str,
    pub version: String,
    pub connections: Connections,
    pub operations: Operations,
    pub write_conflicts: Option<f64>,
    pub transactions: Transactions,
    pub queues: Queues,
    pub cache_used: Option<f64>,
    pub cache_dirty: Option<f64>,
    pub replication_lag_seconds: Option<f64>,
    pub alarms: Vec<String>,
    pub unchecked: Vec<String>,
}

/// `used` is the share of the limit, and `created` counts since the server started.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(missing_docs, reason = "named as in serverStatus")]
pub struct Connections {
    pub current: Option<f64>,
    pub available: Option<f64>,
    pub active: Option<f64>,
    pub threaded: Option<f64>,
    pub created: Option<f64>,
    pub created_per_second: Option<f64>,
    pub used: Option<f64>,
}

/// Rates.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(missing_docs, reason = "named as in serverStatus")]
pub struct Operations {
    pub insert: Option<f64>,
    pub query: Option<f64>,
    pub update: Option<f64>,
    pub delete: Option<f64>,
    pub getmore: Option<f64>,
    pub command: Option<f64>,
}

/// Those that are open, and the rates of the rest.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(missing_docs, reason = "named as in serverStatus")]
pub struct Transactions {
    pub open: Option<f64>,
    pub committed: Option<f64>,
    pub aborted: Option<f64>,
}

/// Operations that wait, and the storage engine's tickets that are free.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(missing_docs, reason = "named as in serverStatus")]
pub struct Queues {
    pub readers: Option<f64>,
    pub writers: Option<f64>,
    pub read_tickets: Option<f64>,
    pub write_tickets: Option<f64>,
}

impl Monitor {
    /// Asks nothing yet.
    pub fn new(client: Client) -> Self {
        Self { client, previous: None }
    }

    /// Looks once. After an error, as during an election, just look again.
    pub async fn read(&mut self) -> anyhow::Result<Reading> {
        let client = self.client.clone();
        // Driver futures must not be dropped, so only the wait for this one has a limit.
        let asking = tokio::spawn(async move {
            let status = server::status(&client).await?;
            let set = match status.text("repl.setName") {
                "" => None,
                _ => Some(server::admin(&client, doc! { "replSetGetStatus": 1 }).await),
            };
            anyhow::Ok((status, set))
        });
        let answer = tokio::time::timeout(PATIENCE, asking).await;
        let (status, set) = answer.map_err(|_| anyhow!("no answer within {PATIENCE:?}"))???;
        let mut reading = Reading::between(self.previous.as_ref(), &status);
        match set {
            Some(Ok(set)) => {
                reading.replication_lag_seconds =
                    server::lags(&set).iter().map(|it| it.1).reduce(f64::max);
                let down = set.documents("members").filter(|it| it.number("health") == Some(0.0));
                reading
                    .alarms
                    .extend(down.map(|member| format!("{} is down", member.text("name"))));
            }
            Some(Err(error)) => reading.unchecked.push(format!("replication lag: {error}")),
            None => {}
        }
        self.previous = Some(status);
        Ok(reading)
    }
}

/// How fast a counter rose. Counters of another process, as after a failover, give no rate.
pub(crate) fn rate(earlier: &Document, later: &Document, path: &str) -> Option<f64> {
    let rise = |path| Some(later.number(path)? - earlier.number(path)?).filter(|rise| *rise >= 0.0);
    let is_same = ["host", "pid"].iter().all(|path| earlier.at(path) == later.at(path));
    let millis = rise("uptimeMillis").filter(|millis| is_same && *millis > 0.0)?;
    Some((rise(path)? / millis * 1e4).round() / 10.0)
}

impl Reading {
    fn between(earlier: Option<&Document>, status: &Document) -> Self {
        let (level, rate) =
            (|path: &str| status.number(path), |path: &str| rate(earlier?, status, path));
        let share = |part, whole: Option<f64>| Some((level(part)? / whole? * 1e4).round() / 1e4);
        let cache = level("wiredTiger.cache.maximum bytes configured");
        let tickets = |kind| {
            // They moved in 8.0.
            level(&format!("queues.execution.{kind}.available"))
                .or_else(|| level(&format!("wiredTiger.concurrentTransactions.{kind}.available")))
        };
        let used = share("connections.current", server::connection_limit(status));
        let alarm = used.filter(|used| *used >= CONNECTION_ALARM);
        let role = match status.text("process") {
            process if process.contains("mongos") => "router",
            _ if status.text("repl.setName").is_empty() => "standalone",
            _ if status.is_set("repl.secondary") => "secondary",
            _ if status.is_set("repl.isWritablePrimary") || status.is_set("repl.ismaster") => {
                "primary"
            }
            _ => "other",
        };
        let elsewhere =
            "cache, queues, write conflicts and replication lag: only each shard has them";
        Self {
            time_ms: level("localTime").unwrap_or_default() as i64,
            host: status.text("host").to_owned(),
            role,
            version: status.text("version").to_owned(),
            connections: Connections {
                current: level("connections.current"),
                available: level("connections.available"),
                active: level("connections.active"),
                threaded: level("connections.threaded"),
                created: level("connections.totalCreated"),
                created_per_second: rate("connections.totalCreated"),
                used,
            },
            operations: Operations {
                insert: rate("opcounters.insert"),
                query: rate("opcounters.query"),
                update: rate("opcounters.update"),
                delete: rate("opcounters.delete"),
                getmore: rate("opcounters.getmore"),
                command: rate("opcounters.command"),
            },
            write_conflicts: rate("metrics.operation.writeConflicts"),
            transactions: Transactions {
                open: level("transactions.currentOpen"),
                committed: rate("transactions.totalCommitted"),
                aborted: rate("transactions.totalAborted"),
            },
            queues: Queues {
                readers: level("globalLock.currentQueue.readers"),
                writers: level("globalLock.currentQueue.writers"),
                read_tickets: tickets("read"),
                write_tickets: tickets("write"),
            },
            cache_used: share("wiredTiger.cache.bytes currently in the cache", cache),
            cache_dirty: share("wiredTiger.cache.tracked dirty bytes in the cache", cache),
            replication_lag_seconds: None,
            alarms: Vec::from_iter(
                alarm.map(|it| format!("connections are at {:.0}% of the limit", it * 100.0)),
            ),
            unchecked: Vec::from_iter((role == "router").then(|| elsewhere.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_needs_two_looks_at_one_process() {
        let look = |host: &str, pid: i32, millis: i32, count: i32| doc! { "host": host, "pid": pid, "uptimeMillis": millis, "n": count };
        let laters = [
            look("a", 1, 3_000, 70),
            look("b", 1, 3_000, 70),
            look("a", 2, 3_000, 70),
            look("a", 1, 500, 70),
        ];
        assert_eq!(
            laters.map(|later| rate(&look("a", 1, 1_000, 10), &later, "n")),
            [Some(30.0), None, None, None]
        );
    }
}
