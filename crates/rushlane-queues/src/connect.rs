//! Creates the client that a queue's address calls for.

use std::time::Duration;

use crate::address::{Queue, Server};
#[cfg(feature = "kafka")]
use crate::kafka::{KafkaGroupMember, KafkaProducer};
use crate::queue::{GroupMember, Producer};
use crate::rabbitmq::{RabbitMqGroupMember, RabbitMqProducer};
use crate::redis::{RedisGroupMember, RedisProducer};

pub fn producer(queue: &Queue) -> anyhow::Result<Box<dyn Producer>> {
    match &queue.server {
        Server::Redis(server) => Ok(Box::new(RedisProducer::new(queue, server)?)),
        Server::RabbitMq(server) => Ok(Box::new(RabbitMqProducer::new(queue, server)?)),
        #[cfg(feature = "kafka")]
        Server::Kafka { .. } => Ok(Box::new(KafkaProducer::new(queue)?)),
        #[cfg(not(feature = "kafka"))]
        Server::Kafka { .. } => Err(built_without_kafka()),
    }
}

/// Joins the consumer group `group`. Other members may take over a message that this one leaves
/// unacknowledged for `takeover`.
pub async fn join_group(
    queue: &Queue,
    group: &str,
    takeover: Duration,
) -> anyhow::Result<Box<dyn GroupMember>> {
    match &queue.server {
        Server::Redis(server) => {
            Ok(Box::new(RedisGroupMember::join(queue, server, group, takeover).await?))
        }
        Server::RabbitMq(server) => {
            Ok(Box::new(RabbitMqGroupMember::join(queue, server, takeover).await?))
        }
        #[cfg(feature = "kafka")]
        Server::Kafka { .. } => Ok(Box::new(KafkaGroupMember::join(queue, group, takeover).await?)),
        #[cfg(not(feature = "kafka"))]
        Server::Kafka { .. } => Err(built_without_kafka()),
    }
}

#[cfg(not(feature = "kafka"))]
fn built_without_kafka() -> anyhow::Error {
    anyhow::anyhow!("this build has no Kafka client; install it again with --features kafka")
}
