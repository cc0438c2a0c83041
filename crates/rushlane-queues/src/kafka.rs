//! Publishes to and consumes from Kafka, through librdkafka.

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
use crate::queue::{
    GroupMember, IncomingMessage, MessagePosition, OutgoingMessage, Producer, SERVER_TIMEOUT,
    source_id,
};

const CHECK_TIMEOUT: Duration = Duration::from_secs(4);
const POLL_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_BYTES_PER_READ: usize = 8 << 20;
/// librdkafka's other names for `message.timeout.ms` and `acks`, which an address must not set
/// either.
const FIXED_SETTING_ALIASES: [&str; 2] = ["delivery.timeout.ms", "request.required.acks"];

/// Records what librdkafka reports through callbacks. The reason why a broker is unreachable comes
/// only that way, and not with the calls that fail because of it.
#[derive(Clone, Default)]
struct Callbacks {
    last_error: Arc<Mutex<Option<(KafkaError, String)>>>,
    has_joined: Arc<AtomicBool>,
}

impl ClientContext for Callbacks {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            // The suffix holds a duration, which would make each failure differ from the last.
            let reason = reason.split(" (after ").next().unwrap_or(reason);
            *self.last_error.lock() = Some((error, reason.to_owned()));
        }
    }
}

impl ConsumerContext for Callbacks {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance) {
        self.has_joined.store(matches!(rebalance, Rebalance::Assign(_)), Relaxed);
    }
}

impl Callbacks {
    /// Call this when a broker has answered, because an earlier error cannot explain later
    /// failures.
    fn clear_error(&self) {
        *self.last_error.lock() = None;
    }

    fn failure(&self, queue: &Queue, fallback_cause: impl ToString) -> Failure {
        match self.last_error.lock().clone() {
            Some((error, reason))
                if error.rdkafka_error_code() == Some(RDKafkaErrorCode::Authentication) =>
            {
                Failure::refused(format!("{queue} refused the login: {reason}"))
            }
            Some((_, reason)) => Failure::unavailable(format!("cannot reach {queue}: {reason}")),
            None => Failure::unavailable(format!(
                "cannot reach {queue}: {}",
                fallback_cause.to_string()
            )),
        }
    }

    /// Creates a client. The queue's address may override `defaults`. It may not override `fixed`,
    /// because the delivery guarantees depend on those settings.
    fn create_client<T: FromClientConfigAndContext<Self>>(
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
                    || FIXED_SETTING_ALIASES.contains(&name.as_str());
                ensure!(!is_fixed, "{queue} cannot set {name}, which the guarantees rest on");
                config.set(name, value);
            }
        }
        config.create_with_context(self.clone()).map_err(|error| match error {
            // The full error would quote the setting's value, which may be a password.
            KafkaError::ClientConfig(_, cause, ..) => anyhow!("cannot use {queue}: {cause}"),
            error => anyhow!("cannot use {queue}: {error}"),
        })
    }
}

/// Fetches the topic's metadata, and returns the broker's error for the topic, if any. This blocks.
fn topic_error(
    client: &Client<impl ClientContext>,
    topic: &str,
) -> Result<Option<RDKafkaErrorCode>, KafkaError> {
    let metadata = client.fetch_metadata(Some(topic), CHECK_TIMEOUT)?;
    let code = metadata.topics().first().and_then(|topic| topic.error()).map(Into::into);
    // A topic that is being created has no leader yet.
    Ok(code.filter(|code| *code != RDKafkaErrorCode::LeaderNotAvailable))
}

async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    spawn_blocking(work).await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
}

pub struct KafkaProducer {
    producer: FutureProducer<Callbacks>,
    /// Whether a publish has timed out. Its messages stay queued in the client, which will still
    /// send them, so new ones are not accepted until they are gone.
    is_stalled: AtomicBool,
    callbacks: Callbacks,
    queue: Queue,
}

