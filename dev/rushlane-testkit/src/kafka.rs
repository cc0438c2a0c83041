//! Apache Kafka. `kafka-java`, which `scripts/find-brokers` installs, comes from `PATH`.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::authority::Authority;
use crate::process::{Process, free_port};

/// One broker in KRaft mode. It creates each topic on first use.
pub struct Kafka {
    /// The running broker.
    pub process: Process,
    /// Its address without TLS or a login.
    pub host: String,
    /// Its address with TLS and SCRAM-SHA-512. The user `app` has the password `s3cret+`.
    pub secure_host: String,
    /// Signed the broker's certificate.
    pub authority: Authority,
    command: Command,
    _data: TempDir,
}

impl Kafka {
    /// The number of partitions of each topic.
    pub const PARTITIONS: i32 = 6;

    /// A broker that starts quickly, because Java does not optimise it fully.
    pub async fn start() -> Self {
        Self::start_with(&["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]).await
    }

    /// A broker with these options for Java.
    pub async fn start_with(java_options: &[&str]) -> Self {
        let (data, authority) =
            (TempDir::with_prefix("rushlane-kafka").unwrap(), Authority::generate());
        let [host, secure_host, controller] =
            [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
        let settings = format!(
            "process.roles=broker,controller
             node.id=1
             controller.quorum.voters=1@{controller}
             controller.listener.names=CONTROLLER
             listeners=PLAINTEXT://{host},SASL_SSL://{secure_host},CONTROLLER://{controller}
             listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
             sasl.enabled.mechanisms=SCRAM-SHA-512
             listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
               org.apache.kafka.common.security.scram.ScramLoginModule required;
             ssl.keystore.type=PEM
             ssl.keystore.location={}
             log.dirs={}/log
             num.partitions={}
             offsets.topic.replication.factor=1
             offsets.topic.num.partitions=1
             group.initial.rebalance.delay.ms=0
             broker.heartbeat.interval.ms=500
             broker.session.timeout.ms=3000",
            authority.server.combined_file,
            data.path().display(),
            Self::PARTITIONS
        );
        let file = data.path().join("server.properties");
        fs::write(&file, settings).unwrap();
        let java = |class| {
            let mut command = Command::new("kafka-java");
            command.args(["-Xmx1g", "-XX:-UsePerfData"]).args(java_options).arg(class);
            command
        };
        let cluster_id =
            String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(21)) + "A";
        let mut format = java("kafka.tools.StorageTool");
        format.args([
            "format",
            "--add-scram",
            "SCRAM-SHA-512=[name=app,password=s3cret+]",
            "-t",
            &cluster_id,
            "-c",
        ]);
        let mut formatting = Process::spawn(format.arg(&file));
        assert!(formatting.exit_status().await.success(), "{}", formatting.output());
        let mut command = java("kafka.Kafka");
        let process = Process::spawn(command.arg(&file));
        let mut kafka = Self { process, host, secure_host, authority, command, _data: data };
        kafka.process.wait_for_output("Kafka Server started").await;
        kafka
    }

    /// Kills it if it is running, and starts it again on the same data.
    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = Process::spawn(&mut self.command);
        self.process.wait_for_output("Kafka Server started").await;
    }

    /// The address of one of its topics, as Rushlane takes it.
    pub fn topic(&self, name: &str) -> String {
        format!("kafka://{}/{name}", self.host)
    }
}
