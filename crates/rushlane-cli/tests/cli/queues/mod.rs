//! `relay` and `consume`, with a real Redis, librdkafka's mock cluster and a local receiver.

mod collection;
mod consuming;
#[cfg(feature = "kafka")]
mod kafka;
mod relaying;
mod webhook_modes;
mod webhooks;

pub const SECRET: &str = "whsec_YSBzZWNyZXQgZm9yIHRoZSB0ZXN0cyBvbmx5";
