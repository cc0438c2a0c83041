//! Publishes to and consumes from Redis Streams.

use std::collections::{HashMap, HashSet, VecDeque};
use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use async_trait::async_trait;
use parking_lot::Mutex;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, Cmd, ErrorKind, FromRedisValue, Pipeline, RedisError, Value, cmd};
use rushlane::relay::Failure;
use url::Url;

use crate::Queue;
use crate::queue::{
    GroupMember, IncomingMessage, MessagePosition, OutgoingMessage, Producer, SERVER_TIMEOUT,
    source_id,
};

const DATA_FIELD: &str = "data";
/// Redis serves no other client during a transaction. This limit keeps one to a millisecond or two.
const MESSAGES_PER_TRANSACTION: usize = 1_000;
/// How long a read waits on the server for new messages.
const BLOCK_MS: u64 = 200;
/// The pause between two scans for messages that other members have abandoned.
const TAKEOVER_SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// A message id is a time and a sequence number. This many low bits of each make the row position,
/// and the remaining high bits go into the source id.
const POSITION_BITS: u32 = 20;

/// A message's id and its fields. A message that was deleted has no fields.
type StreamMessage = (String, Option<Vec<(Vec<u8>, Vec<u8>)>>);

/// A connection that opens on first use, and reconnects after a failure. It never sends a command
/// twice: the caller gets the error and decides whether to retry.
struct Connection {
    client: Client,
    queue: Queue,
    /// Created on first use, because creating it needs a running Tokio runtime.
    manager: Mutex<Option<ConnectionManager>>,
}

impl Connection {
    fn new(queue: &Queue, url: &Url) -> anyhow::Result<Self> {
        let client =
            Client::open(url.as_str()).map_err(|cause| anyhow!("cannot use {queue}: {cause}"))?;
        Ok(Self { client, queue: queue.clone(), manager: Mutex::default() })
    }

    fn manager(&self) -> Result<ConnectionManager, RedisError> {
        let mut current = self.manager.lock();
        if let Some(manager) = &*current {
            return Ok(manager.clone());
        }
        // The callers have their own backoff, and a wrong address must be reported at once.
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(SERVER_TIMEOUT))
            .set_response_timeout(Some(SERVER_TIMEOUT));
        let manager = ConnectionManager::new_lazy_with_config(self.client.clone(), config)?;
        Ok(current.insert(manager).clone())
    }

    async fn run_pipeline<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, RedisError> {
        let mut manager = self.manager()?;
        commands.query_async(&mut manager).await.inspect_err(|error| {
            if needs_new_manager(error) {
                *self.manager.lock() = None;
            }
        })
    }

    async fn run_command<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, RedisError> {
        self.run_pipeline::<(T,)>(redis::pipe().add_command(command.clone()))
            .await
            .map(|(reply,)| reply)
    }

    /// Classifies an error. It is a refusal if only the operator can fix its cause.
    fn failure(&self, error: RedisError) -> Failure {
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
        } else if mentions(&["NOPERM", "NoPerm", "DB index", "unknown command", "Moved"]) {
            Failure::refused(format!("{queue} refused: {text}"))
        } else {
            Failure::unavailable(format!("cannot reach {queue}: {text}"))
        }
    }
}

/// The manager recovers from a connection that was closed. It does not recover from the rest:
///
/// - It keeps a connection that timed out, or whose server has become a replica (`READONLY`),
///   although the address may lead to a new primary by now.
/// - After a failed handshake, such as a rejected login, it returns that error forever.
/// - After a refused connection it tries again at once, and gives that result to the next call, so
///   every retry would see the server as it was before the backoff.
fn needs_new_manager(error: &RedisError) -> bool {
    !error.is_connection_dropped() || error.is_connection_refusal()
}

pub struct RedisProducer(Connection);

impl RedisProducer {
    pub fn new(queue: &Queue, url: &Url) -> anyhow::Result<Self> {
        Connection::new(queue, url).map(Self)
    }
}

#[async_trait]
impl Producer for RedisProducer {
    async fn check(&self) -> Result<(), Failure> {
        let length = self.0.run_command::<u64>(cmd("XLEN").arg(&self.0.queue.name)).await;
        match length {
            // The user needs only the right to write, so it may be denied `XLEN`.
            Err(error) if error.to_string().contains("'xlen'") => Ok(()),
            length => length.map(drop).map_err(|error| self.0.failure(error)),
        }
    }

