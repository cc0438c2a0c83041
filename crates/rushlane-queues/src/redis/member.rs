//! Consumes a stream as a member of a consumer group.

use std::collections::{HashMap, HashSet, VecDeque};
use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::ensure;
use async_trait::async_trait;
use parking_lot::Mutex;
use redis::{Cmd, FromRedisValue, RedisError, Value, cmd};
use rushlane::relay::Failure;

use super::connection::{Connection, DATA_FIELD};
use super::groups;
use crate::Queue;
use crate::address::RedisServer;
use crate::queue::{GroupMember, IncomingMessage, MessagePosition, source_id, time_at};

/// How long a read waits on the server for new messages.
const BLOCK_MS: u64 = 200;
/// The pause between two scans for messages that other members have abandoned.
const TAKEOVER_SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// A message id is a time and a sequence number. This many low bits of each make the row position,
/// and the remaining high bits go into the source id.
const POSITION_BITS: u32 = 20;

/// A message's id and its fields. A message that was deleted has no fields.
type StreamMessage = (String, Option<Vec<(Vec<u8>, Vec<u8>)>>);

pub struct RedisGroupMember {
    /// A blocking read occupies its connection, so acknowledgments use a second one.
    read_connection: Connection,
    ack_connection: Connection,
    group: String,
    name: String,
    takeover: Duration,
    /// When the next scan for abandoned messages is due, and the id at which it starts.
    next_takeover: Mutex<(Instant, String)>,
    /// The time and the message ids of each read that is not yet acknowledged.
    in_flight: Mutex<VecDeque<(Instant, Vec<String>)>>,
}

impl RedisGroupMember {
    pub async fn join(
        queue: &Queue,
        server: &RedisServer,
        group: &str,
        takeover: Duration,
    ) -> anyhow::Result<Self> {
        ensure!(group != groups::ID_GROUP, "the group {group} is reserved; choose another");
        let member = Self {
            read_connection: Connection::new(queue, server)?,
            ack_connection: Connection::new(queue, server)?,
            group: group.to_owned(),
            name: format!("rushlane-{:016x}", fastrand::u64(..)),
            takeover,
            next_takeover: Mutex::new((Instant::now(), "0-0".to_owned())),
            in_flight: Mutex::default(),
        };
        groups::prepare(&member.read_connection, group)
            .await
            .map_err(|error| member.read_connection.failure(error))?;
        Ok(member)
    }

    /// Builds a command from `words`, followed by the names of the stream and the group.
    fn group_command(&self, words: &[&str]) -> Cmd {
        let mut command = Cmd::new();
        command.arg(words).arg(&self.read_connection.queue.name).arg(&self.group);
        command
    }

    /// Claims messages that have been unacknowledged for longer than `takeover`, and returns those
    /// that this member is not already writing.
    async fn take_over(&self, limit: usize) -> Result<Vec<StreamMessage>, RedisError> {
        let (due, from) = self.next_takeover.lock().clone();
        if Instant::now() < due {
            return Ok(Vec::new());
        }
        let mut claim = self.group_command(&["XAUTOCLAIM"]);
        claim
            .arg(&self.name)
            .arg(self.takeover.as_millis() as u64)
            .arg(from)
            .arg("COUNT")
            .arg(limit)
            .arg("JUSTID");
        let mut reply = self.read_connection.run::<Vec<Value>>(&claim).await?.into_iter();
        let next = String::from_redis_value(reply.next().unwrap_or_default())?;
        let mut ids = Vec::<String>::from_redis_value(reply.next().unwrap_or_default())?;
        let pause = if next == "0-0" { TAKEOVER_SCAN_INTERVAL } else { Duration::ZERO };
        *self.next_takeover.lock() = (Instant::now() + pause, next);
        // Redis 7 and later clear the pending messages that were trimmed, and list them here.
        log_trimmed(reply.next().as_ref().and_then(Value::as_sequence).map_or(0, <[_]>::len));
        {
            let in_flight = self.in_flight.lock();
            let own: HashSet<_> = in_flight.iter().flat_map(|(_, ids)| ids).collect();
            ids.retain(|id| !own.contains(id));
        }
        if ids.is_empty() { Ok(Vec::new()) } else { self.fetch_claimed(ids).await }
    }

    /// Reads messages that this member has claimed. Redis 6.2 leaves a message pending after it was trimmed, and
    /// gives its id only without the fields. This clears such messages.
    async fn fetch_claimed(&self, mut ids: Vec<String>) -> Result<Vec<StreamMessage>, RedisError> {
        let mut claim = self.group_command(&["XCLAIM"]);
        claim.arg(&self.name).arg(0).arg(&ids);
        let messages = self.read_connection.run::<Vec<Option<StreamMessage>>>(&claim).await?;
        let messages = Vec::from_iter(messages.into_iter().flatten());
        let found: HashSet<_> = messages.iter().map(|(id, _)| id).collect();
        ids.retain(|id| !found.contains(id));
        if !ids.is_empty() {
            log_trimmed(self.read_connection.run(self.group_command(&["XACK"]).arg(ids)).await?);
        }
        Ok(messages)
    }

