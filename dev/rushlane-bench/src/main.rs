//! Measures the figures in docs/benchmarks.md. `scripts/bench` builds and runs it.
//!
//! Usage: `rushlane-bench RUSHLANE_BINARY [MEASURE...]`. Each measure gets a fresh one-member replica set.
#![allow(clippy::unwrap_used, reason = "a failed set-up should end the run")]

mod engine;
mod extremes;
mod growth;
mod ingest;
mod orders;
mod overload;
mod peers;
mod queues;
mod versus;
mod wrk;

use std::process::{Command, Stdio};

use rushlane_testkit::{Cluster, Server, Signal};
use serde_json::{Value, json};

const MEASURES: &str = "burst sustained alone http memory instances holder quiet frozen transfers \
                        pairs lapse catalogue codes take import bulk scale relay dead consume \
                        peers offered members sqlite watched footprint huge";
const PLENTY: u64 = 1_000_000_000;

/// The peers' clients get the allocator that Rushlane's has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The binary under test, and its store.
struct Rig {
    binary: String,
    cluster: Cluster,
}

impl Rig {
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments.split(' ')).env("RUSHLANE_STORE", self.cluster.uri("rushlane"));
        command
    }

    /// Runs `rushlane bench`, and returns its rows. It panics unless the audit is clean.
    fn bench(&self, arguments: &str) -> Vec<Value> {
        let mut command = self.command(&format!("bench --json {arguments}"));
        let output = command.stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        let mut report: Value = serde_json::from_slice(&output.stdout).unwrap();
        std::mem::take(report["results"].as_array_mut().unwrap())
    }

    async fn serve(&self) -> Server {
        Server::start(&mut self.command("serve")).await
    }

    fn verify(&self) {
        assert!(self.command("verify").stdout(Stdio::null()).status().unwrap().success());
    }
}

async fn create_sale(server: &Server, name: &str, total: u64) {
    let sale = json!({ "items": [{ "sku": "moutai", "total": total, "per_user": 1 }] });
    server.put(&format!("/v1/sales/{name}"), sale).await.expect("201");
}

/// Stops a server gracefully, so that its checkpoint does not run into the next round.
async fn stop(mut server: Server) {
    server.process.signal(Signal::SIGTERM);
    server.process.exit_status().await;
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn claim_of(user: &str) -> Value {
    json!({ "user": user, "items": [{ "sku": "moutai" }] })
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[tokio::main]
async fn main() {
    let mut arguments = std::env::args().skip(1);
    let binary = arguments.next().expect("usage: rushlane-bench RUSHLANE_BINARY [MEASURE...]");
    let mut measures: Vec<_> = arguments.collect();
    if measures.is_empty() {
        measures = MEASURES.split(' ').map(str::to_owned).collect();
    }
    for measure in measures {
        // It starts servers of its own, and needs a second binary, so it runs only when named.
        if measure == "versus" {
            println!("{measure}: {}", versus::burst(&binary).await);
            continue;
        }
        let rig = Rig { binary: binary.clone(), cluster: Cluster::replica_set(1).await };
        let result = match measure.as_str() {
            "burst" => engine::burst(&rig),
            "sustained" => engine::sustained(&rig),
            "alone" => engine::alone(&rig),
            "http" => engine::http(&rig).await,
            "memory" => engine::memory(&rig).await,
            "instances" => overload::instances(&rig).await,
            "holder" => overload::killed_holder(&rig).await,
            "quiet" => overload::quiet_books(&rig).await,
            "frozen" => overload::frozen_store(&rig).await,
            "transfers" => orders::transfers(&rig),
            "pairs" => orders::pairs(&rig),
            "lapse" => orders::lapse(&rig).await,
            "catalogue" => orders::catalogue(&rig),
            "codes" => orders::codes(&rig),
            "take" => ingest::take(&rig),
            "import" => ingest::import(&rig),
            "bulk" => ingest::bulk(&rig),
            "scale" => ingest::scale(&rig),
            "relay" => queues::relay(&rig).await,
            "dead" => queues::dead_receiver(&rig).await,
            "consume" => queues::consume(&rig).await,
            "peers" => peers::compare(&rig).await,
            "offered" => extremes::offered(&rig).await,
            "members" => extremes::three_members(&rig).await,
            "sqlite" => extremes::sqlite(&rig),
            "watched" => extremes::watched(&rig).await,
            "footprint" => growth::footprint(&rig).await,
            "huge" => growth::huge(&rig).await,
            _ => panic!("{measure} is not one of {MEASURES} versus"),
        };
        println!("{measure}: {result}");
    }
}