    async fn publish(&self, messages: &[OutgoingMessage<'_>]) -> Result<usize, Failure> {
        let messages = &messages[..messages.len().min(MESSAGES_PER_TRANSACTION)];
        // Without a transaction, a server that is out of memory could refuse one message and accept
        // the next, which would break their order.
        let mut transaction = Pipeline::with_capacity(messages.len());
        transaction.atomic();
        for OutgoingMessage { data, headers, .. } in messages {
            let add = transaction.cmd("XADD").arg(&self.0.queue.name).arg("*");
            add.arg(DATA_FIELD).arg(data).arg(headers).ignore();
        }
        // Redis accepts any bytes, so a failure is never caused by one particular message.
        let published = self.0.run_pipeline::<()>(&transaction).await;
        published.map_err(|error| Failure::unavailable(self.0.failure(error)))?;
        Ok(messages.len())
    }
}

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
    /// A random id that distinguishes this stream from others of the same name. It is stored beside
    /// the stream, in the key `NAME.id`.
    stream_id: Mutex<String>,
}

impl RedisGroupMember {
    pub async fn join(
        queue: &Queue,
        url: &Url,
        group: &str,
        takeover: Duration,
    ) -> anyhow::Result<Self> {
        let member = Self {
            read_connection: Connection::new(queue, url)?,
            ack_connection: Connection::new(queue, url)?,
            group: group.to_owned(),
            name: format!("rushlane-{:016x}", fastrand::u64(..)),
            takeover,
            next_takeover: Mutex::new((Instant::now(), "0-0".to_owned())),
            in_flight: Mutex::default(),
            stream_id: Mutex::default(),
        };
        member.create_group().await.map_err(|error| member.read_connection.failure(error))?;
        Ok(member)
    }

    /// Builds a command from `words`, followed by the names of the stream and the group.
    fn group_command(&self, words: &[&str]) -> Cmd {
        let mut command = Cmd::new();
        command.arg(words).arg(&self.read_connection.queue.name).arg(&self.group);
        command
    }

    async fn create_group(&self) -> Result<(), RedisError> {
        let key = format!("{}.id", self.read_connection.queue.name);
        self.read_connection
            .run_command::<Value>(
                cmd("SET").arg(&key).arg(format!("{:032x}", fastrand::u128(..))).arg("NX"),
            )
            .await?;
        let stream_id = self.read_connection.run_command(cmd("GET").arg(key)).await?;
        *self.stream_id.lock() = stream_id;
        match self
            .read_connection
            .run_command(self.group_command(&["XGROUP", "CREATE"]).arg(0).arg("MKSTREAM"))
            .await
        {
            Err(error) if error.to_string().contains("BUSYGROUP") => Ok(()),
            created => created,
        }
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
            .arg(limit);
        let mut reply = self.read_connection.run_command::<Vec<Value>>(&claim).await?.into_iter();
        let next = String::from_redis_value(reply.next().unwrap_or_default())?;
        let messages =
            Vec::<Option<StreamMessage>>::from_redis_value(reply.next().unwrap_or_default())?;
        let pause = if next == "0-0" { TAKEOVER_SCAN_INTERVAL } else { Duration::ZERO };
        *self.next_takeover.lock() = (Instant::now() + pause, next);
        if let Some(Value::Array(lost)) = reply.next().filter(|it| *it != Value::Array(Vec::new()))
        {
            tracing::error!(
                count = lost.len(),
                "messages were trimmed from the stream before they were acknowledged"
            );
        }
        let in_flight = self.in_flight.lock();
        let own: HashSet<_> = in_flight.iter().flat_map(|(_, ids)| ids).collect();
        Ok(messages.into_iter().flatten().filter(|(id, _)| !own.contains(id)).collect())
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
        let streams = self.read_connection.run_command::<Option<Vec<Value>>>(&read).await?;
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
        Ok(!self.read_connection.run_command::<Vec<Value>>(&pending).await?.is_empty())
    }
}

#[async_trait]
impl GroupMember for RedisGroupMember {
    async fn receive(&self, limit: usize) -> Result<Vec<IncomingMessage>, Failure> {
        let messages = match self.read(limit).await {
            // The server has restarted without its data, or the stream was deleted.
            Err(error) if error.to_string().contains("NOGROUP") => {
                self.create_group().await.map(|()| Vec::new())
            }
            messages => messages,
        };
        let messages = messages.map_err(|error| self.read_connection.failure(error))?;
        if !messages.is_empty() {
            let ids = messages.iter().map(|(id, _)| id.clone()).collect();
            self.in_flight.lock().push_back((Instant::now(), ids));
        }
        let (mut sources, stream_id) = (HashMap::new(), self.stream_id.lock());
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
                key: Vec::new(),
                data,
                headers: headers.collect(),
            }
        };
        Ok(messages.into_iter().map(to_incoming).collect())
    }

    async fn acknowledge(&self, messages: &[IncomingMessage]) -> Result<(), Failure> {
        let mut command = self.group_command(&["XACK"]);
        messages.iter().for_each(|message| _ = command.arg(message.position.to_string()));
        let acknowledged = self.ack_connection.run_command::<u64>(&command).await;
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
                    .run_command::<Value>(claim.arg(&self.name).arg(0).arg(ids).arg("JUSTID"))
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
                .run_command::<u64>(self.group_command(&["XGROUP", "DELCONSUMER"]).arg(&self.name))
                .await;
        }
    }
}
