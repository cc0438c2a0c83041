//! Runs the binary under test.

use std::process::{Command, Stdio};

use rushlane_testkit::{Cluster, Server, Signal};
use serde_json::Value;

/// The binary under test, and its store.
pub struct Rig {
    pub binary: String,
    pub cluster: Cluster,
}

impl Rig {
    /// Starts a new replica set.
    pub async fn start(binary: &str, members: usize) -> Self {
        Self { binary: binary.to_owned(), cluster: Cluster::replica_set(members).await }
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments.split(' ')).env("RUSHLANE_STORE", self.cluster.uri("rushlane"));
        command
    }

    /// Runs `rushlane bench`, and returns its rows. It panics unless the audit is clean.
    pub fn bench(&self, arguments: &str) -> Vec<Value> {
        let mut command = self.command(&format!("bench --json {arguments}"));
        let output = command.stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        let mut report: Value = serde_json::from_slice(&output.stdout).unwrap();
        std::mem::take(report["results"].as_array_mut().unwrap())
    }

    pub async fn serve(&self) -> Server {
        Server::start(&mut self.command("serve")).await
    }

    pub fn verify(&self) {
        assert!(self.command("verify").stdout(Stdio::null()).status().unwrap().success());
    }
}

/// Stops a server gracefully, so that its checkpoint does not slow down the next round.
pub async fn stop(mut server: Server) {
    server.process.signal(Signal::SIGTERM);
    server.process.exit_status().await;
}
