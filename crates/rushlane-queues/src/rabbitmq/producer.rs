//! Publishes to a queue or an exchange, with publisher confirms.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::protocol::AMQPSoftError;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Confirmation};
use parking_lot::Mutex;
use rushlane::relay::Failure;

use super::connection::{Connection, has_code};
use crate::Queue;
use crate::address::RabbitMqServer;
use crate::queue::{OutgoingMessage, Producer};

const SILENCE: Duration = Duration::from_secs(20);
const PERSISTENT: u8 = 2;

pub struct RabbitMqProducer {
    connection: Connection,
    /// Each call has a channel to itself, because an error closes the channel and a returned message names no call.
    idle_channels: Mutex<Vec<Channel>>,
    /// The routing keys that have reached a queue since the last failure. A call ends with the first message
    /// that has another key, so that later messages do not overtake one that the server returns.
    working_keys: Mutex<HashSet<String>>,
}

impl RabbitMqProducer {
    pub fn new(queue: &Queue, server: &RabbitMqServer) -> anyhow::Result<Self> {
        let connection = Connection::new(queue, server, SILENCE)?;
        Ok(Self { connection, idle_channels: Mutex::default(), working_keys: Mutex::default() })
    }

    async fn take_channel(&self) -> Result<Channel, Failure> {
        let idle = std::iter::from_fn(|| self.idle_channels.lock().pop())
            .find(|it| it.status().connected());
        if let Some(channel) = idle {
            return Ok(channel);
        }
        let channel = self.connection.open_channel().await?;
        self.connection.call(channel.confirm_select(ConfirmSelectOptions::default())).await?;
        Ok(channel)
    }

    /// The exchange and the routing key of a message.
    fn route<'a>(&'a self, message: &OutgoingMessage<'a>) -> (&'a str, &'a str) {
        let Connection { queue, server, .. } = &self.connection;
        match server.is_exchange {
            true => {
                (&queue.name, server.routing_key.as_deref().or(message.kind).unwrap_or_default())
            }
            false => ("", &queue.name),
        }
    }

    /// Publishes all of `messages`. Only a refusal is caused by one of them.
    async fn publish_all(&self, messages: &[OutgoingMessage<'_>]) -> Result<(), Failure> {
        let queue = &self.connection.queue;
        let channel = self.take_channel().await.map_err(Failure::unavailable)?;
        let sent = self.connection.call(async { Ok(self.send(&channel, messages).await) }).await?;
        let confirmations =
            sent.map_err(|error| match has_code(&error, AMQPSoftError::PRECONDITIONFAILED) {
                true => Failure::refused(self.connection.failure(&error)),
                false => Failure::unavailable(self.connection.failure(&error)),
            })?;
        for confirmation in confirmations {
            return Err(Failure::unavailable(match confirmation {
                Confirmation::Ack(None) => continue,
                Confirmation::Ack(Some(returned)) => format!(
                    "{queue} has no queue for the routing key {:?}; bind one, or leave the type out with --types",
                    returned.routing_key.as_str()
                ),
                _ => format!("{queue} did not take a message; the queue may be full"),
            }));
        }
        self.idle_channels.lock().push(channel);
        Ok(())
    }

    async fn send(
        &self,
        channel: &Channel,
        messages: &[OutgoingMessage<'_>],
    ) -> lapin::Result<Vec<Confirmation>> {
        let (options, now) =
            (BasicPublishOptions { mandatory: true, ..Default::default() }, jiff::Timestamp::now());
        let publish = |message| {
            let (exchange, key) = self.route(message);
            let properties = properties(message).with_timestamp(now.as_second().cast_unsigned());
            channel.basic_publish(exchange.into(), key.into(), options, message.data, properties)
        };
        // Each of these queues its frames when it is first polled, so they are written in order.
        let sent = rushlane::in_order(messages.iter().map(publish).collect::<Vec<_>>()).await;
        let mut confirmations = Vec::with_capacity(sent.len());
        for confirm in sent {
            confirmations.push(confirm?.await?);
        }
        Ok(confirmations)
    }
}

fn properties(OutgoingMessage { id, kind, headers, .. }: &OutgoingMessage) -> BasicProperties {
    let short = |text: &str| ShortString::try_new(text).ok();
    let mut it = BasicProperties::default()
        .with_delivery_mode(PERSISTENT)
        .with_content_type("application/json".into());
    it = id.and_then(short).into_iter().fold(it, BasicProperties::with_message_id);
    it = kind.and_then(short).into_iter().fold(it, BasicProperties::with_type);
    if headers.is_empty() {
        return it;
    }
    let mut table = FieldTable::default();
    for (name, value) in headers.iter().filter_map(|(name, value)| Some((short(name)?, value))) {
        table.insert(name, AMQPValue::LongString(value.to_vec().into()));
    }
    it.with_headers(table)
}

#[async_trait]
impl Producer for RabbitMqProducer {
    async fn check(&self) -> Result<(), Failure> {
        self.take_channel().await.map(|channel| self.idle_channels.lock().push(channel))
    }

    async fn publish(&self, messages: &[OutgoingMessage<'_>]) -> Result<usize, Failure> {
        let untried = {
            let working = self.working_keys.lock();
            messages.iter().position(|message| !working.contains(self.route(message).1))
        };
        let mut count = untried.map_or(messages.len(), |index| index + 1);
        loop {
            match self.publish_all(&messages[..count]).await {
                Ok(()) => break,
                // The server does not say which message is too large.
                Err(failure) if failure.is_refusal() && count > 1 => count /= 2,
                Err(failure) => {
                    self.working_keys.lock().clear();
                    return Err(failure);
                }
            }
        }
        self.working_keys
            .lock()
            .extend(messages[..count].last().map(|last| self.route(last).1.to_owned()));
        Ok(count)
    }
}
