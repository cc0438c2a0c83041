//! Kafka, through librdkafka.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use rdkafka::client::Client;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, Header, Headers, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer as _};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};
use rushlane::relay::Failure;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::Queue;
use crate::address::Server;
use crate::queue::{Inbox, Incoming, Outbox, Outgoing, PATIENCE, Place, source};

const CHECK_TIMEOUT: Duration = Duration::from_secs(4);
const POLL_TIMEOUT: Duration = Duration::from_millis(200);
const BATCH_BYTES: usize = 8 << 20;
/// Other names of the settings that the guarantees rest on.
const ALIASES: [&str; 2] = ["delivery.timeout.ms", "request.required.acks"];

/// librdkafka reports why a broker is out of reach apart from the calls that fail for it.
#[derive(Clone, Default)]
struct Watcher {
    cause: Arc<Mutex<Option<(KafkaError, String)>>>,
    has_joined: Arc<AtomicBool>,
}

impl ClientContext for Watcher {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            // The end says how long it took, which would make every failure look new.
            let reason = reason.split(" (after ").next().unwrap_or(reason);
            *self.cause.lock() = Some((error, reason.to_owned()));
        }
    }
}

impl ConsumerContext for Watcher {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance) {
        self.has_joined.store(matches!(rebalance, Rebalance::Assign(_)), Relaxed);
    }
}

impl Watcher {
    /// Once a broker has answered, an earlier cause explains no later failure.
    fn note_contact(&self) {
        *self.cause.lock() = None;
    }

    fn failure(&self, queue: &Queue, otherwise: impl ToString) -> Failure {
        match self.cause.lock().clone() {
            Some((error, reason))
                if error.rdkafka_error_code() == Some(RDKafkaErrorCode::Authentication) =>
            {
                Failure::refused(format!("{queue} refused the login: {reason}"))
            }
            Some((_, reason)) => Failure::unavailable(format!("cannot reach {queue}: {reason}")),
            None => {
                Failure::unavailable(format!("cannot reach {queue}: {}", otherwise.to_string()))
            }
        }
    }

    /// Makes a client. The address may set anything but what the guarantees rest on.
    fn client<T: FromClientConfigAndContext<Self>>(
        &self,
        queue: &Queue,
        defaults: &[(&str, &str)],
        fixed: &[(&str, &str)],
    ) -> anyhow::Result<T> {
        let mut config = ClientConfig::new();
        config.set("client.id", "rushlane");
        defaults.iter().chain(fixed).for_each(|(name, value)| _ = config.set(*name, *value));
        if let Server::Kafka { brokers, settings } = &queue.server {
            config.set("bootstrap.servers", brokers);
            for (name, value) in settings {
                let is_fixed = fixed.iter().any(|(fixed, _)| fixed == name)
                    || ALIASES.contains(&name.as_str());
                ensure!(!is_fixed, "{queue} cannot set {name}, which the guarantees rest on");
                config.set(name, value);
            }
        }
        config.create_with_context(self.clone()).map_err(|error| match error {
            // The whole error would quote the value.
            KafkaError::ClientConfig(_, cause, ..) => anyhow!("cannot use {queue}: {cause}"),
            error => anyhow!("cannot use {queue}: {error}"),
        })
    }
}

/// Asks for the topic, and returns the broker's objection to it. This blocks.
fn look_up(
    client: &Client<impl ClientContext>,
    topic: &str,
) -> Result<Option<RDKafkaErrorCode>, KafkaError> {
    let metadata = client.fetch_metadata(Some(topic), CHECK_TIMEOUT)?;
    let fault = metadata.topics().first().and_then(|topic| topic.error()).map(Into::into);
    // A topic that is being created has no leader yet.
    Ok(fault.filter(|fault| *fault != RDKafkaErrorCode::LeaderNotAvailable))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    spawn_blocking(work).await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
}

pub struct KafkaProducer {
    producer: FutureProducer<Watcher>,
    /// Whether messages that were given up on still wait in the client, which will send them.
    is_stalled: AtomicBool,
    watcher: Watcher,
    queue: Queue,
}

