//! Publishes to and consumes from RabbitMQ, over AMQP 0-9-1.

mod connection;
mod member;
mod producer;
mod properties;

pub use member::RabbitMqGroupMember;
pub use producer::RabbitMqProducer;
