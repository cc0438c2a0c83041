//! Appends to a stream.

use async_trait::async_trait;
use redis::Pipeline;
use rushlane::relay::Failure;

use super::connection::{Connection, DATA_FIELD};
use crate::Queue;
use crate::address::RedisServer;
use crate::queue::{OutgoingMessage, Producer};

/// Redis serves no other client during a transaction. This limit keeps one to a millisecond or two.
const MESSAGES_PER_TRANSACTION: usize = 1_000;

pub struct RedisProducer(Connection);

impl RedisProducer {
    pub fn new(queue: &Queue, server: &RedisServer) -> anyhow::Result<Self> {
        Connection::new(queue, server).map(Self)
    }
}

#[async_trait]
impl Producer for RedisProducer {
    async fn check(&self) -> Result<(), Failure> {
        self.0.open().await.map_err(|error| self.0.failure(error))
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
        let published = self.0.write(&transaction).await;
        published.map_err(|error| Failure::unavailable(self.0.failure(error)))?;
        Ok(messages.len())
    }
}
