//! A relay's target that sends events as webhooks: one at a time, several at once, or in batches.

mod batches;
mod concurrent;
mod sender;

use anyhow::{bail, ensure};
use rushlane::Event;
use rushlane::relay::Failure;

use crate::tls::TlsFiles;
use concurrent::Concurrent;
use sender::Sender;

const MAX_CONCURRENCY: usize = 1_000;
const MAX_BATCH: usize = 1_000;

/// The settings that only a webhook takes.
#[derive(Default, PartialEq)]
pub struct WebhookOptions {
    /// Requests are signed with each of these.
    pub secrets: Vec<String>,
    /// Send up to this many requests at once, in order only for each claim or transfer.
    pub concurrency: Option<usize>,
    /// Send up to this many events in one request.
    pub batch: Option<usize>,
    /// The certificates for HTTPS.
    pub tls: TlsFiles,
}

pub struct Webhook {
    pub sender: Sender,
    mode: Mode,
}

enum Mode {
    OneAtATime,
    Concurrent(Concurrent),
    Batches(usize),
}

impl Webhook {
    pub fn new(address: &str, options: &WebhookOptions) -> anyhow::Result<Self> {
        let mode = match (options.concurrency, options.batch) {
            (Some(_), Some(_)) => bail!("a webhook takes either a concurrency or a batch size"),
            (None, None) => Mode::OneAtATime,
            (Some(limit), None) => {
                let is_valid = (1..=MAX_CONCURRENCY).contains(&limit);
                ensure!(is_valid, "the concurrency must be from 1 to {MAX_CONCURRENCY}");
                Mode::Concurrent(Concurrent::new(limit))
            }
            (None, Some(size)) => {
                ensure!(
                    (1..=MAX_BATCH).contains(&size),
                    "the batch size must be from 1 to {MAX_BATCH}"
                );
                Mode::Batches(size)
            }
        };
        Ok(Self { sender: Sender::new(address, &options.secrets, &options.tls)?, mode })
    }

    /// Returns how many of the first `events` were delivered. An error is about the first.
    pub async fn deliver(&self, book: &str, events: &[Event]) -> Result<usize, Failure> {
        match &self.mode {
            Mode::OneAtATime => self.sender.send_event(book, &events[0]).await.map(|()| 1),
            Mode::Concurrent(concurrent) => concurrent.deliver(&self.sender, book, events).await,
            Mode::Batches(size) => {
                batches::deliver(&self.sender, book, &events[..events.len().min(*size)]).await
            }
        }
    }
}
