//! `relay` and `consume`, with real brokers and a local receiver.

mod collection;
mod consuming;
#[cfg(feature = "kafka")]
mod kafka;
mod monitoring;
mod rabbitmq;
mod redis_deployments;
mod redis_streams;
mod relaying;
mod webhook_modes;
mod webhook_tls;
mod webhooks;

pub const SECRET: &str = "whsec_YSBzZWNyZXQgZm9yIHRoZSB0ZXN0cyBvbmx5";
