//! A Redis server. `redis-server` comes from `PATH`.

use std::process::Command;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, Pipeline};
use tempfile::TempDir;

use crate::process::{Process, free_port};
use crate::wait::eventually;

/// One `redis-server`, with the password `s3cret`.
pub struct Redis {
    /// The running server.
    pub process: Process,
    /// Its address with the password, ending in a slash.
    pub url: String,
    /// Its port.
    pub port: u16,
    command: Command,
    _data: TempDir,
}

/// A stream entry's id, and a list that alternates between field names and values.
pub type StreamEntry = (String, Vec<Vec<u8>>);

impl Redis {
    /// A server that syncs every write to disk before it answers.
    pub async fn durable() -> Self {
        Self::start(&["--appendonly", "yes", "--appendfsync", "always"]).await
    }

    /// A server without snapshots, and with these further arguments.
    pub async fn start(arguments: &[&str]) -> Self {
        Self::start_program("redis-server", "", arguments).await
    }

    /// A Sentinel that watches `master` under the name `main`, and replaces it after four seconds of silence.
    /// It pings once a second, so a limit close to that makes it replace healthy masters too.
    pub async fn sentinel(master: &Self) -> Self {
        let settings = format!(
            "sentinel monitor main 127.0.0.1 {} 1
             sentinel auth-pass main s3cret
             sentinel down-after-milliseconds main 4000
             sentinel failover-timeout main 10000",
            master.port
        );
        Self::start_program("redis-server", &settings, &["--sentinel"]).await
    }

    /// Like [`Redis::start`], with another build of the server and with a config file.
    pub async fn start_program(program: &str, settings: &str, arguments: &[&str]) -> Self {
        let (data, port) = (TempDir::with_prefix("rushlane-redis").unwrap(), free_port());
        let (file, folder) = (data.path().join("redis.conf"), data.path().display());
        let common =
            format!("bind 127.0.0.1\nport {port}\nrequirepass s3cret\nsave \"\"\ndir {folder}");
        std::fs::write(&file, format!("{common}\n{settings}\n")).unwrap();
        let mut command = Command::new(program);
        let process = Process::spawn(command.arg(file).args(arguments));
        let redis = Self {
            process,
            url: format!("redis://:s3cret@127.0.0.1:{port}/"),
            port,
            command,
            _data: data,
        };
        redis.connect().await;
        redis
    }

    /// Kills it if it is running, and starts it again on the same data.
    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = Process::spawn(&mut self.command);
        self.connect().await;
    }

    /// The address of one of its streams, as Rushlane takes it.
    pub fn stream(&self, name: &str) -> String {
        format!("{}?stream={name}", self.url)
    }

    /// A new connection, once the server answers.
    pub async fn connect(&self) -> MultiplexedConnection {
        let (client, config) = (Client::open(&*self.url).unwrap(), AsyncConnectionConfig::new());
        let config = config.set_response_timeout(None);
        eventually("Redis to answer", async || {
            let mut connection =
                client.get_multiplexed_async_connection_with_config(&config).await.ok()?;
            redis::cmd("PING").exec_async(&mut connection).await.ok().map(|()| connection)
        })
        .await
    }

    /// Runs a command whose arguments are separated by spaces. It tries again if the connection breaks, because a
    /// Sentinel closes all connections of a server whose role it changes.
    pub async fn run<T: FromRedisValue>(&self, words: &str) -> T {
        let words: Vec<_> = words.split(' ').collect();
        eventually("a reply from Redis", async || {
            match redis::Cmd::new().arg(&words).query_async(&mut self.connect().await).await {
                Err(error) if error.is_io_error() => None,
                reply => Some(reply.unwrap()),
            }
        })
        .await
    }

    /// Appends an entry with the field `data` for each message.
    pub async fn publish(&self, stream: &str, messages: &[impl AsRef<[u8]>]) {
        let mut connection = self.connect().await;
        for chunk in messages.chunks(5_000) {
            let mut commands = Pipeline::new();
            for message in chunk {
                commands
                    .cmd("XADD")
                    .arg(stream)
                    .arg("*")
                    .arg("data")
                    .arg(message.as_ref())
                    .ignore();
            }
            commands.exec_async(&mut connection).await.unwrap();
        }
    }

    /// Every entry of a stream.
    pub async fn entries(&self, stream: &str) -> Vec<StreamEntry> {
        let entries: Vec<redis::Value> = self.run(&format!("XRANGE {stream} - +")).await;
        entries.into_iter().map(|entry| StreamEntry::from_redis_value(entry).unwrap()).collect()
    }
}