impl KafkaProducer {
    pub fn new(queue: &Queue) -> anyhow::Result<Self> {
        let callbacks = Callbacks::default();
        // Messages never time out in the client, because a later one could then overtake them.
        let fixed = [("enable.idempotence", "true"), ("acks", "all"), ("message.timeout.ms", "0")];
        // Keys go to the partitions that Java's client would choose.
        let defaults = [("partitioner", "murmur2_random"), ("linger.ms", "2")];
        Ok(Self {
            producer: callbacks.create_client(queue, &defaults, &fixed)?,
            is_stalled: AtomicBool::new(false),
            callbacks,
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
impl Producer for KafkaProducer {
    async fn check(&self) -> Result<(), Failure> {
        let (producer, topic) = (self.producer.clone(), self.queue.name.clone());
        match run_blocking(move || topic_error(producer.client(), &topic)).await {
            Ok(None) => Ok(()),
            Ok(Some(code)) => Err(Failure::refused(format!("cannot use {}: {code}", self.queue))),
            Err(error) => Err(self.callbacks.failure(&self.queue, error)),
        }
    }

    async fn publish(&self, messages: &[OutgoingMessage<'_>]) -> Result<usize, Failure> {
        let stalled =
            || Failure::unavailable(self.callbacks.failure(&self.queue, "no broker has answered"));
        if self.is_stalled.load(Relaxed) && self.producer.in_flight_count() > 0 {
            return Err(stalled());
        }
        self.is_stalled.store(false, Relaxed);
        let (mut deliveries, mut failure) = (Vec::new(), None);
        for OutgoingMessage { key, data, headers } in messages {
            let mut record = FutureRecord::to(&self.queue.name).key(*key).payload(*data);
            if !headers.is_empty() {
                let add = |all: OwnedHeaders, &(key, value): &(&str, &[u8])| {
                    all.insert(Header { key, value: Some(value) })
                };
                record = record.headers(headers.iter().fold(OwnedHeaders::new(), add));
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
            failure = Some(match timeout(SERVER_TIMEOUT, delivery).await {
                Ok(Ok(Ok(_))) => {
                    published += 1;
                    self.callbacks.clear_error();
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
    consumer: Arc<BaseConsumer<Callbacks>>,
    /// The cluster's id and the topic's name, which distinguish this topic from all others.
    identity: String,
    callbacks: Callbacks,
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
        let callbacks = Callbacks::default();
        let consumer = Arc::new(callbacks.create_client(queue, &defaults, &fixed)?);
        let mut member =
            Self { consumer, identity: String::new(), callbacks, queue: queue.clone() };
        run_blocking(move || {
            let Self { consumer, identity, callbacks, queue } = &mut member;
            let code = topic_error(consumer.client(), &queue.name).map_err(|error| {
                // Polling runs the error callback, which records the cause.
                (0..4).for_each(|_| _ = consumer.poll(Duration::from_millis(10)));
                callbacks.failure(queue, error)
            })?;
            code.map_or(Ok(()), |code| Err(anyhow!("cannot use {queue}: {code}")))?;
            let cluster = consumer.client().fetch_cluster_id(CHECK_TIMEOUT).unwrap_or_default();
            *identity = format!("{cluster}/{}", queue.name);
            consumer.subscribe(&[&queue.name])?;
            Ok(member)
        })
        .await
    }

    fn poll(&self, limit: usize) -> Result<Vec<IncomingMessage>, Failure> {
        let (mut messages, mut bytes, end) = (Vec::new(), 0, Instant::now() + POLL_TIMEOUT);
        let mut sources = HashMap::new();
        while messages.len() < limit && bytes < MAX_BYTES_PER_READ {
            let wait = if messages.is_empty() {
                end.saturating_duration_since(Instant::now())
            } else {
                Duration::ZERO
            };
            match self.consumer.poll(wait) {
                Some(Ok(message)) => {
                    self.callbacks.clear_error();
                    // Offsets restart when a topic is recreated, so the message's time is part of
                    // its source id.
                    let time = message.timestamp().to_millis().unwrap_or(0).cast_unsigned();
                    let segment = [message.partition().cast_unsigned().into(), time];
                    let source = *sources
                        .entry(segment)
                        .or_insert_with(|| source_id(&self.identity, segment));
                    bytes += message.payload_len();
                    messages.push(to_incoming(&message, source));
                }
                Some(Err(error)) if messages.is_empty() => {
                    return Err(self.callbacks.failure(&self.queue, error));
                }
                _ => break,
            }
        }
        Ok(messages)
    }
}

fn to_incoming(message: &BorrowedMessage, source: [u8; 16]) -> IncomingMessage {
    let headers = message.headers().into_iter();
    let headers = headers.flat_map(|all| (0..all.count()).filter_map(|index| all.try_get(index)));
    IncomingMessage {
        position: MessagePosition::KafkaOffset {
            partition: message.partition(),
            offset: message.offset(),
        },
        row_source: source,
        row_position: message.offset().cast_unsigned(),
        key: message.key().unwrap_or_default().to_vec(),
        data: message.payload().map(<[u8]>::to_vec),
        headers: headers
            .map(|it| (it.key.to_owned(), it.value.unwrap_or_default().to_vec()))
            .collect(),
    }
}

#[async_trait]
impl GroupMember for KafkaGroupMember {
    async fn receive(&self, limit: usize) -> Result<Vec<IncomingMessage>, Failure> {
        let member = self.clone();
        run_blocking(move || member.poll(limit)).await
    }

    async fn acknowledge(&self, messages: &[IncomingMessage]) -> Result<(), Failure> {
        let offsets = messages.iter().filter_map(|message| match message.position {
            MessagePosition::KafkaOffset { partition, offset } => {
                Some((partition, Offset::Offset(offset + 1)))
            }
            MessagePosition::RedisId(_) => None,
        });
        for (partition, next) in offsets.collect::<HashMap<_, _>>() {
            let mut list = TopicPartitionList::new();
            // This fails if the partition was reassigned. Its new owner then reads these messages
            // again.
            _ = list.add_partition_offset(&self.queue.name, partition, next);
            _ = self.consumer.store_offsets(&list);
        }
        Ok(())
    }

    async fn expects_more(&self) -> Result<bool, Failure> {
        Ok(!self.callbacks.has_joined.load(Relaxed))
    }

    async fn leave(&self) {
        let consumer = Arc::clone(&self.consumer);
        _ = timeout(
            SERVER_TIMEOUT,
            run_blocking(move || consumer.commit_consumer_state(CommitMode::Sync)),
        )
        .await;
    }
}
