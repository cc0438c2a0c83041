//! What every kind of queue offers.

use std::convert::Infallible;
use std::time::Duration;

use async_trait::async_trait;
use rushlane::relay::Failure;
use sha2::{Digest, Sha256};

/// How long a server may take to answer before it counts as down.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// A message to publish.
pub struct Outgoing<'a> {
    /// Messages with one key stay in order.
    #[cfg_attr(not(feature = "kafka"), expect(dead_code, reason = "a stream has one order"))]
    pub key: &'a [u8],
    pub data: &'a [u8],
    /// Further fields in Redis, and headers in Kafka.
    pub notes: Vec<(&'a str, &'a [u8])>,
}

#[async_trait]
pub trait Outbox: Send + Sync {
    /// Reaches the server. A refusal means that waiting will not help.
    async fn check(&self) -> Result<(), Failure>;

    /// Publishes some of `messages`, from the first on and in order, and returns how many.
    async fn publish(&self, messages: &[Outgoing<'_>]) -> Result<usize, Failure>;
}

/// A message that was read, and is owed an acknowledgment.
pub struct Incoming {
    pub place: Place,
    /// With `position`, it names the message on any delivery to any consumer.
    pub source: [u8; 16],
    pub position: u64,
    pub key: Vec<u8>,
    pub data: Option<Vec<u8>>,
    /// Whatever else it carries, for the dead-letter queue.
    pub notes: Vec<(String, Vec<u8>)>,
}

/// Where a message is in its queue.
pub enum Place {
    Entry(String),
    #[cfg(feature = "kafka")]
    Offset(i32, i64),
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Entry(id) => formatter.write_str(id),
            #[cfg(feature = "kafka")]
            Self::Offset(partition, offset) => write!(formatter, "{partition}:{offset}"),
        }
    }
}

/// One member of a consumer group. One task receives while another acknowledges.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Up to `limit` messages. It returns none if nothing has come for a moment.
    async fn receive(&self, limit: usize) -> Result<Vec<Incoming>, Failure>;

    /// Marks messages as done. Each call covers one call of `receive`, in their order.
    async fn acknowledge(&self, messages: &[Incoming]) -> Result<(), Failure>;

    /// Keeps the others from taking over what this member has received and is still writing.
    async fn keep_alive(&self) -> Infallible {
        std::future::pending().await
    }

    /// Whether messages may still come to this member although nothing new is published.
    async fn expects_more(&self) -> Result<bool, Failure>;

    /// Leaves the group, once every message is acknowledged.
    async fn leave(&self);
}

/// Names a stretch of a queue, in which positions do not repeat. `identity` must tell the queue from
/// those of its name on other servers, and outlast a failover, which a host's name does not.
pub fn source(identity: &str, stretch: [u64; 2]) -> [u8; 16] {
    let numbers = stretch.map(u64::to_be_bytes);
    let digest =
        Sha256::new().chain_update(numbers.as_flattened()).chain_update(identity).finalize();
    std::array::from_fn(|index| digest[index])
}
