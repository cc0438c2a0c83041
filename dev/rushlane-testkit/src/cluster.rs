//! MongoDB deployments.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use mongodb::Client;
use mongodb::bson::{Bson, Document, doc};
use tempfile::TempDir;

use crate::identity::Identity;
use crate::process::{Process, free_port};
use crate::wait::eventually;

/// One `mongod` or `mongos`.
pub struct Node {
    /// The running server.
    pub process: Process,
    /// Its address, as `127.0.0.1:port`.
    pub host: String,
    command: Command,
    _data: TempDir,
}

impl Node {
    /// Starts a `mongod` that is not yet part of a replica set or cluster.
    pub fn mongod(arguments: &[&str]) -> Self {
        let data = TempDir::with_prefix("rushlane-mongod").unwrap();
        let mut command = Command::new("mongod");
        command.arg("--dbpath").arg(data.path()).args(["--wiredTigerCacheSizeGB", "4"]);
        Self::start(command, arguments, data)
    }

    fn start(mut command: Command, arguments: &[&str], data: TempDir) -> Self {
        let port = free_port().to_string();
        command.args(["--bind_ip", "127.0.0.1", "--port", &port, "--nounixsocket", "--quiet"]);
        command.args(["--setParameter", "enableTestCommands=1"]).args(arguments);
        let process = Process::spawn(&mut command);
        Self { process, host: format!("127.0.0.1:{port}"), command, _data: data }
    }

    /// Kills it if it is running, and starts it again on the same data.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = Process::spawn(&mut self.command);
    }

    /// Runs an admin command on this server, over a direct connection.
    pub async fn admin(&self, command: Document) -> mongodb::error::Result<Document> {
        let uri =
            format!("mongodb://{}/?directConnection=true&serverSelectionTimeoutMS=300", self.host);
        Client::with_uri_str(uri).await?.database("admin").run_command(command).await
    }

    /// Sets a failpoint's mode, such as `"off"` or `{"times": 2}`, and returns how often it has fired.
    pub async fn failpoint(&self, name: &str, mode: impl Into<Bson>, data: Document) -> i64 {
        let command = doc! { "configureFailPoint": name, "mode": mode.into(), "data": data };
        let reply = self.admin(command).await.unwrap();
        reply.get_i64("count").or(reply.get_i32("count").map(i64::from)).unwrap()
    }

    /// Waits until it answers.
    pub async fn ready(&mut self) {
        eventually("a server to answer", async || {
            self.process.assert_running();
            self.admin(doc! { "ping": 1 }).await.ok()
        })
        .await;
    }

    async fn has_role(&self, role: &str) -> bool {
        self.admin(doc! { "hello": 1 })
            .await
            .is_ok_and(|hello| hello.get_bool(role).unwrap_or(false))
    }
}

/// A replica set or a sharded cluster.
pub struct Cluster {
    /// The members of a replica set. For a sharded cluster: the router, the config server, then the
    /// shards.
    pub nodes: Vec<Node>,
    credentials: String,
    hosts: String,
    options: String,
    _files: Option<TempDir>,
}

impl Cluster {
    /// A replica set that elects a new primary 2 s after losing one.
    pub async fn replica_set(members: usize) -> Self {
        Self::replica_set_with(members, &[]).await
    }

    /// The same, with further arguments for each `mongod`.
    pub async fn replica_set_with(members: usize, arguments: &[&str]) -> Self {
        let arguments = [&["--replSet", "rs0"], arguments].concat();
        let mut nodes: Vec<_> = (0..members).map(|_| Node::mongod(&arguments)).collect();
        initiate("rs0", &mut nodes, Document::new()).await;
        let hosts: Vec<_> = nodes.iter().map(|node| node.host.as_str()).collect();
        Self::new(hosts.join(","), "replicaSet=rs0", nodes)
    }

    /// A router, a config server, and the shards `shard0` and `shard1`.
    pub async fn sharded() -> Self {
        Self::sharded_with(&[]).await
    }

    /// The same, with further arguments for each server.
    pub async fn sharded_with(arguments: &[&str]) -> Self {
        let member = |role, set| Node::mongod(&[&[role, "--replSet", set], arguments].concat());
        let mut config = [member("--configsvr", "config")];
        let mut shards = ["shard0", "shard1"].map(|name| (name, [member("--shardsvr", name)]));
        initiate("config", &mut config, doc! { "configsvr": true }).await;
        let config_address = format!("config/{}", config[0].host);
        let no_data = TempDir::new().unwrap();
        let arguments = [&["--configdb", &config_address], arguments].concat();
        let mut router = Node::start(Command::new("mongos"), &arguments, no_data);
        router.ready().await;
        for (name, shard) in &mut shards {
            initiate(name, shard, Document::new()).await;
            router.admin(doc! { "addShard": format!("{name}/{}", shard[0].host) }).await.unwrap();
        }
        let hosts = router.host.clone();
        let nodes =
            [router].into_iter().chain(config).chain(shards.into_iter().flat_map(|it| it.1));
        Self::new(hosts, "", nodes.collect())
    }

