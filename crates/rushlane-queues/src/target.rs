//! The relay's handler, which delivers events to a webhook, a queue or a collection.

use std::fmt;

use anyhow::{bail, ensure};
use rushlane::relay::{Failure, Handler};
use rushlane::{Event, TraceParent};
use tracing::Level;

use crate::address::QUEUE_FORMATS;
use crate::collection::{CollectionTarget, ERASURES};
use crate::envelope::Envelope;
use crate::queue::{OutgoingMessage, Producer};
use crate::webhook::{Webhook, WebhookOptions};
use crate::{Queue, connect};

const EVENTS_PER_CALL: usize = 1_000;

/// A webhook, a queue or a collection. It displays without credentials or tokens.
pub struct Target(Kind);

enum Kind {
    Webhook(Webhook),
    Queue(Queue, Box<dyn Producer>),
    Collection(CollectionTarget),
}

impl Target {
    /// Parses an address.
    pub fn new(address: &str, options: &WebhookOptions) -> anyhow::Result<Self> {
        let kind = match address.trim().split_once("://") {
            Some(("http" | "https", _)) => Kind::Webhook(Webhook::new(address, options)?),
            Some(("redis" | "rediss" | "kafka" | "amqp" | "amqps", _)) => {
                let queue: Queue = address.parse()?;
                let producer = connect::producer(&queue)?;
                Kind::Queue(queue, producer)
            }
            Some(("mongodb" | "mongodb+srv", _)) => {
                Kind::Collection(CollectionTarget::new(address)?)
            }
            _ => bail!(
                "a target must be https://host/path, mongodb://host/DB?collection=NAME, {QUEUE_FORMATS}"
            ),
        };
        ensure!(
            matches!(kind, Kind::Webhook(_)) || *options == WebhookOptions::default(),
            "only a webhook takes a secret, a concurrency, a batch size or certificate files; a queue has its files in its address"
        );
        Ok(Self(kind))
    }

    /// The types of event that the target must get, whatever the relay's filter.
    pub fn required_types(&self) -> &'static [&'static str] {
        if matches!(self.0, Kind::Collection(_)) { ERASURES } else { &[] }
    }

    /// A name that distinguishes this target from all others, and does not change with its
    /// credentials.
    pub fn identity(&self) -> String {
        match &self.0 {
            Kind::Webhook(Webhook { sender, .. }) => {
                sender.origin() + &sender.url[url::Position::BeforePath..]
            }
            Kind::Queue(..) | Kind::Collection(_) => self.to_string(),
        }
    }

    /// Checks that the target's server can be reached. [`Failure::refused`] means that a retry will
    /// not help. A webhook is not checked, because it accepts nothing but events.
    pub async fn check(&self) -> Result<(), Failure> {
        match &self.0 {
            Kind::Webhook(_) => Ok(()),
            Kind::Queue(_, producer) => producer.check().await,
            Kind::Collection(collection) => collection.connect().await.map(drop),
        }
    }
}

impl Handler for Target {
    async fn handle(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        let count = match &self.0 {
            Kind::Webhook(webhook) => webhook.deliver(book, events).await,
            Kind::Collection(collection) => collection.deliver(book, events).await,
            Kind::Queue(_, producer) => publish(&**producer, book, events).await,
        }?;
        if tracing::enabled!(target: "rushlane::trace", Level::DEBUG) {
            events.iter().take(count).for_each(|event| log_delivery(book, event));
        }
        Ok(count)
    }
}

async fn publish(producer: &dyn Producer, book: &str, events: &[Event]) -> Result<usize, Failure> {
    let events = &events[..events.len().min(EVENTS_PER_CALL)];
    let bodies = Vec::from_iter(events.iter().map(|event| Envelope::for_queue(book, event).json()));
    let messages = events.iter().zip(&bodies).map(|(event, data)| OutgoingMessage {
        key: book.as_bytes(),
        data,
        id: Some(&event.id),
        kind: Some(&event.kind),
        headers: Vec::from_iter(event.traceparent.iter().map(|it| ("traceparent", it.as_bytes()))),
        original: None,
    });
    producer.publish(&Vec::from_iter(messages)).await
}

fn log_delivery(book: &str, event: &Event) {
    let trace = event.traceparent.as_deref().and_then(TraceParent::parse);
    if let Some(trace) = trace.filter(TraceParent::is_sampled) {
        let trace_id = trace.trace_id();
        tracing::debug!(target: "rushlane::trace", trace_id, book, event = event.id, r#type = event.kind, "delivered");
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Kind::Webhook(webhook) => formatter.write_str(&webhook.sender.origin()),
            Kind::Queue(queue, _) => queue.fmt(formatter),
            Kind::Collection(collection) => collection.fmt(formatter),
        }
    }
}
