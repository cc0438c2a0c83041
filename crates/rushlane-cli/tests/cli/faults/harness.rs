//! What the fault tests share: their settings, restartable instances and a probe of the store.

use std::fmt::Debug;
use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, Instant};

use mongodb::bson::{Document, doc};
use mongodb::options::WriteConcern;
use rushlane_testkit::{Server, eventually, free_port};
use tokio::sync::{Mutex, MutexGuard};

use super::relay::Relay;
use crate::support::rushlane;

/// How long a fault lasts. This is longer than a request's deadline.
pub const OUTAGE: Duration = Duration::from_secs(3);

pub fn env_setting<T: FromStr<Err: Debug>>(variable: &str) -> Option<T> {
    std::env::var(variable).ok().map(|text| text.parse().expect(variable))
}

pub fn rounds() -> std::ops::Range<usize> {
    0..env_setting("RUSHLANE_FAULT_ROUNDS").unwrap_or(1)
}

/// Makes the fault tests run one at a time, because each can keep two cores busy.
pub async fn lock_machine() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::const_new(());
    MACHINE.lock().await
}

/// A server that can be restarted at the same address.
pub struct Instance {
    pub server: Server,
    command: std::process::Command,
}

impl Instance {
    pub async fn start(store: &str, config: &Path) -> Self {
        let mut command = rushlane(store, &format!("serve --listen 127.0.0.1:{}", free_port()));
        command.arg("--config").arg(config);
        Self { server: Server::start(&mut command).await, command }
    }

    pub async fn pair(store: &str, relay: &Relay) -> [Self; 2] {
        let config = relay.config.path();
        [Self::start(store, config).await, Self::start(store, config).await]
    }

    pub async fn restart(&mut self) {
        self.server = Server::start(&mut self.command).await;
    }
}

/// Waits until the store accepts a majority write from a separate client, and returns the time at
/// which it did.
pub async fn wait_for_store(uri: &str) -> Instant {
    eventually("the store to return", async || {
        let client = mongodb::Client::with_uri_str(uri).await.unwrap();
        let probes = client.database("probe").collection::<Document>("probes");
        // Each attempt uses a new client, because one that has connected to a frozen server would
        // keep waiting for it.
        let write = tokio::spawn(async move {
            probes.insert_one(doc! {}).write_concern(WriteConcern::majority()).await.ok()
        });
        tokio::time::timeout(Duration::from_millis(400), write).await.ok()?.unwrap()
    })
    .await;
    Instant::now()
}
