//! A RabbitMQ server. `rabbitmq-server` and `epmd` come from `PATH`.

use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use futures_util::future::join_all;
use lapin::message::Delivery;
use lapin::options::{BasicGetOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties};
use tempfile::TempDir;

use crate::authority::Authority;
use crate::process::{Process, free_port};
use crate::wait::eventually;

/// One node. The user `app` has the password `s3cret`.
pub struct RabbitMq {
    /// The running server.
    pub process: Process,
    /// Its address with the password, ending in a slash.
    pub url: String,
    /// The same for TLS, where a client needs a certificate.
    pub tls_url: String,
    /// Signed the server's certificate, and the one that a client needs.
    pub authority: Authority,
    command: Command,
    /// Erlang would otherwise start this as a daemon, which would outlive the test.
    _port_mapper: Process,
    _data: TempDir,
}

impl RabbitMq {
    /// A server with these further lines in its config file.
    pub async fn start(more_settings: &str) -> Self {
        let (data, authority) =
            (TempDir::with_prefix("rushlane-rabbitmq").unwrap(), Authority::generate());
        let [port, tls_port, node_port, mapper_port] = [(); 4].map(|()| free_port());
        let mut mapper = Command::new("epmd");
        let mapper = Process::spawn(mapper.args([
            "-address",
            "127.0.0.1",
            "-port",
            &mapper_port.to_string(),
        ]));
        eventually("epmd", async || TcpStream::connect((Ipv4Addr::LOCALHOST, mapper_port)).ok())
            .await;
        let settings = format!(
            "listeners.tcp.1 = 127.0.0.1:{port}
             listeners.ssl.1 = 127.0.0.1:{tls_port}
             distribution.listener.interface = 127.0.0.1
             ssl_options.cacertfile = {}
             ssl_options.certfile = {}
             ssl_options.keyfile = {}
             ssl_options.verify = verify_peer
             ssl_options.fail_if_no_peer_cert = true
             default_user = app
             default_pass = s3cret
             {more_settings}\n",
            authority.ca_file, authority.server.cert_file, authority.server.key_file
        );
        fs::write(data.path().join("rabbitmq.conf"), settings).unwrap();
        let mut command = Command::new("rabbitmq-server");
        command.env("HOME", data.path());
        for (name, file) in [
            ("CONFIG_FILE", "rabbitmq.conf"),
            ("MNESIA_BASE", "data"),
            ("LOG_BASE", "log"),
            ("ENABLED_PLUGINS_FILE", "plugins"),
        ] {
            command.env(format!("RABBITMQ_{name}"), data.path().join(file));
        }
        command.envs([
            ("RABBITMQ_NODENAME", "rabbit@localhost"),
            ("RABBITMQ_DIST_PORT", &node_port.to_string()),
            ("ERL_EPMD_PORT", &mapper_port.to_string()),
            ("ERL_EPMD_ADDRESS", "127.0.0.1"),
            ("RABBITMQ_LOGS", "-"),
            // The script then replaces itself with the server, so that a kill reaches that.
            ("RUNNING_UNDER_SYSTEMD", "true"),
        ]);
        let mut server = Self {
            process: Process::spawn(&mut command),
            url: format!("amqp://app:s3cret@127.0.0.1:{port}/"),
            tls_url: format!("amqps://app:s3cret@127.0.0.1:{tls_port}/"),
            authority,
            command,
            _port_mapper: mapper,
            _data: data,
        };
        server.process.wait_for_output("Server startup complete").await;
        server
    }

    /// Kills it if it is running, and starts it again on the same data.
    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = Process::spawn(&mut self.command);
        self.process.wait_for_output("Server startup complete").await;
    }

    /// The address of one of its queues, as Rushlane takes it.
    pub fn queue(&self, name: &str) -> String {
        format!("{}?queue={name}", self.url)
    }

    /// A channel with publisher confirms, on a new connection.
    pub async fn channel(&self) -> Channel {
        let connection =
            Connection::connect(&format!("{}%2f", self.url), ConnectionProperties::default()).await;
        let channel = connection.unwrap().create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        channel
    }

    /// Creates a durable queue of the type `quorum` or `classic`, with further arguments.
    pub async fn declare(&self, queue: &str, kind: &str, more: &[(&str, AMQPValue)]) {
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString(kind.into()));
        for (name, value) in more {
            arguments.insert((*name).into(), value.clone());
        }
        let options = QueueDeclareOptions { durable: true, ..Default::default() };
        self.channel().await.queue_declare(queue.into(), options, arguments).await.unwrap();
    }

    /// Publishes persistent messages to a queue that exists. `properties` gets each one's position.
    pub async fn publish(
        &self,
        queue: &str,
        messages: &[impl AsRef<[u8]>],
        properties: impl Fn(usize) -> BasicProperties,
    ) {
        let channel = self.channel().await;
        for chunk in Vec::from_iter(messages.iter().enumerate()).chunks(2_000) {
            let sent = chunk.iter().map(|(index, message)| {
                let properties = properties(*index).with_delivery_mode(2);
                channel.basic_publish(
                    "".into(),
                    queue.into(),
                    Default::default(),
                    message.as_ref(),
                    properties,
                )
            });
            for confirm in join_all(sent).await {
                assert!(confirm.unwrap().await.unwrap().is_ack());
            }
        }
    }

    /// Removes the messages that are ready in a queue, and returns them.
    pub async fn take_all(&self, queue: &str) -> Vec<Delivery> {
        let (channel, mut all) = (self.channel().await, Vec::new());
        while let Ok(Some(message)) =
            channel.basic_get(queue.into(), BasicGetOptions { no_ack: true }).await
        {
            all.push(message.delivery);
        }
        all
    }
}
