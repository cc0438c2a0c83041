//! Creates a stream's consumer group, and keeps a random id that distinguishes the stream from others of the
//! same name.
//!
//! The id is stored as the position of a group that nobody reads. It is therefore part of the stream: it is
//! deleted, copied and moved in a cluster with it.

use std::collections::HashMap;

use redis::{FromRedisValue, RedisResult, Value, cmd};

use super::connection::Connection;

pub const ID_GROUP: &str = "rushlane.id";
/// At `maxmemory`, Redis refuses to create a group, although consuming is what lets the stream be trimmed. It
/// does let a script go on once that has begun to write, and an acknowledgment counts as a write.
const CREATE_WHEN_FULL: &str = "redis.call('XACK', KEYS[1], ARGV[1], '0-0') \
    return redis.call('XGROUP', 'CREATE', KEYS[1], ARGV[1], ARGV[2], 'MKSTREAM')";

/// Creates whatever is missing of the stream, its id and `group`. Returns the id.
pub async fn prepare(connection: &Connection, group: &str) -> RedisResult<String> {
    loop {
        let groups = positions(connection).await?;
        match id_among(&groups) {
            Some(id) if groups.contains_key(group) => return Ok(id),
            Some(_) => create(connection, group, "0").await?,
            None => {
                let earlier = if groups.is_empty() { None } else { id_in_key(connection).await? };
                let id = earlier.unwrap_or_else(|| fastrand::u128(..));
                create(connection, ID_GROUP, &format!("{}-{}", id >> 64, id as u64)).await?;
            }
        }
    }
}

/// The stream's id, if it has one.
pub async fn stream_id(connection: &Connection) -> RedisResult<Option<String>> {
    Ok(id_among(&positions(connection).await?))
}

fn id_among(groups: &HashMap<String, String>) -> Option<String> {
    let (high, low) = groups.get(ID_GROUP)?.split_once('-')?;
    Some(format!("{:016x}{:016x}", high.parse::<u64>().ok()?, low.parse::<u64>().ok()?))
}

/// The position of each group, by its name.
async fn positions(connection: &Connection) -> RedisResult<HashMap<String, String>> {
    let groups = connection.run(cmd("XINFO").arg("GROUPS").arg(&connection.queue.name)).await;
    let groups: Vec<HashMap<String, Value>> = match groups {
        Err(error) if error.to_string().contains("no such key") => Vec::new(),
        groups => groups?,
    };
    let position = |mut group: HashMap<String, Value>| {
        let mut text = |field| String::from_redis_value(group.remove(field)?).ok();
        text("name").zip(text("last-delivered-id"))
    };
    Ok(groups.into_iter().filter_map(position).collect())
}

/// Earlier releases kept the id in the key `NAME.id`. A stream that they have consumed keeps that id, so that a
/// message which they left unacknowledged is still recognised.
async fn id_in_key(connection: &Connection) -> RedisResult<Option<u128>> {
    match connection
        .run::<Option<String>>(cmd("GET").arg(format!("{}.id", connection.queue.name)))
        .await
    {
        Ok(text) => Ok(text.and_then(|text| u128::from_str_radix(&text, 16).ok())),
        // Those releases could not have used a key that is forbidden, of another type or on another node.
        Err(error)
            if error.redirect_node().is_some()
                || matches!(error.code(), Some("NOPERM" | "WRONGTYPE")) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

async fn create(connection: &Connection, group: &str, position: &str) -> RedisResult<()> {
    let stream = &connection.queue.name;
    let mut create = redis::pipe();
    create.cmd("XGROUP").arg(&["CREATE", stream, group, position, "MKSTREAM"]);
    let mut created = connection.write(&create).await;
    if created.as_ref().is_err_and(|error| error.to_string().contains("maxmemory")) {
        let mut script = redis::pipe();
        script.cmd("EVAL").arg(&[CREATE_WHEN_FULL, "1", stream, group, position]);
        created = connection.write(&script).await;
    }
    match created {
        Err(error) if error.to_string().contains("BUSYGROUP") => Ok(()),
        created => created,
    }
}