    /// A one-member replica set with TLS and authentication. The user `app`, with the password
    /// `s3cret@!`, may read and write the database `shop` and nothing else.
    pub async fn secured() -> Self {
        let files = TempDir::new().unwrap();
        let write = |name: &str, text: &str| {
            let path = files.path().join(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
            path.display().to_string()
        };
        let Identity { certificate, key } = Identity::self_signed();
        let ca_file = write("ca.pem", &certificate);
        let pem = write("server.pem", &(certificate + &key));
        let key_file = write("key", "sharedbythemembers");
        let arguments = [
            ["--replSet", "rs0"],
            ["--keyFile", &key_file],
            ["--tlsMode", "allowTLS"],
            ["--tlsCertificateKeyFile", &pem],
            ["--tlsCAFile", &ca_file],
            ["--tlsAllowConnectionsWithoutCertificates", "--auth"],
        ];
        let mut nodes = vec![Node::mongod(arguments.as_flattened())];
        initiate("rs0", &mut nodes, Document::new()).await;
        let roles = [doc! { "role": "readWrite", "db": "shop" }];
        let user = doc! { "createUser": "app", "pwd": "s3cret@!", "roles": roles.to_vec() };
        nodes[0]
            .admin(doc! { "createUser": "root", "pwd": "root", "roles": ["root"] })
            .await
            .unwrap();
        let root = Client::with_uri_str(format!("mongodb://root:root@{}", nodes[0].host)).await;
        root.unwrap().database("admin").run_command(user).await.unwrap();
        let options = format!("authSource=admin&tls=true&tlsCAFile={ca_file}");
        let plain = Self::new(nodes[0].host.clone(), &options, nodes);
        Self { credentials: "app:s3cret%40!@".to_owned(), _files: Some(files), ..plain }
    }

    fn new(hosts: String, options: &str, nodes: Vec<Node>) -> Self {
        Self { nodes, credentials: String::new(), hosts, options: options.to_owned(), _files: None }
    }

    /// The URI of one of its databases. More options can follow after `&`.
    pub fn uri(&self, database: &str) -> String {
        let Self { credentials, hosts, options, .. } = self;
        let uri = format!("mongodb://{credentials}{hosts}/{database}?appName=test&{options}");
        uri.trim_end_matches('&').to_owned()
    }

    /// One of its databases, through a new client.
    pub async fn database(&self, name: &str) -> mongodb::Database {
        Client::with_uri_str(self.uri(name)).await.unwrap().database(name)
    }

    /// Shards an empty collection by `field`: values below 100 go to `shard0`, the rest to `shard1`.
    pub async fn split_at_100(&self, namespace: &str, field: &str) {
        for command in [
            doc! { "shardCollection": namespace, "key": { field: 1 } },
            doc! { "split": namespace, "middle": { field: 100 } },
            doc! { "moveChunk": namespace, "find": { field: 0 }, "to": "shard0" },
            doc! { "moveChunk": namespace, "find": { field: 100 }, "to": "shard1" },
        ] {
            self.nodes[0].admin(command).await.unwrap();
        }
    }

    /// Makes the deployment refuse, or accept again, every write by a user without special rights.
    pub async fn block_writes(&self, is_blocked: bool) {
        let command = doc! { "setUserWriteBlockMode": 1, "global": is_blocked };
        self.nodes[0].admin(command).await.unwrap();
    }

    /// The index of a replica set's primary in [`Cluster::nodes`].
    pub async fn primary(&self) -> usize {
        wait_for_primary(&self.nodes).await
    }
}

async fn initiate(name: &str, nodes: &mut [Node], mut config: Document) {
    let mut members = Vec::new();
    for (id, node) in nodes.iter_mut().enumerate() {
        node.ready().await;
        members.push(doc! { "_id": id as i32, "host": &node.host });
    }
    let settings = doc! { "electionTimeoutMillis": 2_000, "heartbeatIntervalMillis": 500 };
    config.extend(doc! { "_id": name, "members": members, "settings": settings });
    nodes[0].admin(doc! { "replSetInitiate": config }).await.unwrap();
    wait_for_primary(nodes).await;
}

/// Waits until one node is primary and all others are secondaries, and returns the primary's index.
async fn wait_for_primary(nodes: &[Node]) -> usize {
    eventually("a replica set to settle", async || {
        let mut primary = None;
        for (index, node) in nodes.iter().enumerate() {
            if node.has_role("isWritablePrimary").await {
                primary = Some(index);
            } else if !node.has_role("secondary").await {
                return None;
            }
        }
        primary
    })
    .await
}
