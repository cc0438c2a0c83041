//! The traits and message types that each kind of queue implements and uses.

use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use lapin::BasicProperties;
use rushlane::relay::Failure;
use sha2::{Digest, Sha256};

/// How long a server may take to answer before it counts as down.
pub const SERVER_TIMEOUT: Duration = Duration::from_secs(10);

/// A message to publish.
pub struct OutgoingMessage<'a> {
    /// Messages with the same key are delivered in order.
    #[cfg_attr(not(feature = "kafka"), expect(dead_code, reason = "only Kafka has partitions"))]
    pub key: &'a [u8],
    pub data: &'a [u8],
    /// RabbitMQ's property `message_id`.
    pub id: Option<&'a str>,
    /// An event's type. It is RabbitMQ's property `type`, and the default routing key.
    pub kind: Option<&'a str>,
    /// These become headers or, in Redis, extra fields of the message.
    pub headers: Vec<(&'a str, &'a [u8])>,
    /// The properties of the RabbitMQ message that this one is a copy of.
    pub original: Option<&'a BasicProperties>,
}

/// Publishes messages to a queue.
#[async_trait]
pub trait Producer: Send + Sync {
    /// Checks that the server can be reached and the queue can be used. [`Failure::refused`] means
    /// that a retry will not help.
    async fn check(&self) -> Result<(), Failure>;

    /// Publishes a prefix of `messages` in order, and returns its length.
    async fn publish(&self, messages: &[OutgoingMessage<'_>]) -> Result<usize, Failure>;
}

/// A message that has been received and must still be acknowledged.
pub struct IncomingMessage {
    pub position: MessagePosition,
    /// Together with `row_position`, this identifies the message to the bulk writer. Both stay the
    /// same when the message is delivered again, to any consumer.
    pub row_source: [u8; 16],
    pub row_position: u64,
    /// The time of the message, if it has one.
    pub published_at: Option<SystemTime>,
    pub key: Vec<u8>,
    pub data: Option<Vec<u8>>,
    /// The message's headers or extra fields, which are copied to the dead-letter queue.
    pub headers: Vec<(String, Vec<u8>)>,
    /// A RabbitMQ message's properties. They include its headers, with their types.
    pub properties: Option<Box<BasicProperties>>,
}

/// Where a message is in its queue.
pub enum MessagePosition {
    RedisId(String),
    #[cfg(feature = "kafka")]
    KafkaOffset {
        partition: i32,
        offset: i64,
    },
    /// A tag is valid only in its channel, which has a number of its own within this process.
    RabbitMqTag {
        channel: u64,
        tag: u64,
        message_id: Option<String>,
    },
}

impl MessagePosition {
    /// The id that the publisher gave the message.
    pub fn message_id(&self) -> Option<&str> {
        if let Self::RabbitMqTag { message_id, .. } = self { message_id.as_deref() } else { None }
    }
}

impl std::fmt::Display for MessagePosition {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::RedisId(id) => formatter.write_str(id),
            #[cfg(feature = "kafka")]
            Self::KafkaOffset { partition, offset } => write!(formatter, "{partition}:{offset}"),
            Self::RabbitMqTag { message_id: Some(id), .. } => formatter.write_str(id),
            Self::RabbitMqTag { tag, .. } => write!(formatter, "delivery {tag}"),
        }
    }
}

/// One member of a consumer group. One task receives while another acknowledges.
#[async_trait]
pub trait GroupMember: Send + Sync {
    /// Returns up to `limit` messages, or an empty list if none arrives within a short wait.
    async fn receive(&self, limit: usize) -> Result<Vec<IncomingMessage>, Failure>;

    /// Marks messages as done. Each call must pass the messages of one call of `receive`, in the
    /// order of those calls.
    async fn acknowledge(&self, messages: &[IncomingMessage]) -> Result<(), Failure>;

    /// Stops other members from taking over the messages that this member is still writing. It runs
    /// until it is dropped.
    async fn keep_alive(&self) -> Infallible {
        std::future::pending().await
    }

    /// Whether this member may still receive messages even if nothing new is published, for example
    /// by taking over those of another member.
    async fn expects_more(&self) -> Result<bool, Failure>;

    /// Leaves the group. Call it only after every message is acknowledged.
    async fn leave(&self);
}

/// Derives the bulk writer's source id for one segment of a queue. A segment is a range of messages
/// in which no row position occurs twice.
///
/// `identity` must distinguish the queue from queues of the same name on other servers. It must
/// also survive a failover, so a host name will not do.
pub fn source_id(identity: impl AsRef<[u8]>, segment: [u64; 2]) -> [u8; 16] {
    let numbers = segment.map(u64::to_be_bytes);
    let digest =
        Sha256::new().chain_update(numbers.as_flattened()).chain_update(identity).finalize();
    std::array::from_fn(|index| digest[index])
}

/// The time that is `millis` after 1970, if it can be represented.
pub fn time_at(millis: u64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis))
}
