//! Real servers for Rushlane's tests and benchmarks. Everything listens on loopback, and is
//! stopped by its process id when its value is dropped. `mongod` and `mongos` come from `PATH`.
#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod api;
mod authority;
mod cluster;
mod fuzz;
mod identity;
mod kafka;
mod process;
mod proxy;
mod rabbitmq;
mod receiver;
mod redis;
mod server;
mod store;
mod wait;

pub use api::{Answer, Api};
pub use authority::{Authority, Issued};
pub use cluster::{Cluster, Node};
pub use fuzz::{Case, mutations};
pub use identity::Identity;
pub use kafka::Kafka;
pub use nix::sys::signal::Signal;
pub use process::{Process, free_port};
pub use proxy::Proxy;
pub use rabbitmq::RabbitMq;
pub use receiver::{Delivery, Receiver};
pub use redis::{Redis, StreamEntry};
pub use server::Server;
pub use store::TestStore;
pub use wait::eventually;
