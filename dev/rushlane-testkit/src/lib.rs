//! Real servers for Rushlane's tests and benchmarks. Everything listens on loopback, and is
//! stopped by its process id when its value is dropped. `mongod` and `mongos` come from `PATH`.
#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod api;
mod cluster;
mod fuzz;
mod process;
mod proxy;
mod receiver;
mod redis;
mod server;
mod store;

use std::time::{Duration, Instant};

pub use api::{Answer, Api};
pub use cluster::{Cluster, Node};
pub use fuzz::{Case, mutations};
pub use nix::sys::signal::Signal;
pub use process::{Process, free_port};
pub use proxy::Proxy;
pub use receiver::{Delivery, Receiver};
pub use redis::{Redis, StreamEntry};
pub use server::Server;
pub use store::TestStore;

/// Polls until `check` gives a value, and panics with `what` after three minutes. Sharding a
/// new store's collections alone can take one on a busy machine.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check().await {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Turns each `async fn(TestStore)` into one test per store. The one on MongoDB is ignored unless
/// asked for, so that it shows as skipped where there is no `mongod`.
#[macro_export]
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$test($crate::TestStore::sqlite()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs mongod: run scripts/test"]
            async fn mongodb() {
                super::$test($crate::TestStore::mongodb().await).await;
            }
        }
    )+};
}
