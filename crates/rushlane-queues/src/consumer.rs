//! From a queue into the bulk writer. A message is acknowledged only once its row is durable, or
//! it is in the dead-letter queue.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use backon::{ExponentialBuilder, Retryable};
use rushlane::collections::{BulkWriter, Outcome, Receipt, Row};
use rushlane::relay::Failure;
use rushlane_ingest::{Tally, TypeOptions, json};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::queue::{Inbox, Incoming, Outbox, Outgoing};
use crate::{Queue, connect};

const MESSAGES_PER_READ: usize = 2_000;
/// A queue can only be asked for a number of messages, so that follows the sizes of the last read.
const BYTES_PER_READ: usize = 4 << 20;
/// A dead letter that its queue finds too large keeps this much.
const CUT_LETTER_BYTES: usize = 16 << 10;
/// Reads whose rows may be on their way at once.
const READS_IN_FLIGHT: usize = 16;
/// The jitter adds up to 100% to each delay, so the delays grow from 25-50 ms to 1.5-3 s.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(25))
    .with_max_delay(Duration::from_millis(1_500))
    .with_jitter()
    .without_max_times();
/// How long a stop waits for the read that is in progress.
const LAST_READ_TIMEOUT: Duration = Duration::from_secs(3);

/// One member of a consumer group.
pub struct Consumer {
    from: Queue,
    inbox: Box<dyn Inbox>,
    dead_letters: Box<dyn Outbox>,
}

/// Messages, each with its row's receipt or the reason that it has no row.
type Read = (Vec<Incoming>, Vec<Result<Receipt, String>>);

impl Consumer {
    /// Joins `group`. What a member leaves unacknowledged for `takeover` goes to the others.
    pub async fn join(
        from: &Queue,
        group: &str,
        takeover: Duration,
        dead_letters: &Queue,
    ) -> anyhow::Result<Self> {
        ensure!(
            from.to_string() != dead_letters.to_string(),
            "the dead-letter queue must not be the queue itself"
        );
        let inbox = connect::join_group(from, group, takeover).await?;
        let dead_letters = connect::producer(dead_letters)?;
        dead_letters.check().await.context("the dead-letter queue")?;
        Ok(Self { from: from.clone(), inbox, dead_letters })
    }