impl KafkaProducer {
    pub fn new(queue: &Queue) -> anyhow::Result<Self> {
        let watcher = Watcher::default();
        // A message that timed out could be overtaken by the next, so none ever does.
        let fixed = [("enable.idempotence", "true"), ("acks", "all"), ("message.timeout.ms", "0")];
        // Keys go to the partitions that Java's client would choose.
        let defaults = [("partitioner", "murmur2_random"), ("linger.ms", "2")];
        Ok(Self {
            producer: watcher.client(queue, &defaults, &fixed)?,
            is_stalled: AtomicBool::new(false),
            watcher,
            queue: queue.clone(),
        })
    }

    fn failure(&self, error: &KafkaError) -> Failure {
        use RDKafkaErrorCode::{InvalidRecord, MessageSizeTooLarge};
        let cause = format!("{} did not take a message: {error}", self.queue);
        match error.rdkafka_error_code() {
            Some(MessageSizeTooLarge | InvalidRecord) => Failure::refused(cause),
            _ => Failure::unavailable(cause),
        }
    }
}

#[async_trait]
impl Outbox for KafkaProducer {
    async fn check(&self) -> Result<(), Failure> {
        let (producer, topic) = (self.producer.clone(), self.queue.name.clone());
        match blocking(move || look_up(producer.client(), &topic)).await {
            Ok(None) => Ok(()),
            Ok(Some(fault)) => Err(Failure::refused(format!("cannot use {}: {fault}", self.queue))),
            Err(error) => Err(self.watcher.failure(&self.queue, error)),
        }
    }

    async fn publish(&self, messages: &[Outgoing<'_>]) -> Result<usize, Failure> {
        let stalled =
            || Failure::unavailable(self.watcher.failure(&self.queue, "no broker has answered"));
        if self.is_stalled.load(Relaxed) && self.producer.in_flight_count() > 0 {
            return Err(stalled());
        }
        self.is_stalled.store(false, Relaxed);
        let (mut deliveries, mut failure) = (Vec::new(), None);
        for Outgoing { key, data, notes } in messages {
            let mut record = FutureRecord::to(&self.queue.name).key(*key).payload(*data);
            if !notes.is_empty() {
                let add = |all: OwnedHeaders, &(key, value): &(&str, &[u8])| {
                    all.insert(Header { key, value: Some(value) })
                };
                record = record.headers(notes.iter().fold(OwnedHeaders::new(), add));
            }
            match self.producer.send_result(record) {
                Ok(delivery) => deliveries.push(delivery),
                Err((error, _)) => {
                    failure = Some(self.failure(&error));
                    break;
                }
            }
        }
        let mut published = 0;
        for delivery in deliveries {
            failure = Some(match timeout(PATIENCE, delivery).await {
                Ok(Ok(Ok(_))) => {
                    published += 1;
                    self.watcher.note_contact();
                    continue;
                }
                Ok(Ok(Err((error, _)))) => self.failure(&error),
                Ok(Err(_)) | Err(_) => {
                    self.is_stalled.store(true, Relaxed);
                    stalled()
                }
            });
            break;
        }
        failure.filter(|_| published == 0).map_or(Ok(published), Err)
    }
}

#[derive(Clone)]
pub struct KafkaGroupMember {
    consumer: Arc<BaseConsumer<Watcher>>,
    /// The cluster's id and the topic.
    identity: String,
    watcher: Watcher,
    queue: Queue,
}

impl KafkaGroupMember {
    pub async fn join(queue: &Queue, group: &str, takeover: Duration) -> anyhow::Result<Self> {
        let [session, heartbeat] = [takeover, takeover / 6].map(|it| it.as_millis().to_string());
        let defaults = [
            ("auto.offset.reset", "earliest"),
            ("auto.commit.interval.ms", "500"),
            ("session.timeout.ms", &session),
            ("heartbeat.interval.ms", &heartbeat),
            ("fetch.queue.backoff.ms", "20"),
        ];
        // Only offsets that `acknowledge` has stored are ever committed.
        let fixed = [
            ("group.id", group),
            ("enable.auto.offset.store", "false"),
            ("enable.auto.commit", "true"),
        ];
        let watcher = Watcher::default();
        let consumer = Arc::new(watcher.client(queue, &defaults, &fixed)?);
        let mut member = Self { consumer, identity: String::new(), watcher, queue: queue.clone() };
        blocking(move || {
            let Self { consumer, identity, watcher, queue } = &mut member;
            let fault = look_up(consumer.client(), &queue.name).map_err(|error| {
                // Polling runs the callback that tells the cause.
                (0..4).for_each(|_| _ = consumer.poll(Duration::from_millis(10)));
                watcher.failure(queue, error)
            })?;
            fault.map_or(Ok(()), |fault| Err(anyhow!("cannot use {queue}: {fault}")))?;
            let cluster = consumer.client().fetch_cluster_id(CHECK_TIMEOUT).unwrap_or_default();
            *identity = format!("{cluster}/{}", queue.name);
            consumer.subscribe(&[&queue.name])?;
            Ok(member)
        })
        .await
    }

