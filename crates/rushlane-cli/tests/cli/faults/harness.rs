//! Real faults under load. Clients keep every answer, and the books are held against them.
//!
//! Each fault strikes `RUSHLANE_FAULT_ROUNDS` times, by default once. `scripts/bench-recovery` also
//! sets `RUSHLANE_RECOVERY_SECONDS`, to hold recovery to a target that needs a quiet machine.

mod audit;
mod backups;
mod crowd;
mod instances;
mod orders;
mod relay;
mod stores;

use std::fmt::Debug;
use std::str::FromStr;
use std::time::{Duration, Instant};

use mongodb::bson::{Document, doc};
use mongodb::options::WriteConcern;
use rushlane_testkit::{Server, eventually, free_port};
use tokio::sync::{Mutex, MutexGuard};

use crate::support::rushlane;
use relay::Relay;

/// How long a fault lasts: longer than a request's deadline.
const OUTAGE: Duration = Duration::from_secs(3);

fn setting<T: FromStr<Err: Debug>>(variable: &str) -> Option<T> {
    std::env::var(variable).ok().map(|text| text.parse().expect(variable))
}

fn rounds() -> std::ops::Range<usize> {
    0..setting("RUSHLANE_FAULT_ROUNDS").unwrap_or(1)
}

/// Each of these tests can fill two cores.
async fn alone() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::const_new(());
    MACHINE.lock().await
}

/// A server that comes back at the same address.
struct Instance {
    server: Server,
    command: std::process::Command,
}

impl Instance {
    async fn start(store: &str, relay: &Relay) -> Self {
        let mut command = rushlane(store, &format!("serve --listen 127.0.0.1:{}", free_port()));
        command.arg("--config").arg(relay.config.path());
        Self { server: Server::start(&mut command).await, command }
    }

    async fn pair(store: &str, relay: &Relay) -> [Self; 2] {
        [Self::start(store, relay).await, Self::start(store, relay).await]
    }

    async fn restart(&mut self) {
        self.server = Server::start(&mut self.command).await;
    }
}

/// Waits until the store takes a majority write from a client of its own, and returns when that was.
async fn store_returns(uri: &str) -> Instant {
    eventually("the store to return", async || {
        let client = mongodb::Client::with_uri_str(uri).await.unwrap();
        let probes = client.database("probe").collection::<Document>("probes");
        // A new client each time, because one that met a frozen server would wait for it.
        let write = tokio::spawn(async move {
            probes.insert_one(doc! {}).write_concern(WriteConcern::majority()).await.ok()
        });
        tokio::time::timeout(Duration::from_millis(400), write).await.ok()?.unwrap()
    })
    .await;
    Instant::now()
}
