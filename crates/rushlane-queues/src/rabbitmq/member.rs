//! Consumes a queue. All consumers of a queue share its messages, so the queue is the group.

use std::time::Duration;

use anyhow::ensure;
use async_trait::async_trait;
use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, Consumer};
use parking_lot::Mutex;
use rushlane::relay::Failure;
use tokio::time::{Instant, timeout_at};

use super::connection::Connection;
use crate::Queue;
use crate::address::RabbitMqServer;
use crate::queue::{GroupMember, IncomingMessage, MessagePosition, source_id, time_at};

/// The server sends this many messages before the first is acknowledged.
const PREFETCH: u16 = 2_000;
const FIRST_MESSAGE_WAIT: Duration = Duration::from_millis(200);
/// Messages arrive one by one, so a read waits this long for more.
const GATHERING_TIME: Duration = Duration::from_millis(5);

pub struct RabbitMqGroupMember {
    connection: Connection,
    subscription: Mutex<Option<Subscription>>,
    warning: std::sync::Once,
}

#[derive(Clone)]
struct Subscription {
    /// A random number that stands for the channel.
    number: u64,
    channel: Channel,
    deliveries: Consumer,
}

impl RabbitMqGroupMember {
    pub async fn join(
        queue: &Queue,
        server: &RabbitMqServer,
        takeover: Duration,
    ) -> anyhow::Result<Self> {
        ensure!(!server.is_exchange, "only a queue can be consumed; give ?queue=NAME");
        let connection = Connection::new(queue, server, takeover)?;
        let member =
            Self { connection, subscription: Mutex::default(), warning: std::sync::Once::new() };
        member.subscribe().await?;
        Ok(member)
    }

    async fn subscribe(&self) -> Result<Subscription, Failure> {
        if let Some(subscription) = self.subscription.lock().clone() {
            return Ok(subscription);
        }
        let channel = self.connection.open_channel().await?;
        let consume = async {
            channel.basic_qos(PREFETCH, BasicQosOptions::default()).await?;
            let queue = self.connection.queue.name.as_str().into();
            channel
                .basic_consume(
                    queue,
                    "".into(),
                    BasicConsumeOptions::default(),
                    FieldTable::default(),
                )
                .await
        };
        let deliveries = self.connection.call(consume).await?;
        Ok(self
            .subscription
            .lock()
            .insert(Subscription { number: fastrand::u64(..), channel, deliveries })
            .clone())
    }

    /// A message has no position that stays the same when it is delivered again. It is therefore identified by its
    /// `message_id` and its body. The body tells apart the messages of publishers that use the same ids.
    fn to_incoming(&self, channel: u64, delivery: Delivery) -> IncomingMessage {
        let Delivery { delivery_tag: tag, properties, data, redelivered, .. } = delivery;
        let message_id =
            properties.message_id().as_ref().map(ToString::to_string).filter(|id| !id.is_empty());
        let name = self.connection.queue.name.as_bytes();
        let (row_source, row_position) = match &message_id {
            Some(id) => {
                let lengths = [name.len(), id.len()].map(|length| length as u64);
                (source_id([name, id.as_bytes(), &data].concat(), lengths), 0)
            }
            None => (source_id(name, [channel, 0]), tag),
        };
        if redelivered && message_id.is_none() {
            let text = "a message without a message_id was delivered again; only --key or --event-id can recognise it";
            self.warning.call_once(|| tracing::warn!("{text}"));
        }
        let headers = properties.headers().iter().flat_map(FieldTable::inner);
        IncomingMessage {
            position: MessagePosition::RabbitMqTag { channel, tag, message_id },
            row_source,
            row_position,
            published_at: properties
                .timestamp()
                .and_then(|seconds| time_at(seconds.checked_mul(1_000)?)),
            key: Vec::new(),
            headers: headers.map(|(name, value)| (name.to_string(), header_bytes(value))).collect(),
            data: Some(data),
            properties: Some(Box::new(properties)),
        }
    }
}

/// Text stays as it is. Any other value becomes JSON.
fn header_bytes(value: &AMQPValue) -> Vec<u8> {
    match value {
        AMQPValue::LongString(text) => text.as_bytes().to_vec(),
        AMQPValue::ShortString(text) => text.as_str().into(),
        AMQPValue::ByteArray(bytes) => bytes.as_slice().to_vec(),
        // Serde wraps the value in an object that names its type.
        other => match serde_json::json!(other) {
            serde_json::Value::Object(wrapper) => {
                wrapper.values().flat_map(|it| it.to_string().into_bytes()).collect()
            }
            _ => b"null".to_vec(),
        },
    }
}

#[async_trait]
impl GroupMember for RabbitMqGroupMember {
    async fn receive(&self, limit: usize) -> Result<Vec<IncomingMessage>, Failure> {
        let Subscription { number, channel, mut deliveries } = self.subscribe().await?;
        let (mut messages, mut end) = (Vec::new(), Instant::now() + FIRST_MESSAGE_WAIT);
        while messages.len() < limit
            && let Ok(next) = timeout_at(end, deliveries.next()).await
        {
            let failure = match next {
                Some(Ok(delivery)) => {
                    end = end.min(Instant::now() + GATHERING_TIME);
                    messages.push(self.to_incoming(number, delivery));
                    continue;
                }
                Some(Err(error)) => self.connection.failure(&error),
                None => Failure::unavailable(format!(
                    "{} ended the subscription",
                    self.connection.queue
                )),
            };
            // The server gives the unacknowledged messages of a closed channel to the next consumer.
            *self.subscription.lock() = None;
            _ = self.connection.call(channel.close(200, "".into())).await;
            return Err(failure);
        }
        Ok(messages)
    }

    async fn acknowledge(&self, messages: &[IncomingMessage]) -> Result<(), Failure> {
        let subscription = self.subscription.lock().clone();
        if let Some(MessagePosition::RabbitMqTag { channel, tag, .. }) =
            messages.last().map(|it| &it.position)
            && let Some(subscription) = subscription.filter(|it| it.number == *channel)
        {
            // If this fails, the channel is gone, and the messages are delivered again.
            let acknowledge =
                subscription.channel.basic_ack(*tag, BasicAckOptions { multiple: true });
            _ = self.connection.call(acknowledge).await;
        }
        Ok(())
    }

    async fn expects_more(&self) -> Result<bool, Failure> {
        Ok(self.connection.ready_messages().await.is_some_and(|count| count > 0))
    }

    async fn leave(&self) {
        let subscription = self.subscription.lock().take();
        if let Some(Subscription { channel, .. }) = subscription {
            // The server handles the acknowledgments before it confirms this.
            _ = self.connection.call(channel.close(200, "".into())).await;
        }
        self.connection.close().await;
    }
}
