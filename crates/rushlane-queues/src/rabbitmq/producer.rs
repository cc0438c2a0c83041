//! Publishes to a queue or an exchange, with publisher confirms.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::protocol::AMQPSoftError;
use lapin::{Channel, Confirmation, ErrorKind};
use parking_lot::Mutex;
use rushlane::relay::Failure;

use super::connection::{Connection, has_code};
use super::properties::properties;
use crate::Queue;
use crate::address::RabbitMqServer;
use crate::queue::{OutgoingMessage, Producer};

const SILENCE: Duration = Duration::from_secs(20);
const MAX_MESSAGES_PER_CALL: usize = 2_000;

pub struct RabbitMqProducer {
    connection: Connection,
    /// Each call has a channel to itself, because an error closes the channel and a returned message names no call.
    idle_channels: Mutex<Vec<Channel>>,
    /// The routing keys that have reached a queue since the last failure. A call ends with the first message
    /// that has another key, so that later messages do not overtake one that the server returns.
    working_keys: Mutex<HashSet<String>>,
    /// A queue that rejects one message of a call may accept later ones, which are then sent again. So this
    /// falls after a rejection, and grows back slowly.
    messages_per_call: AtomicUsize,
}

impl RabbitMqProducer {
    pub fn new(queue: &Queue, server: &RabbitMqServer) -> anyhow::Result<Self> {
        let connection = Connection::new(queue, server, SILENCE)?;
        Ok(Self {
            connection,
            idle_channels: Mutex::default(),
            working_keys: Mutex::default(),
            messages_per_call: AtomicUsize::new(MAX_MESSAGES_PER_CALL),
        })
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

    /// Sends all of `messages`, and returns how many of the first ones a queue has taken. Only a refusal is
    /// caused by one of them.
    async fn publish_all(&self, messages: &[OutgoingMessage<'_>]) -> Result<usize, Failure> {
        let channel = self.take_channel().await.map_err(Failure::unavailable)?;
        let sent = self.connection.call(async { Ok(self.send(&channel, messages).await) }).await?;
        let confirmations = sent.map_err(|error| {
            let failure = self.connection.failure(&error);
            match error.kind() {
                ErrorKind::SerialisationError(_) => Failure::refused(format!(
                    "the headers are too large for {}",
                    self.connection.queue
                )),
                _ if has_code(&error, AMQPSoftError::PRECONDITIONFAILED) => {
                    Failure::refused(failure)
                }
                _ => Failure::unavailable(failure),
            }
        })?;
        let taken =
            confirmations.iter().take_while(|it| matches!(it, Confirmation::Ack(None))).count();
        let Some(rejection) = confirmations.get(taken) else {
            self.idle_channels.lock().push(channel);
            let grow = |limit: usize| Some((limit + limit / 8 + 1).min(MAX_MESSAGES_PER_CALL));
            _ = self.messages_per_call.fetch_update(Relaxed, Relaxed, grow);
            return Ok(taken);
        };
        self.messages_per_call.store((taken / 2).max(1), Relaxed);
        if taken > 0 { Ok(taken) } else { Err(self.explain(rejection)) }
    }

    fn explain(&self, rejection: &Confirmation) -> Failure {
        let Connection { queue, server, .. } = &self.connection;
        Failure::unavailable(match rejection {
            Confirmation::Ack(Some(returned)) if server.is_exchange => format!(
                "{queue} has no queue for the routing key {:?}; bind one",
                returned.routing_key.as_str()
            ),
            Confirmation::Ack(_) => format!("{queue} has been deleted"),
            _ => format!("{queue} did not take a message; the queue may be full"),
        })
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
        let count = untried.map_or(messages.len(), |index| index + 1);
        let mut count = count.min(self.messages_per_call.load(Relaxed));
        let result = loop {
            match self.publish_all(&messages[..count]).await {
                // The server does not say which message is too large.
                Err(failure) if failure.is_refusal() && count > 1 => count /= 2,
                result => break result,
            }
        };
        let mut working = self.working_keys.lock();
        if result == Ok(count) {
            working.extend(messages[..count].last().map(|last| self.route(last).1.to_owned()));
        } else {
            working.clear();
        }
        result
    }
}
