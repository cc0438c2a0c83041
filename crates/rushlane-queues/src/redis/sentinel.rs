//! Asks a Sentinel about a master and its replicas.

use std::collections::{HashMap, HashSet};

use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisResult, cmd};

/// The host and the port of the master called `name`.
pub async fn master(
    sentinel: &mut MultiplexedConnection,
    name: &str,
) -> RedisResult<(String, u16)> {
    let found: Option<_> =
        cmd("SENTINEL").arg("get-master-addr-by-name").arg(name).query_async(sentinel).await?;
    found
        .ok_or_else(|| (ErrorKind::InvalidClientConfig, "the Sentinels know no such master").into())
}

/// How many of that master's replicas are up, and were in sync when the Sentinel last saw them as replicas.
/// A replica that is being promoted still counts.
pub async fn healthy_replicas(
    sentinel: &mut MultiplexedConnection,
    name: &str,
) -> RedisResult<usize> {
    let replicas: Vec<HashMap<String, String>> =
        cmd("SENTINEL").arg("replicas").arg(name).query_async(sentinel).await?;
    let is_healthy = |replica: &&HashMap<String, String>| {
        let is_down = |flags: &String| flags.contains("s_down") || flags.contains("disconnected");
        !replica.get("flags").is_some_and(is_down)
            && replica.get("master-link-status").is_some_and(|status| status == "ok")
    };
    // A Sentinel can list one replica twice, by its name and by its IP address.
    let ids: HashSet<_> = replicas.iter().filter(is_healthy).map(|it| it.get("runid")).collect();
    Ok(ids.len())
}
