//! Parses a queue's address. Error messages never quote the address, because it may hold a
//! password.

mod sameness;
mod server_url;

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};

pub(crate) use server_url::ServerUrl;

pub(crate) const QUEUE_FORMATS: &str =
    "redis://host:port/?stream=NAME, kafka://brokers/TOPIC or amqp://host/VHOST?queue=NAME";
const REDIS_FORMAT: &str = "a Redis address must be redis://[user:password@]host:port/[DB]?stream=NAME, and may \
    add master, sentinel_user, sentinel_password, replicas, ca_file, cert_file and key_file";
const RABBITMQ_FORMAT: &str = "a RabbitMQ address must be amqp://[user:password@]host:port/[VHOST] with \
    ?queue=NAME or ?exchange=NAME[&routing_key=KEY], and may add ca_file, cert_file and key_file";
/// The names of the options in Redis and RabbitMQ addresses, apart from passwords.
const OPTIONS: [&str; 10] = [
    "stream",
    "master",
    "sentinel_user",
    "replicas",
    "queue",
    "exchange",
    "routing_key",
    "ca_file",
    "cert_file",
    "key_file",
];
/// AMQP allows 255 bytes, which must leave room for the suffix of the dead-letter queue.
const MAX_AMQP_NAME_BYTES: usize = 250;

/// A Redis stream, a Kafka topic, or a queue or an exchange of RabbitMQ. It displays without credentials.
#[derive(Clone, PartialEq)]
pub struct Queue {
    pub(crate) server: Server,
    /// The name of the stream, the topic, the queue or the exchange.
    pub(crate) name: String,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Server {
    Redis(RedisServer),
    Kafka { brokers: String, settings: Vec<(String, String)> },
    RabbitMq(RabbitMqServer),
}

#[derive(Clone, PartialEq)]
pub(crate) struct RedisServer {
    pub url: ServerUrl,
    pub database: u16,
    /// If this is set, the URL's hosts are Sentinels.
    pub sentinel: Option<Sentinel>,
    /// How many replicas must have a write before it counts.
    pub replicas: u16,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Sentinel {
    pub master: String,
    pub user: Option<String>,
    pub password: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct RabbitMqServer {
    pub url: ServerUrl,
    pub is_exchange: bool,
    /// For an exchange. The default is each event's type.
    pub routing_key: Option<String>,
}

impl FromStr for Queue {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        ensure!(
            !has_wrong_separator(text),
            "the options of an address must be separated by &; write a ; or a ? in a value as %3B or %3F"
        );
        match text.split_once("://") {
            Some(("redis" | "rediss", _)) => Self::parse_redis(text),
            Some(("kafka", rest)) => Self::parse_kafka(rest),
            Some(("amqp", _)) => Self::parse_rabbitmq(text, 5_672),
            Some(("amqps", _)) => Self::parse_rabbitmq(text, 5_671),
            _ => bail!("a queue must be {QUEUE_FORMATS}"),
        }
    }
}

/// Whether an option follows a `;` or a second `?`. It would become part of the value before it, which may be
/// logged.
fn has_wrong_separator(address: &str) -> bool {
    let query = address.split_once('?').map_or("", |(_, query)| query);
    let mut names =
        query.split([';', '?']).skip(1).filter_map(|rest| Some(rest.split_once('=')?.0));
    names.any(|name| name.ends_with("password") || OPTIONS.contains(&name.trim()))
}

fn not_a_url(system: &str) -> String {
    format!(
        "the {system} address is not a URL; percent-encode any /, ? or # in its password, and repeat no option"
    )
}

impl Queue {
    fn parse_redis(text: &str) -> anyhow::Result<Self> {
        let (url, mut options) =
            ServerUrl::parse(text, 6_379).with_context(|| not_a_url("Redis"))?;
        let name = options.take("stream").filter(|name| !name.is_empty()).context(REDIS_FORMAT)?;
        let number = |text: &str| if text.is_empty() { Some(0) } else { text.parse().ok() };
        let database = number(&url.path).context(REDIS_FORMAT)?;
        let replicas =
            number(&options.take("replicas").unwrap_or_default()).context(REDIS_FORMAT)?;
        let sentinel = options.take("master").map(|master| Sentinel {
            master,
            user: options.take("sentinel_user"),
            password: options.take("sentinel_password"),
        });
        ensure!(options.are_used_up(), REDIS_FORMAT);
        Ok(Self { server: Server::Redis(RedisServer { url, database, sentinel, replicas }), name })
    }

