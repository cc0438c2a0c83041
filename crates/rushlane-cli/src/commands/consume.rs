//! `rushlane consume`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use mongodb::Database;
use mongodb::bson::doc;
use rushlane::collections::{BulkWriter, Mode};
use rushlane_queues::{Consumer, Queue};
use tokio::sync::Notify;

use crate::commands::import;
use crate::flags::{BatchFlags, CollectionFlags, ColumnTypeFlags, MonitorFlag, WriteFlags};
use crate::signals::Stop;
use crate::verdict::Verdict;
use crate::{logging, output};
use rushlane_server::{Figure, Monitored, parse_duration};

/// The messages wait in their queue, so there is no reason to give up on an outage, on overload or
/// on a block on writes.
const RETRY_DEADLINE: Duration = Duration::from_secs(24 * 3_600);
const LINGER: Duration = Duration::from_millis(20);
/// How long a stop waits for the messages that are being written.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "Each message holds one JSON object: in Redis, in the field `data`.")]
pub struct Args {
    /// redis://host:port/?stream=NAME, kafka://brokers/TOPIC or amqp://host/VHOST?queue=NAME
    #[arg(long, env = "RUSHLANE_FROM", hide_env_values = true, value_name = "QUEUE")]
    from: String,
    /// Consumers of one group share the messages. RabbitMQ has no groups [default: rushlane.DB.COLLECTION]
    #[arg(long, env = "RUSHLANE_GROUP")]
    group: Option<String>,
    /// The queue for messages that cannot be written [default: NAME.dead on the same server]
    #[arg(long, env = "RUSHLANE_DEAD_LETTER", hide_env_values = true, value_name = "QUEUE")]
    dead_letter: Option<String>,
    /// Take over the messages of a consumer that has not responded for this long. Kafka waits at least 6s
    #[arg(long, env = "RUSHLANE_TAKEOVER", default_value = "10s", value_name = "TIME", value_parser = parse_duration)]
    takeover: Duration,
    /// Exit once the queue has been empty for this time [default: run until stopped]
    #[arg(long, env = "RUSHLANE_UNTIL_IDLE", value_name = "TIME", value_parser = parse_duration)]
    until_idle: Option<Duration>,
    /// Print the closing report as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    monitor: MonitorFlag,
    #[command(flatten)]
    pub log: logging::Flags,
    #[command(flatten)]
    target: CollectionFlags,
    #[command(flatten)]
    writing: WriteFlags,
    #[command(flatten)]
    batching: BatchFlags,
    #[command(flatten)]
    column_types: ColumnTypeFlags,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let from: Queue = args.from.parse().context("--from")?;
    let dead_letters =
        args.dead_letter.as_deref().map(str::parse).transpose().context("--dead-letter")?;
    let dead_letters = dead_letters.unwrap_or_else(|| from.dead_letters());
    let options =
        args.batching.apply(args.writing.options()?).linger(LINGER).deadline(RETRY_DEADLINE);
    let collection = args.target.connect(matches!(args.writing.mode()?, Mode::Count(_))).await?;
    // The default group includes the collection. If all consumers shared one group, two collections
    // would each get only part of the messages.
    let group = args.group.unwrap_or_else(|| format!("rushlane.{}", collection.namespace()));
    let consumer = Arc::new(Consumer::join(&from, &group, args.takeover, &dead_letters).await?);
    let writer = BulkWriter::open(&collection, options).await?;

    let (mut signals, stop) = (Stop::listen()?, Notify::new());
    let database = collection.client().database(&collection.namespace().db);
    let _monitor = args.monitor.start(ConsumerProcess(Arc::clone(&consumer), database))?;
    tracing::info!(%from, group, into = %collection.namespace(), "consuming");
    let interrupted = async {
        signals.next().await;
        tracing::info!("stopping");
        stop.notify_one();
        _ = tokio::time::timeout(STOP_TIMEOUT, signals.next()).await;
    };
    let types = args.column_types.options();
    let tally = tokio::select! {
        tally = consumer.run(&writer, &types, args.until_idle, stop.notified()) => tally?,
        () = interrupted => bail!("interrupted; what was not acknowledged stays in the queue"),
    };
    if args.json { output::json(&tally) } else { output::line(import::summary(&tally)) }?;
    Ok(Verdict::fine_if(tally.rejected == 0))
}

struct ConsumerProcess(Arc<Consumer>, Database);

impl Monitored for ConsumerProcess {
    fn figures(&self) -> Vec<Figure> {
        let it = self.0.gauges();
        let outcomes = [
            ("inserted", it.tally.inserted),
            ("updated", it.tally.updated),
            ("unchanged", it.tally.unchanged),
            ("duplicate", it.tally.duplicate),
            ("rejected", it.tally.rejected),
        ];
        let messages = Figure::counter("consume_messages", "Acknowledged messages by outcome.");
        vec![
            outcomes.iter().fold(messages, |all, (name, count)| {
                all.series(&[("outcome", name)], *count as f64)
            }),
            Figure::counter("consume_failures", "Calls to a queue that failed.")
                .value(it.failures as f64),
            Figure::gauge(
                "consume_queue_up",
                "1 while the queue and the dead-letter queue answer.",
            )
            .value(u8::from(it.is_queue_up()).into()),
            Figure::gauge("consume_unacknowledged", "Messages that are being written.")
                .value(it.unacknowledged() as f64),
            Figure::gauge("consume_lag_seconds", "Age of the oldest such message.")
                .value(it.lag().as_secs_f64()),
        ]
    }

    async fn readiness(&self) -> Result<(), &'static str> {
        if !self.0.gauges().is_queue_up() {
            return Err("the queue is unavailable");
        }
        // The driver's futures must not be cancelled, so the ping has a task of its own.
        let database = self.1.clone();
        let ping = tokio::spawn(async move { database.run_command(doc! { "ping": 1 }).await });
        let has_answered = matches!(tokio::time::timeout(PING_TIMEOUT, ping).await, Ok(Ok(Ok(_))));
        has_answered.then_some(()).ok_or("MongoDB is unavailable")
    }
}
