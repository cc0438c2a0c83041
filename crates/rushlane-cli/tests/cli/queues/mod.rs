//! `relay` and `consume`, with a real Redis, librdkafka's mock cluster and a local receiver.

mod consuming;
#[cfg(feature = "kafka")]
mod kafka;
mod relaying;
mod webhooks;

pub const SECRET: &str = "whsec_YSBzZWNyZXQgZm9yIHRoZSB0ZXN0cyBvbmx5";
