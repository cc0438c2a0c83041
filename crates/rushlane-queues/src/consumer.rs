//! Feeds a queue's messages to the bulk writer. A message is acknowledged only after its row is
//! durable, or after it has been copied to the dead-letter queue.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use backon::{ExponentialBuilder, Retryable};
use parking_lot::Mutex;
use rushlane::TraceParent;
use rushlane::collections::{BulkWriter, Outcome, Receipt, Row};
use rushlane::relay::Failure;
use rushlane_ingest::{Tally, TypeOptions};
use rushlane_mongo::json;
use tokio::sync::mpsc;
use tokio::time::sleep;
use tracing::Level;

use crate::gauges::ConsumerGauges;
use crate::queue::{GroupMember, IncomingMessage, OutgoingMessage, Producer};
use crate::{Queue, connect};

const MAX_MESSAGES_PER_READ: usize = 2_000;
/// The target size of one read. A queue takes a limit only in messages, so that limit is estimated
/// from the message sizes of the previous read.
const BYTES_PER_READ: usize = 4 << 20;
/// If the dead-letter queue refuses a larger message, the message is truncated to this size.
const TRUNCATED_DEAD_LETTER_BYTES: usize = 16 << 10;
/// A reason can quote a part of its message, and must fit in a header.
const MAX_REASON_BYTES: usize = 1_000;
/// How many batches may be waiting for their rows to be written.
const MAX_BATCHES_IN_FLIGHT: usize = 16;
/// The jitter adds up to 100% to each delay, so the delays grow from 25-50 ms to 1.5-3 s.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(25))
    .with_max_delay(Duration::from_millis(1_500))
    .with_jitter()
    .without_max_times();
/// How long a stop waits for the read that is in progress.
const LAST_READ_TIMEOUT: Duration = Duration::from_secs(3);

/// A member of a consumer group that writes its messages to a collection.
pub struct Consumer {
    from: Queue,
    member: Box<dyn GroupMember>,
    dead_letters: Box<dyn Producer>,
    gauges: Mutex<ConsumerGauges>,
}

/// The messages of one read, and for each either its row's receipt or the reason why it could not
/// become a row.
type Batch = (Vec<IncomingMessage>, Vec<Result<Receipt, String>>);

impl Consumer {
    /// Joins the consumer group `group`. Other members may take over a message that this one leaves
    /// unacknowledged for `takeover`.
    pub async fn join(
        from: &Queue,
        group: &str,
        takeover: Duration,
        dead_letters: &Queue,
    ) -> anyhow::Result<Self> {
        ensure!(
            !from.is_same_as(dead_letters).await,
            "the dead-letter queue must not be the queue itself"
        );
        let member = connect::join_group(from, group, takeover).await?;
        let dead_letters = connect::producer(dead_letters)?;
        dead_letters.check().await.context("the dead-letter queue")?;
        Ok(Self { from: from.clone(), member, dead_letters, gauges: Mutex::default() })
    }

    /// What it has done so far.
    pub fn gauges(&self) -> ConsumerGauges {
        self.gauges.lock().clone()
    }

