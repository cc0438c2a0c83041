//! Consumes a topic as a member of a consumer group.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use async_trait::async_trait;
use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{Message, Offset, TopicPartitionList};
use rushlane::relay::Failure;
use tokio::time::timeout;

use super::client::{CHECK_TIMEOUT, Callbacks, run_blocking, topic_error};
use super::offset_watch::OffsetWatch;
use crate::Queue;
use crate::queue::{
    GroupMember, IncomingMessage, MessagePosition, SERVER_TIMEOUT, source_id, time_at,
};

const POLL_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_BYTES_PER_READ: usize = 8 << 20;
/// A broker refuses a shorter session, unless its `group.min.session.timeout.ms` was lowered.
const MIN_SESSION: Duration = Duration::from_secs(6);

#[derive(Clone)]
pub struct KafkaGroupMember {
    consumer: Arc<BaseConsumer<Callbacks>>,
    /// The cluster's id and the topic's name, which distinguish this topic from all others.
    identity: String,
    callbacks: Callbacks,
    offsets: Arc<Mutex<OffsetWatch>>,
    queue: Queue,
}

impl KafkaGroupMember {
    pub async fn join(queue: &Queue, group: &str, takeover: Duration) -> anyhow::Result<Self> {
        let session = takeover.max(MIN_SESSION);
        let [session, heartbeat] = [session, session / 6].map(|it| it.as_millis().to_string());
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
        let mut member = Self {
            consumer,
            identity: String::new(),
            callbacks,
            offsets: Arc::default(),
            queue: queue.clone(),
        };
        run_blocking(move || {
            let Self { consumer, identity, callbacks, queue, .. } = &mut member;
            let cause = topic_error(consumer.client(), &queue.name).map_err(|error| {
                // Polling runs the error callback, which records the cause.
                (0..4).for_each(|_| _ = consumer.poll(Duration::from_millis(10)));
                callbacks.failure(queue, error)
            })?;
            cause.map_or(Ok(()), |cause| Err(anyhow!("cannot use {queue}: {cause}")))?;
            let cluster = consumer.client().fetch_cluster_id(CHECK_TIMEOUT).unwrap_or_default();
            *identity = format!("{cluster}/{}", queue.name);
            consumer.subscribe(&[&queue.name])?;
            Ok(member)
        })
        .await
    }

    fn poll(&self, limit: usize) -> Result<Vec<IncomingMessage>, Failure> {
        let (mut messages, mut bytes, end) = (Vec::new(), 0, Instant::now() + POLL_TIMEOUT);
        let (mut sources, mut last_failure) = (HashMap::new(), None);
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
                // The client queues an error for each failed connection, ahead of any later message. They are
                // all taken here, because the caller pauses after each failure that is returned.
                Some(Err(error)) if messages.is_empty() => match self.failure(error) {
                    failure if failure.is_refusal() || wait.is_zero() => return Err(failure),
                    failure => last_failure = Some(failure),
                },
                // A poll also ends early after an event such as a commit, which more errors may follow.
                None if last_failure.is_some() && !wait.is_zero() => {}
                _ => break,
            }
        }
        match last_failure {
            Some(failure) if messages.is_empty() => Err(failure),
            _ => self.check_offsets(&messages).map(|()| messages),
        }
    }

    fn check_offsets(&self, messages: &[IncomingMessage]) -> Result<(), Failure> {
        let mut watch = self.offsets.lock();
        if self.callbacks.has_joined.load(Relaxed) {
            // A member that has had no message needs a partition to ask about too.
            watch.add(0);
        }
        for message in messages {
            if let MessagePosition::KafkaOffset { partition, .. } = message.position {
                watch.add(partition);
            }
        }
        match watch.has_lost_an_offset(&self.consumer, &self.queue.name, !messages.is_empty()) {
            Ok(true) => Err(Failure::refused(format!(
                "{} was deleted, or the group's offsets were; start again to read it from its beginning",
                self.queue
            ))),
            // Messages that were polled must be returned, because the client does not give them again.
            Err(error) if messages.is_empty() => Err(self.failure(error)),
            _ => Ok(()),
        }
    }

    /// Classifies an error. It is a refusal if only the operator can fix its cause.
    fn failure(&self, error: KafkaError) -> Failure {
        use RDKafkaErrorCode::{
            GroupAuthorizationFailed, InvalidSessionTimeout, TopicAuthorizationFailed,
        };
        let refuse = |reason: &dyn std::fmt::Display| {
            Failure::refused(format!("cannot use {}: {reason}", self.queue))
        };
        if let Some((_, reason)) = self.consumer.client().fatal_error() {
            return refuse(&reason);
        }
        match error.rdkafka_error_code() {
            Some(InvalidSessionTimeout) => {
                refuse(&"the takeover is outside the broker's limits on a session's timeout")
            }
            Some(code @ (GroupAuthorizationFailed | TopicAuthorizationFailed)) => refuse(&code),
            _ => self.callbacks.failure(&self.queue, error),
        }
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
        published_at: message.timestamp().to_millis().and_then(|it| time_at(it.try_into().ok()?)),
        key: message.key().unwrap_or_default().to_vec(),
        data: message.payload().map(<[u8]>::to_vec),
        headers: headers
            .map(|it| (it.key.to_owned(), it.value.unwrap_or_default().to_vec()))
            .collect(),
        properties: None,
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
            _ => None,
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
