//! Parses a queue's address. Error messages never quote the address, because it may hold a
//! password.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use url::Url;

const ADDRESS_FORMATS: &str = "redis://host:port/?stream=NAME or kafka://brokers/TOPIC";

/// A Redis stream or a Kafka topic. It displays without credentials.
#[derive(Clone, PartialEq)]
pub struct Queue {
    pub(crate) server: Server,
    /// The name of the stream or the topic.
    pub(crate) name: String,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Server {
    Redis(Url),
    Kafka { brokers: String, settings: Vec<(String, String)> },
}

impl FromStr for Queue {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        match text.trim().split_once("://") {
            Some(("redis" | "rediss", _)) => Self::parse_redis(text.trim()),
            Some(("kafka", rest)) => Self::parse_kafka(rest),
            _ => bail!("a queue must be {ADDRESS_FORMATS}"),
        }
    }
}

impl Queue {
    fn parse_redis(text: &str) -> anyhow::Result<Self> {
        let url = Url::parse(text).ok().filter(|url| url.has_host() && url.fragment().is_none());
        let mut url = url.context(
            "the Redis address is not a URL; percent-encode any /, ? or # in its password",
        )?;
        let database = url.path().trim_matches('/');
        let name = match &url.query_pairs().collect::<Vec<_>>()[..] {
            [(option, name)]
                if option == "stream"
                    && !name.is_empty()
                    && (database.is_empty() || database.parse::<u16>().is_ok()) =>
            {
                name.to_string()
            }
            _ => {
                bail!("a Redis address must be redis://[user:password@]host:port/[DB]?stream=NAME")
            }
        };
        url.set_query(None);
        Ok(Self { server: Server::Redis(url), name })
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
        // Form decoding would turn a plus sign in a password into a space.
        let query = query.replace('+', "%2B");
        let settings = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let server = Server::Kafka { brokers: brokers.to_owned(), settings };
        Ok(Self { server, name: topic.to_owned() })
    }

    /// The queue `NAME.dead` on the same server.
    pub fn dead_letters(&self) -> Self {
        Self { server: self.server.clone(), name: format!("{}.dead", self.name) }
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.server {
            Server::Redis(url) => {
                let (host, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or(6379));
                let database = url.path().trim_matches('/').trim_start_matches('0');
                write!(
                    formatter,
                    "{}://{host}:{port}/{database}?stream={}",
                    url.scheme(),
                    self.name
                )
            }
            Server::Kafka { brokers, .. } => write!(formatter, "kafka://{brokers}/{}", self.name),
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
            ("amqp://app:s3cret@a", "a queue must be"),
        ] {
            let shown = text.parse::<Queue>().map_or_else(|it| it.to_string(), |it| it.to_string());
            assert!(shown.starts_with(expected) && !shown.contains("s3cret"), "{text}: {shown}");
        }
    }

    #[test]
    fn fuzzed_addresses_are_read_or_refused() {
        let seeds = ["redis://app:pw@cache:6379/1?stream=a", "kafka://a:1,b:2/t?sasl.password=x"];
        for case in rushlane_testkit::mutations(&seeds) {
            if let Ok(queue) = case.text().parse::<Queue>() {
                assert!(!queue.name.is_empty() && queue.to_string().ends_with(&queue.name));
            }
        }
    }
}