    /// Writes messages until `stop` completes, or until the queue has been empty for `idle_limit`.
    /// It retries through any outage of the queue. After an error, the messages that were not
    /// written stay unacknowledged.
    pub async fn run(
        &self,
        writer: &BulkWriter,
        types: &TypeOptions,
        idle_limit: Option<Duration>,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<Tally> {
        let (batches, mut unacknowledged) = mpsc::channel::<Batch>(MAX_BATCHES_IN_FLIGHT);
        let receive = async move {
            let (mut stop, mut last_busy, mut limit) = (pin!(stop), Instant::now(), 16);
            while idle_limit.is_none_or(|idle| last_busy.elapsed() < idle) {
                // If the read were cancelled, its messages would stay pending until another member
                // took them over. So a stop lets the read finish.
                let mut read = pin!(self.retry_until_refused(async move || {
                    self.receive(limit, idle_limit.is_some()).await
                }));
                let (messages, is_last) = tokio::select! {
                    biased;
                    () = &mut stop => (tokio::time::timeout(LAST_READ_TIMEOUT, read).await.unwrap_or(Ok(None)), true),
                    messages = &mut read => (messages, false),
                };
                if let Some(messages) = messages? {
                    limit = next_limit(limit, &messages);
                    self.gauges.lock().received(&messages);
                    let receipts = send_rows(writer, types, &messages).await;
                    _ = batches.send((messages, receipts)).await;
                    last_busy = Instant::now();
                }
                if is_last {
                    break;
                }
            }
            Ok(())
        };
        let finish = async {
            let mut tally = Tally::default();
            while let Some(batch) = unacknowledged.recv().await {
                self.finish_batch(batch, &mut tally).await?;
                self.gauges.lock().acknowledged(tally);
            }
            anyhow::Ok(tally)
        };
        let ((), tally) = tokio::select! {
            ended = async { tokio::try_join!(receive, finish) } => ended?,
            never = self.member.keep_alive() => match never {},
        };
        self.member.leave().await;
        Ok(tally)
    }

    /// Returns `None` if the queue is idle. With `has_idle_limit`, a queue that may still deliver
    /// messages does not count as idle. Without it, that extra call is skipped.
    async fn receive(
        &self,
        limit: usize,
        has_idle_limit: bool,
    ) -> Result<Option<Vec<IncomingMessage>>, Failure> {
        let messages = self.member.receive(limit).await?;
        let is_busy = !messages.is_empty() || has_idle_limit && self.member.expects_more().await?;
        Ok(is_busy.then_some(messages))
    }

    /// Waits for a batch's rows to be written, sends the rejected messages to the dead-letter
    /// queue, and then acknowledges the whole batch.
    async fn finish_batch(
        &self,
        (messages, receipts): Batch,
        tally: &mut Tally,
    ) -> anyhow::Result<()> {
        let mut rejected = Vec::new();
        for (message, receipt) in messages.iter().zip(receipts) {
            let outcome = match receipt {
                Ok(receipt) => receipt.await.with_context(|| {
                    format!("stopped at message {}, which stays in the queue", message.position)
                })?,
                Err(reason) => Outcome::Rejected(reason),
            };
            tally.add(&outcome);
            log_trace(message, &outcome);
            if let Outcome::Rejected(mut reason) = outcome {
                reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
                rejected.push((message, reason, format!("{} {}", self.from, message.position)));
            }
        }
        if let Some((_, reason, origin)) = rejected.first() {
            tracing::warn!(
                count = rejected.len(),
                first = origin,
                reason,
                "sending messages to the dead-letter queue"
            );
        }
        let mut dead_letters = Vec::from_iter(rejected.iter().map(|(message, reason, origin)| {
            let kept =
                message.headers.iter().map(|(name, value)| (name.as_str(), value.as_slice()));
            let kept = kept.filter(|(name, _)| !["reason", "origin"].contains(name));
            let headers = [("reason", reason.as_bytes()), ("origin", origin.as_bytes())]
                .into_iter()
                .chain(kept);
            let data = message.data.as_deref().unwrap_or_default();
            OutgoingMessage {
                key: &message.key,
                data,
                id: message.position.message_id(),
                kind: None,
                headers: headers.collect(),
                original: message.properties.as_deref(),
            }
        }));
        let mut published = 0;
        while published < dead_letters.len() {
            match self
                .retry_until_refused(async || {
                    self.dead_letters.publish(&dead_letters[published..]).await
                })
                .await
            {
                Ok(count) => published += count,
                Err(_)
                    if self.from.keeps_messages()
                        && dead_letters[published].data.len() > TRUNCATED_DEAD_LETTER_BYTES =>
                {
                    let dead_letter = &mut dead_letters[published];
                    dead_letter.data = &dead_letter.data[..TRUNCATED_DEAD_LETTER_BYTES];
                    dead_letter.headers.push(("cut", b"the whole message is at its origin"));
                }
                Err(failure) => return Err(failure).context("the dead-letter queue"),
            }
        }
        if !messages.is_empty() {
            self.retry_until_refused(async || self.member.acknowledge(&messages).await).await?;
        }
        Ok(())
    }

    /// Retries `attempt` until it succeeds or is refused. A failure is logged unless it is the same as
    /// the previous one.
    async fn retry_until_refused<T>(
        &self,
        attempt: impl AsyncFn() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut last_logged = None;
        let log = |cause: &Failure, _delay| {
            let mut gauges = self.gauges.lock();
            gauges.failures += 1;
            gauges.failing_calls += usize::from(last_logged.is_none());
            if last_logged.as_ref() != Some(cause) {
                tracing::warn!(%cause, "a call to the queue failed; retrying");
                last_logged = Some(cause.clone());
            }
        };
        let retried =
            (|| attempt()).retry(BACKOFF).sleep(sleep).when(|failure| !failure.is_refusal());
        let result = retried.notify(log).await;
        self.gauges.lock().failing_calls -= usize::from(last_logged.is_some());
        result
    }
}

/// Converts each message to a row and queues it in the writer.
async fn send_rows(
    writer: &BulkWriter,
    types: &TypeOptions,
    messages: &[IncomingMessage],
) -> Vec<Result<Receipt, String>> {
    let mut receipts = Vec::with_capacity(messages.len());
    for IncomingMessage { data, row_source, row_position, .. } in messages {
        let data = data.as_deref().ok_or("it has no data".to_owned());
        let text =
            data.and_then(|data| str::from_utf8(data).map_err(|_| "it is not UTF-8".to_owned()));
        receipts.push(match text.and_then(|it| types.apply(json::document(it)?, it.as_bytes())) {
            Ok(document) => Ok(writer.send(Row::at(*row_source, *row_position, document)).await),
            Err(reason) => Err(reason),
        });
    }
    receipts
}

/// How many messages to ask for next. The limit grows at most fourfold from one read to the next.
fn next_limit(limit: usize, messages: &[IncomingMessage]) -> usize {
    let sizes = messages.iter().map(|it| {
        it.data.iter().chain(it.headers.iter().map(|(_, value)| value)).map(Vec::len).sum::<usize>()
    });
    match sizes.sum::<usize>() {
        0 => limit,
        bytes => {
            (messages.len() * BYTES_PER_READ / bytes).clamp(1, MAX_MESSAGES_PER_READ.min(limit * 4))
        }
    }
}

fn log_trace(message: &IncomingMessage, outcome: &Outcome) {
    if !tracing::enabled!(target: "rushlane::trace", Level::DEBUG) {
        return;
    }
    let header = message.headers.iter().find(|(name, _)| name == "traceparent");
    let trace = header.and_then(|(_, value)| TraceParent::parse(str::from_utf8(value).ok()?));
    if let Some(trace) = trace.filter(TraceParent::is_sampled) {
        let (trace_id, position) = (trace.trace_id(), message.position.to_string());
        let is_rejected = matches!(outcome, Outcome::Rejected(_));
        tracing::debug!(target: "rushlane::trace", trace_id, position, is_rejected, "consumed");
    }
}
