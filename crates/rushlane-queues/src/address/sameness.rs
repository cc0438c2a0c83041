//! Whether two addresses name one queue.

use std::net::SocketAddr;

use tokio::net::lookup_host;

use super::{Queue, Server};

impl Queue {
    /// It sees through other spellings of a host or a virtual host, but not through a proxy or a cluster.
    pub(crate) async fn is_same_as(&self, other: &Self) -> bool {
        if self.to_string() == other.to_string() {
            return true;
        }
        if self.name != other.name || self.namespace() != other.namespace() {
            return false;
        }
        let (own, others) = tokio::join!(self.sockets(), other.sockets());
        own.iter().any(|socket| others.contains(socket))
    }

    /// The part of a server in which the name is unique.
    fn namespace(&self) -> String {
        match &self.server {
            Server::Redis(it) => {
                format!("{} {:?}", it.database, it.sentinel.as_ref().map(|it| &it.master))
            }
            Server::Kafka { .. } => String::new(),
            Server::RabbitMq(it) => {
                let host = if it.url.path.is_empty() { "/" } else { &it.url.path };
                format!("{host} {}", it.is_exchange)
            }
        }
    }

    async fn sockets(&self) -> Vec<SocketAddr> {
        let mut sockets = Vec::new();
        let hosts = match &self.server {
            Server::Redis(it) => &it.url.hosts,
            Server::RabbitMq(it) => &it.url.hosts,
            Server::Kafka { brokers, .. } => {
                for broker in brokers.split(',') {
                    sockets.extend(lookup_host(broker).await.into_iter().flatten());
                }
                return sockets;
            }
        };
        for host in hosts {
            sockets.extend(lookup_host(host).await.into_iter().flatten());
        }
        sockets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn another_spelling_names_the_same_queue() {
        for (first, second, expected) in [
            ("redis://localhost/?stream=a", "redis://127.0.0.1:6379/0?stream=a", true),
            ("redis://localhost/?stream=a", "redis://localhost/1?stream=a", false),
            ("redis://localhost/?stream=a", "redis://localhost:6380/?stream=a", false),
            ("amqp://localhost/?queue=a", "amqp://127.0.0.1/%2F?queue=a", true),
            ("amqp://localhost/?queue=a", "amqp://localhost/?exchange=a", false),
            ("kafka://localhost:1,localhost:2/a", "kafka://127.0.0.1:2/a", true),
            ("kafka://localhost:1/a", "kafka://localhost:1/b", false),
        ] {
            let [own, other]: [Queue; 2] = [first, second].map(|it| it.parse().unwrap());
            assert_eq!(own.is_same_as(&other).await, expected, "{first} {second}");
        }
    }
}