    /// Returns messages with the id of their stream. That id is read each time, because the stream may have been
    /// deleted, and another member may have created it again.
    async fn read_with_stream_id(
        &self,
        limit: usize,
    ) -> Result<(Vec<StreamMessage>, String), RedisError> {
        let connection = &self.read_connection;
        match self.read(limit).await {
            Ok(messages) if messages.is_empty() => Ok(Default::default()),
            Ok(messages) => match groups::stream_id(connection).await? {
                Some(id) => Ok((messages, id)),
                None => groups::prepare(connection, &self.group).await.map(|_| Default::default()),
            },
            // The server has restarted without its data, or the stream was deleted.
            Err(error) if error.to_string().contains("NOGROUP") => {
                groups::prepare(connection, &self.group).await.map(|_| Default::default())
            }
            Err(error) => Err(error),
        }
    }

    async fn read(&self, limit: usize) -> Result<Vec<StreamMessage>, RedisError> {
        let abandoned = self.take_over(limit).await?;
        if !abandoned.is_empty() {
            return Ok(abandoned);
        }
        let mut read = cmd("XREADGROUP");
        read.arg("GROUP").arg(&self.group).arg(&self.name).arg("COUNT").arg(limit);
        read.arg("BLOCK")
            .arg(BLOCK_MS)
            .arg("STREAMS")
            .arg(&self.read_connection.queue.name)
            .arg(">");
        let streams = self.read_connection.run::<Option<Vec<Value>>>(&read).await?;
        let Some(stream) = streams.and_then(|mut streams| streams.pop()) else {
            return Ok(Vec::new());
        };
        let (_, messages) = <(Value, Vec<Value>)>::from_redis_value(stream)?;
        messages.into_iter().map(|message| Ok(StreamMessage::from_redis_value(message)?)).collect()
    }

    /// Whether the group, or the given member of it, has an unacknowledged message.
    async fn has_pending(&self, member: Option<&str>) -> Result<bool, RedisError> {
        let mut pending = self.group_command(&["XPENDING"]);
        pending.arg("-").arg("+").arg(1).arg(member);
        Ok(!self.read_connection.run::<Vec<Value>>(&pending).await?.is_empty())
    }
}

fn log_trimmed(count: usize) {
    if count > 0 {
        tracing::error!(
            count,
            "messages were trimmed from the stream before they were acknowledged"
        );
    }
}

#[async_trait]
impl GroupMember for RedisGroupMember {
    async fn receive(&self, limit: usize) -> Result<Vec<IncomingMessage>, Failure> {
        let read = self.read_with_stream_id(limit).await;
        let (messages, stream_id) = read.map_err(|error| self.read_connection.failure(error))?;
        if !messages.is_empty() {
            let ids = messages.iter().map(|(id, _)| id.clone()).collect();
            self.in_flight.lock().push_back((Instant::now(), ids));
        }
        let mut sources = HashMap::new();
        let to_incoming = |(id, fields): StreamMessage| {
            let (time, sequence) = id.split_once('-').unwrap_or_default();
            let numbers = [time, sequence].map(|number| number.parse::<u64>().unwrap_or_default());
            let [time, sequence] = numbers.map(|number| number % (1 << POSITION_BITS));
            let segment = numbers.map(|number| number >> POSITION_BITS);
            let source = *sources.entry(segment).or_insert_with(|| source_id(&stream_id, segment));
            let mut fields = fields.unwrap_or_default();
            let data = fields.iter().position(|(name, _)| name == DATA_FIELD.as_bytes());
            let data = data.map(|index| fields.remove(index).1);
            let headers =
                fields.into_iter().map(|(name, it)| (String::from_utf8_lossy(&name).into(), it));
            IncomingMessage {
                position: MessagePosition::RedisId(id),
                row_source: source,
                row_position: time << POSITION_BITS | sequence,
                published_at: time_at(numbers[0]),
                key: Vec::new(),
                data,
                headers: headers.collect(),
                properties: None,
            }
        };
        Ok(messages.into_iter().map(to_incoming).collect())
    }

    async fn acknowledge(&self, messages: &[IncomingMessage]) -> Result<(), Failure> {
        let mut command = self.group_command(&["XACK"]);
        messages.iter().for_each(|message| _ = command.arg(message.position.to_string()));
        let acknowledged = self.ack_connection.run::<u64>(&command).await;
        acknowledged.map_err(|error| self.ack_connection.failure(error))?;
        self.in_flight.lock().pop_front();
        Ok(())
    }

    async fn keep_alive(&self) -> Infallible {
        let period = self.takeover / 4;
        loop {
            tokio::time::sleep(period).await;
            let is_slow = |read: &&(Instant, Vec<String>)| read.0.elapsed() >= period;
            let ids: Vec<_> =
                self.in_flight.lock().iter().filter(is_slow).flat_map(|it| it.1.clone()).collect();
            if !ids.is_empty() {
                // Claiming its own messages again resets their idle time.
                let mut claim = self.group_command(&["XCLAIM"]);
                _ = self
                    .ack_connection
                    .run::<Value>(claim.arg(&self.name).arg(0).arg(ids).arg("JUSTID"))
                    .await;
            }
        }
    }

    async fn expects_more(&self) -> Result<bool, Failure> {
        self.has_pending(None).await.map_err(|error| self.read_connection.failure(error))
    }

    async fn leave(&self) {
        // Deleting a member also deletes its pending messages. It can have some that it never saw,
        // if the reply to a read was lost.
        if self.has_pending(Some(&self.name)).await == Ok(false) {
            _ = self
                .read_connection
                .run::<u64>(self.group_command(&["XGROUP", "DELCONSUMER"]).arg(&self.name))
                .await;
        }
    }
}
