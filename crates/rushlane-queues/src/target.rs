//! A relay's handler for each kind of address.

use std::fmt;

use anyhow::{bail, ensure};
use rushlane::relay::{Failure, Handler};
use rushlane::{Event, Timestamp};
use serde::Serialize;

use crate::queue::{Outbox, Outgoing};
use crate::webhook::Webhook;
use crate::{Queue, connect};

const EVENTS_PER_CALL: usize = 1_000;

/// A webhook or a queue. It displays without anything secret.
pub struct Target(Kind);

enum Kind {
    Webhook(Webhook),
    Queue(Queue, Box<dyn Outbox>),
}

/// An event as it is sent.
#[derive(Serialize)]
struct Envelope<'a> {
    book: &'a str,
    #[serde(flatten)]
    event: &'a Event,
    /// What Standard Webhooks calls `at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<Timestamp>,
}

impl Envelope<'_> {
    fn json(&self) -> Vec<u8> {
        let mut json = Vec::with_capacity(self.event.data_json().len() + 200);
        serde_json::to_writer(&mut json, self).expect("events are plain data");
        json
    }
}

impl Target {
    /// Reads an address. A webhook is signed with each of `secrets`.
    pub fn new(address: &str, secrets: &[String]) -> anyhow::Result<Self> {
        match address.trim().split_once("://") {
            Some(("http" | "https", _)) => Ok(Self(Kind::Webhook(Webhook::new(address, secrets)?))),
            Some(("redis" | "rediss" | "kafka", _)) => {
                ensure!(secrets.is_empty(), "only a webhook takes a secret");
                let queue: Queue = address.parse()?;
                let outbox = connect::producer(&queue)?;
                Ok(Self(Kind::Queue(queue, outbox)))
            }
            _ => bail!(
                "a target must be https://host/path, redis://host:port/?stream=NAME or kafka://brokers/TOPIC"
            ),
        }
    }

    /// Tells this target from any other, whatever its credentials.
    pub fn identity(&self) -> String {
        match &self.0 {
            Kind::Webhook(webhook) => webhook.origin() + &webhook.url[url::Position::BeforePath..],
            Kind::Queue(queue, _) => queue.to_string(),
        }
    }

    /// Reaches a queue's server. A refusal means that waiting will not help. A webhook is not
    /// asked, because it takes only events.
    pub async fn check(&self) -> Result<(), Failure> {
        match &self.0 {
            Kind::Webhook(_) => Ok(()),
            Kind::Queue(_, outbox) => outbox.check().await,
        }
    }
}

impl Handler for Target {
    async fn handle(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        match &self.0 {
            Kind::Webhook(webhook) => {
                let event = &events[0];
                let body = Envelope { book, event, timestamp: Some(event.at) }.json();
                webhook.send(&event.id, body).await.map(|()| 1)
            }
            Kind::Queue(_, outbox) => {
                let body = |event| Envelope { book, event, timestamp: None }.json();
                let bodies: Vec<_> = events.iter().take(EVENTS_PER_CALL).map(body).collect();
                let message = |data| Outgoing { key: book.as_bytes(), data, notes: Vec::new() };
                outbox.publish(&Vec::from_iter(bodies.iter().map(Vec::as_slice).map(message))).await
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Kind::Webhook(webhook) => formatter.write_str(&webhook.origin()),
            Kind::Queue(queue, _) => queue.fmt(formatter),
        }
    }
}
