//! Measures the figures in docs/benchmarks.md. `scripts/bench` builds and runs it.
//!
//! Usage: `rushlane-bench RUSHLANE_BINARY [MEASURE...]`. Each benchmark gets a fresh one-member
//! replica set.
#![allow(clippy::unwrap_used, reason = "a failed set-up should end the run")]

mod engine;
mod extremes;
mod growth;
mod ingest;
mod orders;
mod overload;
mod peers;
mod queues;
mod rig;
mod sale;
mod stats;
mod versus;
mod wrk;

use rushlane_testkit::Cluster;

use crate::rig::Rig;

const BENCHMARKS: &str = "burst sustained alone http memory instances holder quiet frozen transfers \
                        pairs lapse catalogue codes take import bulk scale relay dead consume \
                        peers offered members sqlite watched footprint huge";

/// The Redis clients run in this process, so it uses the same allocator as Rushlane's binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() {
    let mut arguments = std::env::args().skip(1);
    let binary = arguments.next().expect("usage: rushlane-bench RUSHLANE_BINARY [MEASURE...]");
    let mut benchmarks: Vec<_> = arguments.collect();
    if benchmarks.is_empty() {
        benchmarks = BENCHMARKS.split(' ').map(str::to_owned).collect();
    }
    for benchmark in benchmarks {
        // The comparisons start their own servers and need a second binary, so they run only when
        // they are named.
        let comparison = match benchmark.as_str() {
            "versus" => Some(versus::burst(&binary).await),
            "versus-http" => Some(versus::http(&binary).await),
            _ => None,
        };
        if let Some(result) = comparison {
            println!("{benchmark}: {result}");
            continue;
        }
        let rig = Rig { binary: binary.clone(), cluster: Cluster::replica_set(1).await };
        let result = match benchmark.as_str() {
            "burst" => engine::burst(&rig),
            "sustained" => engine::sustained(&rig),
            "alone" => engine::single_buyer(&rig),
            "http" => engine::http(&rig).await,
            "memory" => engine::memory(&rig).await,
            "instances" => overload::instances(&rig).await,
            "holder" => overload::killed_ticket_holder(&rig).await,
            "quiet" => overload::quiet_books(&rig).await,
            "frozen" => overload::frozen_store(&rig).await,
            "transfers" => orders::transfers(&rig),
            "pairs" => orders::holds_and_confirms(&rig),
            "lapse" => orders::mass_expiry(&rig).await,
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
            "offered" => extremes::fixed_request_rate(&rig).await,
            "members" => extremes::three_members(&rig).await,
            "sqlite" => extremes::sqlite(&rig),
            "watched" => extremes::watched(&rig).await,
            "footprint" => growth::footprint(&rig).await,
            "huge" => growth::large_book(&rig).await,
            _ => panic!("{benchmark} is not one of {BENCHMARKS} versus versus-http"),
        };
        println!("{benchmark}: {result}");
    }
}
