//! Where a relay's events go, and where the bulk writer's rows come from. It serves the `rushlane`
//! binary, and is no stable interface: programs use `rushlane::relay` and `rushlane::collections`.

mod address;
mod connect;
mod consumer;
#[cfg(feature = "kafka")]
mod kafka;
mod queue;
mod redis;
mod target;
mod webhook;

pub use address::Queue;
pub use consumer::Consumer;
pub use target::Target;
