//! Redis Streams.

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
use crate::queue::{Inbox, Incoming, Outbox, Outgoing, PATIENCE, Place, source};

const DATA_FIELD: &str = "data";
/// Redis serves nobody else during a transaction, so each stays at a millisecond or two.
const MESSAGES_PER_TRANSACTION: usize = 1_000;
const BLOCK_MS: u64 = 200;
const TAKEOVER_PERIOD: Duration = Duration::from_secs(1);
/// An entry's position holds this many bits of its time, and as many of its sequence number.
const POSITION_BITS: u32 = 20;

/// An id, and its fields unless it was deleted.
type Entry = (String, Option<Vec<(Vec<u8>, Vec<u8>)>>);

/// A connection that opens on first use, and reconnects after a failure. It never sends a command
/// twice: the caller gets the error and decides whether to retry.
struct Link {
    client: Client,
    queue: Queue,
    /// Created on first use, because creating it needs a running Tokio runtime.
    manager: Mutex<Option<ConnectionManager>>,
}

impl Link {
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
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        let manager = ConnectionManager::new_lazy_with_config(self.client.clone(), config)?;
        Ok(current.insert(manager).clone())
    }

    async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, RedisError> {
        let mut manager = self.manager()?;
        commands.query_async(&mut manager).await.inspect_err(|error| {
            if needs_new_manager(error) {
                *self.manager.lock() = None;
            }
        })
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, RedisError> {
        self.run::<(T,)>(redis::pipe().add_command(command.clone())).await.map(|(reply,)| reply)
    }

    /// A refusal is something that only the operator can mend.
    fn failure(&self, error: RedisError) -> Failure {
        let (queue, text) = (&self.queue, error.to_string());
        // The client wraps the server's words in a list of its pipeline's errors.
        let text = text.split_once("error: ").map_or(&*text, |(_, own)| {
            own.split("), (").next().unwrap_or(own).trim_end_matches(")]")
        });
        let says = |codes: &[&str]| codes.iter().any(|code| text.contains(code));
        if error.kind() == ErrorKind::AuthenticationFailed || says(&["NOAUTH", "WRONGPASS"]) {
            Failure::refused(format!("{queue} refused the login; check the user and the password"))
        } else if says(&["WRONGTYPE"]) {
            Failure::refused(format!("{queue} holds something that is not a stream"))
        } else if says(&["NOPERM", "NoPerm", "DB index", "unknown command", "Moved"]) {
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

pub struct RedisProducer(Link);

impl RedisProducer {
    pub fn new(queue: &Queue, url: &Url) -> anyhow::Result<Self> {
        Link::new(queue, url).map(Self)
    }
}

#[async_trait]
impl Outbox for RedisProducer {
    async fn check(&self) -> Result<(), Failure> {
        let length = self.0.ask::<u64>(cmd("XLEN").arg(&self.0.queue.name)).await;
        match length {
            // A user who may only write is enough.
            Err(error) if error.to_string().contains("'xlen'") => Ok(()),
            length => length.map(drop).map_err(|error| self.0.failure(error)),
        }
    }

    async fn publish(&self, messages: &[Outgoing<'_>]) -> Result<usize, Failure> {
        let messages = &messages[..messages.len().min(MESSAGES_PER_TRANSACTION)];
        // In a plain pipeline, a full server could refuse one message and take the next.
        let mut transaction = Pipeline::with_capacity(messages.len());
        transaction.atomic();
        for Outgoing { data, notes, .. } in messages {
            let add = transaction.cmd("XADD").arg(&self.0.queue.name).arg("*");
            add.arg(DATA_FIELD).arg(data).arg(notes).ignore();
        }
        // Redis takes any bytes, so no fault is a message's own.
        let published = self.0.run::<()>(&transaction).await;
        published.map_err(|error| Failure::unavailable(self.0.failure(error)))?;
        Ok(messages.len())
    }
}

pub struct RedisGroupMember {
    /// A blocking read holds its connection up.
    reading: Link,
    acknowledging: Link,
    group: String,
    name: String,
    takeover: Duration,
    /// When to look for abandoned messages next, and from which id.
    next_takeover: Mutex<(Instant, String)>,
    /// The ids of each read that is not acknowledged yet, and when it was made.
    in_flight: Mutex<VecDeque<(Instant, Vec<String>)>>,
    /// A random name, which the key `NAME.id` keeps beside the stream.
    identity: Mutex<String>,
}

impl RedisGroupMember {
    pub async fn join(
        queue: &Queue,
        url: &Url,
        group: &str,
        takeover: Duration,
    ) -> anyhow::Result<Self> {
        let member = Self {
            reading: Link::new(queue, url)?,
            acknowledging: Link::new(queue, url)?,
            group: group.to_owned(),
            name: format!("rushlane-{:016x}", fastrand::u64(..)),
            takeover,
            next_takeover: Mutex::new((Instant::now(), "0-0".to_owned())),
            in_flight: Mutex::default(),
            identity: Mutex::default(),
        };
        member.create_group().await.map_err(|error| member.reading.failure(error))?;
        Ok(member)
    }

    /// A command that starts with the stream and the group.
    fn command(&self, words: &[&str]) -> Cmd {
        let mut command = Cmd::new();
        command.arg(words).arg(&self.reading.queue.name).arg(&self.group);
        command
    }

    async fn create_group(&self) -> Result<(), RedisError> {
        let key = format!("{}.id", self.reading.queue.name);
        self.reading
            .ask::<Value>(
                cmd("SET").arg(&key).arg(format!("{:032x}", fastrand::u128(..))).arg("NX"),
            )
            .await?;
        let identity = self.reading.ask(cmd("GET").arg(key)).await?;
        *self.identity.lock() = identity;
        match self.reading.ask(self.command(&["XGROUP", "CREATE"]).arg(0).arg("MKSTREAM")).await {
            Err(error) if error.to_string().contains("BUSYGROUP") => Ok(()),
            created => created,
        }
    }

    async fn take_over(&self, limit: usize) -> Result<Vec<Entry>, RedisError> {
        let (due, from) = self.next_takeover.lock().clone();
        if Instant::now() < due {
            return Ok(Vec::new());
        }
        let mut claim = self.command(&["XAUTOCLAIM"]);
        claim
            .arg(&self.name)
            .arg(self.takeover.as_millis() as u64)
            .arg(from)
            .arg("COUNT")
            .arg(limit);
        let mut reply = self.reading.ask::<Vec<Value>>(&claim).await?.into_iter();
        let next = String::from_redis_value(reply.next().unwrap_or_default())?;
        let entries = Vec::<Option<Entry>>::from_redis_value(reply.next().unwrap_or_default())?;
        let pause = if next == "0-0" { TAKEOVER_PERIOD } else { Duration::ZERO };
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
        Ok(entries.into_iter().flatten().filter(|(id, _)| !own.contains(id)).collect())
    }

    async fn read(&self, limit: usize) -> Result<Vec<Entry>, RedisError> {
        let abandoned = self.take_over(limit).await?;
        if !abandoned.is_empty() {
            return Ok(abandoned);
        }
        let mut read = cmd("XREADGROUP");
        read.arg("GROUP").arg(&self.group).arg(&self.name).arg("COUNT").arg(limit);
        read.arg("BLOCK").arg(BLOCK_MS).arg("STREAMS").arg(&self.reading.queue.name).arg(">");
        let streams = self.reading.ask::<Option<Vec<Value>>>(&read).await?;
        let Some(stream) = streams.and_then(|mut streams| streams.pop()) else {
            return Ok(Vec::new());
        };
        let (_, entries) = <(Value, Vec<Value>)>::from_redis_value(stream)?;
        entries.into_iter().map(|entry| Ok(Entry::from_redis_value(entry)?)).collect()
    }

    /// Whether the group, or one member of it, has a message that is not acknowledged.
    async fn has_pending(&self, member: Option<&str>) -> Result<bool, RedisError> {
        let mut pending = self.command(&["XPENDING"]);
        pending.arg("-").arg("+").arg(1).arg(member);
        Ok(!self.reading.ask::<Vec<Value>>(&pending).await?.is_empty())
    }
}

#[async_trait]
impl Inbox for RedisGroupMember {
    async fn receive(&self, limit: usize) -> Result<Vec<Incoming>, Failure> {
        let entries = match self.read(limit).await {
            // The server has restarted without its data, or the stream was deleted.
            Err(error) if error.to_string().contains("NOGROUP") => {
                self.create_group().await.map(|()| Vec::new())
            }
            entries => entries,
        };
        let entries = entries.map_err(|error| self.reading.failure(error))?;
        if !entries.is_empty() {
            let ids = entries.iter().map(|(id, _)| id.clone()).collect();
            self.in_flight.lock().push_back((Instant::now(), ids));
        }
        let (mut sources, identity) = (HashMap::new(), self.identity.lock());
        let message = |(id, fields): Entry| {
            let (time, sequence) = id.split_once('-').unwrap_or_default();
            let numbers = [time, sequence].map(|number| number.parse::<u64>().unwrap_or_default());
            let [time, sequence] = numbers.map(|number| number % (1 << POSITION_BITS));
            let stretch = numbers.map(|number| number >> POSITION_BITS);
            let source = *sources.entry(stretch).or_insert_with(|| source(&identity, stretch));
            let mut fields = fields.unwrap_or_default();
            let data = fields.iter().position(|(name, _)| name == DATA_FIELD.as_bytes());
            let data = data.map(|index| fields.remove(index).1);
            let notes =
                fields.into_iter().map(|(name, it)| (String::from_utf8_lossy(&name).into(), it));
            let (place, position) = (Place::Entry(id), time << POSITION_BITS | sequence);
            Incoming { place, source, position, key: Vec::new(), data, notes: notes.collect() }
        };
        Ok(entries.into_iter().map(message).collect())
    }

    async fn acknowledge(&self, messages: &[Incoming]) -> Result<(), Failure> {
        let mut command = self.command(&["XACK"]);
        messages.iter().for_each(|message| _ = command.arg(message.place.to_string()));
        let acknowledged = self.acknowledging.ask::<u64>(&command).await;
        acknowledged.map_err(|error| self.acknowledging.failure(error))?;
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
                let mut claim = self.command(&["XCLAIM"]);
                _ = self
                    .acknowledging
                    .ask::<Value>(claim.arg(&self.name).arg(0).arg(ids).arg("JUSTID"))
                    .await;
            }
        }
    }

    async fn expects_more(&self) -> Result<bool, Failure> {
        self.has_pending(None).await.map_err(|error| self.reading.failure(error))
    }

    async fn leave(&self) {
        // Deleting a member also deletes what is pending for it, as after a reply that was lost.
        if self.has_pending(Some(&self.name)).await == Ok(false) {
            _ = self
                .reading
                .ask::<u64>(self.command(&["XGROUP", "DELCONSUMER"]).arg(&self.name))
                .await;
        }
    }
}
