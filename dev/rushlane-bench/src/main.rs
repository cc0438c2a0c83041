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
mod rig;
mod sale;
mod stats;
mod versus;
mod wrk;

use rushlane_testkit::Cluster;

use crate::rig::Rig;

const MEASURES: &str = "burst sustained alone http memory instances holder quiet frozen transfers \
                        pairs lapse catalogue codes take import bulk scale relay dead consume \
                        peers offered members sqlite watched footprint huge";

/// The peers' clients get the allocator that Rushlane's has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