    fn parse_kafka(rest: &str) -> anyhow::Result<Self> {
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (brokers, topic) = location.split_once('/').unwrap_or((location, ""));
        let is_topic_character =
            |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        ensure!(
            !brokers.is_empty()
                && !brokers.contains('@')
                && (1..=249).contains(&topic.len())
                && topic.chars().all(is_topic_character),
            "a Kafka address must be kafka://host:port,host:port/TOPIC, with any credentials as \
             librdkafka settings after a ?"
        );
        // The client's error would quote the rest of such a password as an unknown setting.
        ensure!(
            query.split('&').all(|pair| pair.is_empty() || pair.contains('=')),
            "each setting of a Kafka address must be NAME=VALUE; write an & in a password as %26"
        );
        // Form decoding would turn a plus sign in a password into a space.
        let query = query.replace('+', "%2B");
        let settings = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let server = Server::Kafka { brokers: brokers.to_owned(), settings };
        Ok(Self { server, name: topic.to_owned() })
    }

    fn parse_rabbitmq(text: &str, default_port: u16) -> anyhow::Result<Self> {
        let (url, mut options) =
            ServerUrl::parse(text, default_port).with_context(|| not_a_url("RabbitMQ"))?;
        let (name, is_exchange) = match (options.take("queue"), options.take("exchange")) {
            (Some(queue), None) => (queue, false),
            (None, Some(exchange)) => (exchange, true),
            _ => bail!(RABBITMQ_FORMAT),
        };
        let routing_key = is_exchange.then(|| options.take("routing_key")).flatten();
        // An @ in the path is the end of a password that has a slash.
        ensure!(
            options.are_used_up() && !name.is_empty() && !url.path.contains('@'),
            RABBITMQ_FORMAT
        );
        ensure!(
            [&name, &url.path]
                .into_iter()
                .chain(&routing_key)
                .all(|it| it.len() <= MAX_AMQP_NAME_BYTES),
            "a name in a RabbitMQ address must be at most {MAX_AMQP_NAME_BYTES} bytes"
        );
        Ok(Self {
            server: Server::RabbitMq(RabbitMqServer { url, is_exchange, routing_key }),
            name,
        })
    }

    /// The queue `NAME.dead` on the same server.
    pub fn dead_letters(&self) -> Self {
        Self { server: self.server.clone(), name: format!("{}.dead", self.name) }
    }

