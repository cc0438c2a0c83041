//! Publishes to a topic.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_trait::async_trait;
use parking_lot::Mutex;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer as _};
use rushlane::relay::Failure;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::client::{Callbacks, run_blocking, topic_error};
use crate::Queue;
use crate::queue::{OutgoingMessage, Producer, SERVER_TIMEOUT};

/// The default of Java's client. A broker refuses a whole batch that exceeds the topic's limit on a message, and
/// accepts later ones. Librdkafka's own default, 1 MB, is above the limit of many topics.
const BATCH_BYTES: usize = 16 << 10;

pub struct KafkaProducer {
    client: Mutex<FutureProducer<Callbacks>>,
    /// Whether a publish has timed out. Its messages stay queued in the client, which will still
    /// send them, so new ones are not accepted until they are gone.
    is_stalled: AtomicBool,
    callbacks: Callbacks,
    queue: Queue,
}

impl KafkaProducer {
    pub fn new(queue: &Queue) -> anyhow::Result<Self> {
        let callbacks = Callbacks::default();
        let client = Mutex::new(create_client(queue, &callbacks)?);
        Ok(Self { client, is_stalled: AtomicBool::new(false), callbacks, queue: queue.clone() })
    }

    /// The client to use. After a fatal error, a client refuses every message, so it is replaced. Its
    /// unconfirmed messages are published again, like those of a relay that was killed.
    fn working_client(&self) -> Result<FutureProducer<Callbacks>, Failure> {
        let mut client = self.client.lock();
        let Some((_, reason)) = client.client().fatal_error() else { return Ok(client.clone()) };
        let new = create_client(&self.queue, &self.callbacks).map_err(Failure::unavailable)?;
        let failed = std::mem::replace(&mut *client, new);
        // Dropping a client waits for its threads.
        spawn_blocking(move || drop(failed));
        self.callbacks.clear_error();
        Err(Failure::unavailable(format!(
            "{} had a fatal error, and gets a new client: {reason}",
            self.queue
        )))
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

fn create_client(
    queue: &Queue,
    callbacks: &Callbacks,
) -> anyhow::Result<FutureProducer<Callbacks>> {
    // Messages never time out in the client, because a later one could then overtake them.
    let fixed = [("enable.idempotence", "true"), ("acks", "all"), ("message.timeout.ms", "0")];
    // Keys go to the partitions that Java's client would choose.
    let partitioner = ("partitioner", "murmur2_random");
    let batch_bytes = BATCH_BYTES.to_string();
    let defaults = [partitioner, ("linger.ms", "2"), ("batch.size", &batch_bytes)];
    callbacks.create_client(queue, &defaults, &fixed)
}

#[async_trait]
impl Producer for KafkaProducer {
    async fn check(&self) -> Result<(), Failure> {
        let (producer, topic) = (self.working_client()?, self.queue.name.clone());
        match run_blocking(move || topic_error(producer.client(), &topic)).await {
            Ok(None) => Ok(()),
            Ok(Some(cause)) => Err(Failure::refused(format!("cannot use {}: {cause}", self.queue))),
            Err(error) => Err(self.callbacks.failure(&self.queue, error)),
        }
    }

    async fn publish(&self, messages: &[OutgoingMessage<'_>]) -> Result<usize, Failure> {
        let stalled =
            || Failure::unavailable(self.callbacks.failure(&self.queue, "no broker has answered"));
        let client = self.working_client()?;
        if self.is_stalled.load(Relaxed) && client.in_flight_count() > 0 {
            return Err(stalled());
        }
        self.is_stalled.store(false, Relaxed);
        let (mut deliveries, mut failure) = (Vec::new(), None);
        // The broker may refuse a large message, and later ones must not overtake it.
        let large = messages.iter().position(|message| message.data.len() > BATCH_BYTES);
        let messages = &messages[..large.map_or(messages.len(), |index| index + 1)];
        for OutgoingMessage { key, data, headers, .. } in messages {
            let mut record = FutureRecord::to(&self.queue.name).key(*key).payload(*data);
            if !headers.is_empty() {
                let add = |all: OwnedHeaders, &(key, value): &(&str, &[u8])| {
                    all.insert(Header { key, value: Some(value) })
                };
                record = record.headers(headers.iter().fold(OwnedHeaders::new(), add));
            }
            match client.send_result(record) {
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
