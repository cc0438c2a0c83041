//! Creates librdkafka's clients, and explains their errors.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use parking_lot::Mutex;
use rdkafka::client::Client;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};
use rushlane::relay::Failure;
use tokio::task::spawn_blocking;

use crate::Queue;
use crate::address::Server;

pub const CHECK_TIMEOUT: Duration = Duration::from_secs(4);
/// A broker that creates topics on first use reports a topic as unknown until it has done so.
const TOPIC_CREATION: Duration = Duration::from_secs(5);
/// librdkafka's other names for `message.timeout.ms` and `acks`, which an address must not set
/// either.
const FIXED_SETTING_ALIASES: [&str; 2] = ["delivery.timeout.ms", "request.required.acks"];

/// Records what librdkafka reports through callbacks. The reason why a broker is unreachable comes
/// only that way, and not with the calls that fail because of it.
#[derive(Clone, Default)]
pub struct Callbacks {
    last_error: Arc<Mutex<Option<(KafkaError, String)>>>,
    pub has_joined: Arc<AtomicBool>,
}

impl ClientContext for Callbacks {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            // The suffix holds a duration, which would make each failure differ from the last.
            let reason = reason.split(" (after ").next().unwrap_or(reason);
            *self.last_error.lock() = Some((error, reason.to_owned()));
        }
    }
}

impl ConsumerContext for Callbacks {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance) {
        self.has_joined.store(matches!(rebalance, Rebalance::Assign(_)), Relaxed);
    }
}

impl Callbacks {
    /// Call this when a broker has answered, because an earlier error cannot explain later
    /// failures.
    pub fn clear_error(&self) {
        *self.last_error.lock() = None;
    }

    pub fn failure(&self, queue: &Queue, fallback_cause: impl ToString) -> Failure {
        match self.last_error.lock().clone() {
            Some((error, reason))
                if error.rdkafka_error_code() == Some(RDKafkaErrorCode::Authentication) =>
            {
                Failure::refused(format!("{queue} refused the login: {reason}"))
            }
            Some((_, reason)) => Failure::unavailable(format!("cannot reach {queue}: {reason}")),
            None => Failure::unavailable(format!(
                "cannot reach {queue}: {}",
                fallback_cause.to_string()
            )),
        }
    }

    /// Creates a client. The queue's address may override `defaults`. It may not override `fixed`,
    /// because the delivery guarantees depend on those settings.
    pub fn create_client<T: FromClientConfigAndContext<Self>>(
        &self,
        queue: &Queue,
        defaults: &[(&str, &str)],
        fixed: &[(&str, &str)],
    ) -> anyhow::Result<T> {
        let mut config = ClientConfig::new();
        config.set("client.id", "rushlane");
        defaults.iter().chain(fixed).for_each(|(name, value)| _ = config.set(*name, *value));
        if let Server::Kafka { brokers, settings } = &queue.server {
            config.set("bootstrap.servers", brokers);
            for (name, value) in settings {
                let is_fixed = fixed.iter().any(|(fixed, _)| fixed == name)
                    || FIXED_SETTING_ALIASES.contains(&name.as_str());
                ensure!(!is_fixed, "{queue} cannot set {name}, which the guarantees rest on");
                config.set(name, value);
            }
        }
        // OpenSSL is built in, and does not know where this system keeps its authorities.
        if ["ssl.ca.location", "ssl.ca.pem"].iter().all(|name| config.get(name).is_none())
            && let Some(file) = openssl_probe::probe().cert_file
        {
            config.set("ssl.ca.location", file.to_string_lossy());
        }
        config.create_with_context(self.clone()).map_err(|error| match error {
            // The full error would quote the setting's value, which may be a password.
            KafkaError::ClientConfig(_, cause, ..) => anyhow!("cannot use {queue}: {cause}"),
            error => anyhow!("cannot use {queue}: {error}"),
        })
    }
}

/// Fetches the topic's metadata, and returns why the topic cannot be used, if so. This blocks.
pub fn topic_error(
    client: &Client<impl ClientContext>,
    topic: &str,
) -> Result<Option<String>, KafkaError> {
    let give_up = Instant::now() + TOPIC_CREATION;
    loop {
        let metadata = client.fetch_metadata(Some(topic), CHECK_TIMEOUT)?;
        match metadata.topics().first().and_then(|topic| topic.error()).map(Into::into) {
            // A topic that has just been created has no leader yet.
            None | Some(RDKafkaErrorCode::LeaderNotAvailable) => return Ok(None),
            Some(RDKafkaErrorCode::UnknownTopicOrPartition) if Instant::now() < give_up => {
                std::thread::sleep(Duration::from_millis(100));
            }
            Some(RDKafkaErrorCode::UnknownTopicOrPartition) => {
                return Ok(Some("the topic does not exist; create it".to_owned()));
            }
            Some(code) => return Ok(Some(code.to_string())),
        }
    }
}

pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    spawn_blocking(work).await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
}
