//! Publishes to and consumes from Redis Streams.

mod connection;
mod groups;
mod member;
mod producer;
mod sentinel;

pub use member::RedisGroupMember;
pub use producer::RedisProducer;
