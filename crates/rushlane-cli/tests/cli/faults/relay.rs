//! A relay that runs inside every instance, so that every fault affects it too.

use std::collections::HashMap;
use std::time::Duration;

use rushlane_testkit::{Receiver, eventually};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::queues::SECRET;

/// Writes a config file with a relay of every book to this webhook.
pub fn config_file(url: &str) -> NamedTempFile {
    let config = NamedTempFile::new().unwrap();
    std::fs::write(&config, format!("[[relays]]\nto = '{url}'\nsecrets = ['{SECRET}']")).unwrap();
    config
}

pub struct Relay {
    receiver: Receiver,
    /// The file to pass to `serve --config`.
    pub config: NamedTempFile,
}

impl Relay {
    pub async fn start() -> Self {
        let receiver = Receiver::start().await;
        Self { config: config_file(&receiver.url), receiver }
    }

    pub async fn wait_for(&self, wanted: impl Fn(&Value) -> bool) {
        eventually("a delivery", async || {
            // Each check scans all deliveries and blocks the receiver meanwhile, so checks are
            // spaced out.
            tokio::time::sleep(Duration::from_millis(200)).await;
            self.receiver.has_accepted(&wanted).then_some(())
        })
        .await;
    }

    /// Checks that the first deliveries are exactly the book's `events`, in order, and that a
    /// repeated delivery has the same content as the first.
    pub async fn check_delivered(&self, book: &str, events: &[Value]) {
        let last = &events.last().unwrap()["id"];
        let is_last = |it: &Value| it["id"] == *last && it["book"] == book;
        self.wait_for(is_last).await;
        let delivered = self.receiver.accepted();
        let (mut first_deliveries, mut expected) = (HashMap::new(), events.iter());
        for delivery in delivered.iter().filter(|it| it["book"] == book) {
            let first = || expected.next().unwrap_or_else(|| panic!("{delivery} is no event"));
            let event = *first_deliveries.entry(delivery["id"].to_string()).or_insert_with(first);
            let fields = ["id", "type", "at", "data"];
            assert_eq!(fields.map(|it| &delivery[it]), fields.map(|it| &event[it]));
        }
        assert_eq!(expected.next(), None);
    }
}