    /// Whether a message can still be read after it has been acknowledged.
    pub(crate) fn keeps_messages(&self) -> bool {
        !matches!(self.server, Server::RabbitMq(_))
    }
}

/// A relay's default name is derived from this text, so it must not change for an existing address.
impl fmt::Display for Queue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = &self.name;
        match &self.server {
            Server::Redis(RedisServer { url, sentinel, .. }) => {
                write!(formatter, "{url}/{}?", url.path.trim_start_matches('0'))?;
                sentinel.iter().try_for_each(|it| write!(formatter, "master={}&", it.master))?;
                write!(formatter, "stream={name}")
            }
            Server::Kafka { brokers, .. } => write!(formatter, "kafka://{brokers}/{name}"),
            Server::RabbitMq(RabbitMqServer { url, is_exchange, routing_key }) => {
                write!(formatter, "{url}/{}?", url.path)?;
                routing_key.iter().try_for_each(|key| write!(formatter, "routing_key={key}&"))?;
                write!(formatter, "{}={name}", if *is_exchange { "exchange" } else { "queue" })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_an_address_nor_its_error_shows_the_password() {
        for (text, expected) in [
            ("redis://:s3cret@cache?stream=a", "redis://cache:6379/?stream=a"),
            (" rediss://app:s3cret@[::1]:7/2?stream=%E8%8C%85 ", "rediss://[::1]:7/2?stream=茅"),
            ("kafka://a:1,b:2/t.1?sasl.password=s3cret", "kafka://a:1,b:2/t.1"),
            ("redis://:s3cret@cache", "a Redis address must be"),
            ("redis://:s3cret@cache/votes?stream=a", "a Redis address must be"),
            ("redis://app:12/s3cret@cache/?stream=a", "a Redis address must be"),
            ("redis://:s3cret#@cache/?stream=a", "the Redis address is not a URL"),
            ("kafka://app:s3cret@a:1/t", "a Kafka address must be"),
            ("kafka://a:1/t?sasl.password=ab&s3cret", "each setting of a Kafka address"),
            ("redis://:s3cret@a,b:7/?stream=a+b&replicas=1", "redis://a:6379,b:7/?stream=a b"),
            (
                "redis://a:1/?master=m&sentinel_password=s3cret&stream=a",
                "redis://a:1/?master=m&stream=a",
            ),
            ("redis://a/?sentinel_password=s3cret&stream=a", "a Redis address must be"),
            ("redis://a/?stream=a&replicas=s3cret", "a Redis address must be"),
            ("redis://a/?master=m&stream=a;sentinel_password=s3cret", "the options of an address"),
            ("redis://a/?stream=a?replicas=1", "the options of an address"),
            ("amqp://a/?exchange=e; routing_key=k", "the options of an address"),
            (
                "kafka://a:1/t?sasl.mechanism=PLAIN;sasl.password=s3cret",
                "the options of an address",
            ),
            ("kafka://a:1/t?sasl.password=s3cret;a=b", "kafka://a:1/t"),
            ("redis://a/?stream=a;b=c", "redis://a:6379/?stream=a;b=c"),
            ("redis://a/?stream=a%3Breplicas=1", "redis://a:6379/?stream=a;replicas=1"),
            ("redis://a,/?stream=a", "the Redis address is not a URL"),
            ("amqp://app:s3cret@a?queue=q", "amqp://a:5672/?queue=q"),
            (
                "amqps://app:s3cret@a,b/%2F?exchange=e&routing_key=k",
                "amqps://a:5671,b:5671//?routing_key=k&exchange=e",
            ),
            ("amqp://app:s3cret@a", "a RabbitMQ address must be"),
            ("amqp://app:12/s3cret@a/?queue=q", "a RabbitMQ address must be"),
            ("amqp://a/?queue=q&routing_key=s3cret", "a RabbitMQ address must be"),
            (
                &format!("amqp://a/?queue={}", "q".repeat(251)),
                "a name in a RabbitMQ address must be",
            ),
            ("nats://app:s3cret@a", "a queue must be"),
        ] {
            let shown = text.parse::<Queue>().map_or_else(|it| it.to_string(), |it| it.to_string());
            assert!(shown.starts_with(expected) && !shown.contains("s3cret"), "{text}: {shown}");
        }
    }

    #[test]
    fn fuzzed_addresses_are_read_or_refused() {
        let seeds = [
            "redis://app:pw@cache:6379/1?stream=a",
            "kafka://a:1,b:2/t?sasl.password=x",
            "amqp://u:p@a,b:2/v?queue=q",
        ];
        for case in rushlane_testkit::mutations(&seeds) {
            if let Ok(queue) = case.text().parse::<Queue>() {
                assert!(!queue.name.is_empty() && queue.to_string().ends_with(&queue.name));
            }
        }
    }
}
