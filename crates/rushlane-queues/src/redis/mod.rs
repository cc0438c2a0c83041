//! Publishes to and consumes from Redis Streams.

mod client;
mod connection;
mod groups;
mod member;
mod producer;
mod sentinels;

pub use member::RedisGroupMember;
pub use producer::RedisProducer;