    fn poll(&self, limit: usize) -> Result<Vec<Incoming>, Failure> {
        let (mut messages, mut bytes, end) = (Vec::new(), 0, Instant::now() + POLL_TIMEOUT);
        let mut sources = HashMap::new();
        while messages.len() < limit && bytes < BATCH_BYTES {
            let wait = if messages.is_empty() {
                end.saturating_duration_since(Instant::now())
            } else {
                Duration::ZERO
            };
            match self.consumer.poll(wait) {
                Some(Ok(message)) => {
                    self.watcher.note_contact();
                    // Offsets start again when a topic is made anew, so the time counts too.
                    let time = message.timestamp().to_millis().unwrap_or(0).cast_unsigned();
                    let stretch = [message.partition().cast_unsigned().into(), time];
                    let source =
                        *sources.entry(stretch).or_insert_with(|| source(&self.identity, stretch));
                    bytes += message.payload_len();
                    messages.push(incoming(&message, source));
                }
                Some(Err(error)) if messages.is_empty() => {
                    return Err(self.watcher.failure(&self.queue, error));
                }
                _ => break,
            }
        }
        Ok(messages)
    }
}

fn incoming(message: &BorrowedMessage, source: [u8; 16]) -> Incoming {
    let headers = message.headers().into_iter();
    let headers = headers.flat_map(|all| (0..all.count()).filter_map(|index| all.try_get(index)));
    Incoming {
        place: Place::Offset(message.partition(), message.offset()),
        source,
        position: message.offset().cast_unsigned(),
        key: message.key().unwrap_or_default().to_vec(),
        data: message.payload().map(<[u8]>::to_vec),
        notes: headers
            .map(|it| (it.key.to_owned(), it.value.unwrap_or_default().to_vec()))
            .collect(),
    }
}

#[async_trait]
impl Inbox for KafkaGroupMember {
    async fn receive(&self, limit: usize) -> Result<Vec<Incoming>, Failure> {
        let member = self.clone();
        blocking(move || member.poll(limit)).await
    }

    async fn acknowledge(&self, messages: &[Incoming]) -> Result<(), Failure> {
        let offsets = messages.iter().filter_map(|message| match message.place {
            Place::Offset(partition, offset) => Some((partition, Offset::Offset(offset + 1))),
            Place::Entry(_) => None,
        });
        for (partition, next) in offsets.collect::<HashMap<_, _>>() {
            let mut list = TopicPartitionList::new();
            // This fails for a partition that has gone to another member, which reads these again.
            _ = list.add_partition_offset(&self.queue.name, partition, next);
            _ = self.consumer.store_offsets(&list);
        }
        Ok(())
    }

    async fn expects_more(&self) -> Result<bool, Failure> {
        Ok(!self.watcher.has_joined.load(Relaxed))
    }

    async fn leave(&self) {
        let consumer = Arc::clone(&self.consumer);
        _ = timeout(PATIENCE, blocking(move || consumer.commit_consumer_state(CommitMode::Sync)))
            .await;
    }
}
