//! Opens channels, on a connection that is replaced after it fails.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::protocol::{AMQPErrorKind, AMQPSoftError};
use lapin::tcp::{OwnedIdentity, OwnedTLSConfig};
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{Channel, ConnectionProperties, DefaultConnectionBuilder, ErrorKind, ExchangeKind};
use rushlane::relay::Failure;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::Queue;
use crate::address::RabbitMqServer;
use crate::queue::SERVER_TIMEOUT;
use crate::tls::TlsPem;

/// By default, a quorum queue drops a message that has been delivered 20 times. Each restart of a consumer
/// counts, so a consumer that restarts in a loop would lose messages.
const DELIVERY_LIMIT: i32 = i32::MAX;

pub struct Connection {
    pub queue: Queue,
    pub server: RabbitMqServer,
    heartbeat_seconds: u16,
    /// The open connection, and the number of attempts to open one.
    state: Mutex<(Option<Arc<lapin::Connection>>, usize)>,
}

impl Connection {
    /// Each side gives up on the connection when the other has been silent for about `silence`.
    pub fn new(queue: &Queue, server: &RabbitMqServer, silence: Duration) -> anyhow::Result<Self> {
        server
            .url
            .tls
            .read(server.url.uses_tls())
            .with_context(|| format!("cannot use {queue}"))?;
        let heartbeat_seconds = (silence.as_secs() / 2).clamp(2, 3_600) as u16;
        Ok(Self {
            queue: queue.clone(),
            server: server.clone(),
            heartbeat_seconds,
            state: Mutex::default(),
        })
    }

    /// Opens a channel, after checking that the exchange or the queue exists. A missing queue is created.
    pub async fn open_channel(&self) -> Result<Channel, Failure> {
        let connection = self.current().await?;
        if connection.status().blocked() {
            let cause = "blocks publishers, because it is short of memory or disk space";
            return Err(Failure::unavailable(format!("{} {cause}", self.queue)));
        }
        let opened = self.call(self.declare(&connection)).await;
        if opened.is_err() {
            self.state.lock().await.0.take_if(|current| Arc::ptr_eq(current, &connection));
        }
        opened
    }

    /// The number of messages that the queue has not yet given to a consumer, if the server tells it.
    pub async fn ready_messages(&self) -> Option<u32> {
        let connection = self.current().await.ok()?;
        let count = async { self.find_queue(&connection.create_channel().await?).await };
        self.call(count).await.ok()
    }

    pub async fn close(&self) {
        let connection = self.state.lock().await.0.take();
        if let Some(connection) = connection {
            _ = self.call(connection.close(200, "".into())).await;
        }
    }

    /// Waits for a call to the server, for a limited time.
    pub async fn call<T>(
        &self,
        call: impl Future<Output = lapin::Result<T>>,
    ) -> Result<T, Failure> {
        match timeout(SERVER_TIMEOUT, call).await {
            Ok(result) => result.map_err(|error| self.failure(&error)),
            Err(_) => Err(Failure::unavailable(format!(
                "cannot reach {}: it does not answer",
                self.queue
            ))),
        }
    }

    /// Classifies an error. It is a refusal if only the operator can fix its cause.
    pub fn failure(&self, error: &lapin::Error) -> Failure {
        let queue = &self.queue;
        let ErrorKind::ProtocolError(reply) = error.kind() else {
            return Failure::unavailable(format!("cannot reach {queue}: {error}"));
        };
        let text = reply.get_message().as_str();
        if text.contains("Login was refused") {
            Failure::refused(format!("{queue} refused the login; check the user and the password"))
        } else if ["ACCESS_REFUSED", "NOT_ALLOWED", "NOT_FOUND - no exchange"]
            .iter()
            .any(|it| text.starts_with(it))
        {
            Failure::refused(format!("{queue} refused: {text}"))
        } else {
            Failure::unavailable(format!("cannot use {queue}: {text}"))
        }
    }

