//! The relay's handler, which delivers events to a webhook or a queue.

use std::fmt;

use anyhow::{bail, ensure};
use rushlane::relay::{Failure, Handler};
use rushlane::{Event, Timestamp};
use serde::Serialize;

use crate::queue::{OutgoingMessage, Producer};
use crate::webhook::Webhook;
use crate::{Queue, connect};

const EVENTS_PER_CALL: usize = 1_000;

/// A webhook or a queue. It displays without credentials or tokens.
pub struct Target(Kind);

enum Kind {
    Webhook(Webhook),
    Queue(Queue, Box<dyn Producer>),
}

/// The JSON body in which an event is sent.
#[derive(Serialize)]
struct Envelope<'a> {
    book: &'a str,
    #[serde(flatten)]
    event: &'a Event,
    /// The event's `at` again, under the name that Standard Webhooks expects.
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
    /// Parses an address. Requests to a webhook are signed with each of `secrets`.
    pub fn new(address: &str, secrets: &[String]) -> anyhow::Result<Self> {
        match address.trim().split_once("://") {
            Some(("http" | "https", _)) => Ok(Self(Kind::Webhook(Webhook::new(address, secrets)?))),
            Some(("redis" | "rediss" | "kafka", _)) => {
                ensure!(secrets.is_empty(), "only a webhook takes a secret");
                let queue: Queue = address.parse()?;
                let producer = connect::producer(&queue)?;
                Ok(Self(Kind::Queue(queue, producer)))
            }
            _ => bail!(
                "a target must be https://host/path, redis://host:port/?stream=NAME or kafka://brokers/TOPIC"
            ),
        }
    }

    /// A name that distinguishes this target from all others, and does not change with its
    /// credentials.
    pub fn identity(&self) -> String {
        match &self.0 {
            Kind::Webhook(webhook) => webhook.origin() + &webhook.url[url::Position::BeforePath..],
            Kind::Queue(queue, _) => queue.to_string(),
        }
    }

    /// Checks that a queue's server can be reached. [`Failure::refused`] means that a retry will
    /// not help. A webhook is not checked, because it accepts nothing but events.
    pub async fn check(&self) -> Result<(), Failure> {
        match &self.0 {
            Kind::Webhook(_) => Ok(()),
            Kind::Queue(_, producer) => producer.check().await,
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
            Kind::Queue(_, producer) => {
                let body = |event| Envelope { book, event, timestamp: None }.json();
                let bodies: Vec<_> = events.iter().take(EVENTS_PER_CALL).map(body).collect();
                let message =
                    |data| OutgoingMessage { key: book.as_bytes(), data, headers: Vec::new() };
                producer
                    .publish(&Vec::from_iter(bodies.iter().map(Vec::as_slice).map(message)))
                    .await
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
