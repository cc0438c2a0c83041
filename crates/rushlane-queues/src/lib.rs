//! Targets for a relay's events (webhooks, Redis Streams, Kafka, RabbitMQ and collections), and a consumer that
//! feeds a queue's messages to the bulk writer.
//!
//! This crate serves the `rushlane` binary and has no stable interface. Programs use
//! `rushlane::relay` and `rushlane::collections`.

mod address;
mod collection;
mod connect;
mod consumer;
mod envelope;
mod gauges;
#[cfg(feature = "kafka")]
mod kafka;
mod queue;
mod rabbitmq;
mod redis;
mod target;
mod tls;
mod webhook;

pub use address::Queue;
pub use consumer::Consumer;
pub use gauges::ConsumerGauges;
pub use target::Target;
pub use tls::TlsFiles;
pub use webhook::WebhookOptions;