    /// Writes messages until `stop`, or until the queue has been empty for `idle_limit`. It rides
    /// out any outage of the queue. An error leaves what was not written unacknowledged.
    pub async fn run(
        &self,
        writer: &BulkWriter,
        types: &TypeOptions,
        idle_limit: Option<Duration>,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<Tally> {
        let (reads, mut unsettled) = mpsc::channel::<Read>(READS_IN_FLIGHT);
        let receive = async move {
            let (mut stop, mut last_busy, mut limit) = (pin!(stop), Instant::now(), 16);
            while idle_limit.is_none_or(|idle| last_busy.elapsed() < idle) {
                // A read that is dropped leaves its messages to a takeover, so a stop waits for it.
                let mut read =
                    pin!(persist(async move || self.receive(limit, idle_limit.is_some()).await));
                let (messages, is_last) = tokio::select! {
                    biased;
                    () = &mut stop => (tokio::time::timeout(LAST_READ_TIMEOUT, read).await.unwrap_or(Ok(None)), true),
                    messages = &mut read => (messages, false),
                };
                if let Some(messages) = messages? {
                    limit = next_limit(limit, &messages);
                    let receipts = send(writer, types, &messages).await;
                    _ = reads.send((messages, receipts)).await;
                    last_busy = Instant::now();
                }
                if is_last {
                    break;
                }
            }
            Ok(())
        };
        let settle = async {
            let mut tally = Tally::default();
            while let Some(read) = unsettled.recv().await {
                self.settle(read, &mut tally).await?;
            }
            anyhow::Ok(tally)
        };
        let ((), tally) = tokio::select! {
            ended = async { tokio::try_join!(receive, settle) } => ended?,
            never = self.inbox.keep_alive() => match never {},
        };
        self.inbox.leave().await;
        Ok(tally)
    }

    /// `None` if the queue is idle. Whether more is to be expected is asked only if that `matters`.
    async fn receive(&self, limit: usize, matters: bool) -> Result<Option<Vec<Incoming>>, Failure> {
        let messages = self.inbox.receive(limit).await?;
        let is_busy = !messages.is_empty() || matters && self.inbox.expects_more().await?;
        Ok(is_busy.then_some(messages))
    }

    async fn settle(&self, (messages, receipts): Read, tally: &mut Tally) -> anyhow::Result<()> {
        let mut dead = Vec::new();
        for (message, receipt) in messages.iter().zip(receipts) {
            let outcome = match receipt {
                Ok(receipt) => receipt.await.with_context(|| {
                    format!("stopped at message {}, which stays in the queue", message.place)
                })?,
                Err(reason) => Outcome::Rejected(reason),
            };
            tally.add(&outcome);
            if let Outcome::Rejected(reason) = outcome {
                dead.push((message, reason, format!("{} {}", self.from, message.place)));
            }
        }
        if let Some((_, reason, origin)) = dead.first() {
            tracing::warn!(
                count = dead.len(),
                first = origin,
                reason,
                "sending messages to the dead-letter queue"
            );
        }
        let mut letters = Vec::from_iter(dead.iter().map(|(message, reason, origin)| {
            let kept = message.notes.iter().map(|(name, value)| (name.as_str(), value.as_slice()));
            let kept = kept.filter(|(name, _)| !["reason", "origin"].contains(name));
            let notes = [("reason", reason.as_bytes()), ("origin", origin.as_bytes())]
                .into_iter()
                .chain(kept);
            let data = message.data.as_deref().unwrap_or_default();
            Outgoing { key: &message.key, data, notes: notes.collect() }
        }));
        let mut published = 0;
        while published < letters.len() {
            match persist(async || self.dead_letters.publish(&letters[published..]).await).await {
                Ok(count) => published += count,
                Err(_) if letters[published].data.len() > CUT_LETTER_BYTES => {
                    let letter = &mut letters[published];
                    letter.data = &letter.data[..CUT_LETTER_BYTES];
                    letter.notes.push(("cut", b"the whole message is at its origin"));
                }
                Err(failure) => return Err(failure).context("the dead-letter queue"),
            }
        }
        if !messages.is_empty() {
            persist(async || self.inbox.acknowledge(&messages).await).await?;
        }
        Ok(())
    }
}

async fn send(
    writer: &BulkWriter,
    types: &TypeOptions,
    messages: &[Incoming],
) -> Vec<Result<Receipt, String>> {
    let mut receipts = Vec::with_capacity(messages.len());
    for Incoming { data, source, position, .. } in messages {
        let data = data.as_deref().ok_or("it has no data".to_owned());
        let text =
            data.and_then(|data| str::from_utf8(data).map_err(|_| "it is not UTF-8".to_owned()));
        receipts.push(match text.and_then(|it| types.apply(json::document(it)?, it.as_bytes())) {
            Ok(document) => Ok(writer.send(Row::at(*source, *position, document)).await),
            Err(reason) => Err(reason),
        });
    }
    receipts
}

fn next_limit(limit: usize, messages: &[Incoming]) -> usize {
    let sizes = messages.iter().map(|it| {
        it.data.iter().chain(it.notes.iter().map(|(_, value)| value)).map(Vec::len).sum::<usize>()
    });
    match sizes.sum::<usize>() {
        0 => limit,
        bytes => {
            (messages.len() * BYTES_PER_READ / bytes).clamp(1, MESSAGES_PER_READ.min(limit * 4))
        }
    }
}

/// Tries until it works or is refused, and logs each cause once.
async fn persist<T>(attempt: impl AsyncFn() -> Result<T, Failure>) -> Result<T, Failure> {
    let mut last_logged = None;
    let log = |cause: &Failure, _delay| {
        if last_logged.as_ref() != Some(cause) {
            tracing::warn!(%cause, "a call to the queue failed; retrying");
            last_logged = Some(cause.clone());
        }
    };
    (|| attempt())
        .retry(BACKOFF)
        .sleep(sleep)
        .when(|failure| !failure.is_refusal())
        .notify(log)
        .await
}