    async fn declare(&self, connection: &lapin::Connection) -> lapin::Result<Channel> {
        let (channel, name) = (connection.create_channel().await?, self.queue.name.as_str());
        let found = if self.server.is_exchange {
            let options = ExchangeDeclareOptions { passive: true, ..Default::default() };
            channel
                .exchange_declare(name.into(), ExchangeKind::Topic, options, FieldTable::default())
                .await
        } else {
            self.find_queue(&channel).await.map(drop)
        };
        // An error closes its channel.
        match found {
            Ok(()) => Ok(channel),
            // The user may be allowed to use it, but not to look for it.
            Err(error) if has_code(&error, AMQPSoftError::ACCESSREFUSED) => {
                connection.create_channel().await
            }
            Err(error) if has_code(&error, AMQPSoftError::NOTFOUND) && !self.server.is_exchange => {
                let (channel, mut arguments) =
                    (connection.create_channel().await?, FieldTable::default());
                arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
                arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(DELIVERY_LIMIT));
                let options = QueueDeclareOptions { durable: true, ..Default::default() };
                channel.queue_declare(name.into(), options, arguments).await?;
                Ok(channel)
            }
            Err(error) => Err(error),
        }
    }

    async fn find_queue(&self, channel: &Channel) -> lapin::Result<u32> {
        let options = QueueDeclareOptions { passive: true, ..Default::default() };
        let queue =
            channel.queue_declare(self.queue.name.as_str().into(), options, FieldTable::default());
        Ok(queue.await?.message_count())
    }

    async fn current(&self) -> Result<Arc<lapin::Connection>, Failure> {
        let (open, attempts) = &mut *self.state.lock().await;
        open.take_if(|connection| !connection.status().connected());
        let (hosts, mut failure) = (&self.server.url.hosts, None::<Failure>);
        for host in hosts.iter().cycle().skip(*attempts % hosts.len()).take(hosts.len()) {
            if open.is_some() {
                break;
            }
            *attempts += 1;
            match self.connect(host).await {
                Ok(connection) => *open = Some(Arc::new(connection)),
                Err(new) => failure = failure.filter(Failure::is_refusal).or(Some(new)),
            }
        }
        open.clone().ok_or_else(|| failure.expect("an address has at least one host"))
    }

    /// It reads the certificates each time, so that they can be renewed.
    async fn connect(&self, (host, port): &(String, u16)) -> Result<lapin::Connection, Failure> {
        let (url, mut uri) = (&self.server.url, AMQPUri::default());
        uri.scheme = if url.uses_tls() { AMQPScheme::AMQPS } else { AMQPScheme::AMQP };
        (uri.authority.host, uri.authority.port) = (host.clone(), *port);
        uri.query.heartbeat = Some(self.heartbeat_seconds);
        if let Some(user) = &url.user {
            let login = &mut uri.authority.userinfo;
            (login.username, login.password) =
                (user.clone(), url.password.clone().unwrap_or_default());
        }
        if !url.path.is_empty() {
            uri.vhost = url.path.clone();
        }
        let files = url
            .tls
            .read(url.uses_tls())
            .map_err(|error| Failure::unavailable(format!("{error:#}")));
        let TlsPem { authorities, identity } = files?;
        let identity = identity
            .map(|(chain, key)| OwnedIdentity::PKCS8 { pem: chain.into(), key: key.into() });
        let connect = async {
            let builder = DefaultConnectionBuilder::new()?
                .with_uri(uri)
                .with_properties(
                    ConnectionProperties::default().with_connection_name("rushlane".into()),
                )
                .with_tls_config(OwnedTLSConfig { identity, cert_chain: authorities });
            builder.connect().await
        };
        self.call(connect).await
    }
}

pub fn has_code(error: &lapin::Error, code: AMQPSoftError) -> bool {
    matches!(error.kind(), ErrorKind::ProtocolError(reply) if *reply.kind() == AMQPErrorKind::Soft(code))
}
