//! Measures the figures in docs/benchmarks.md. `scripts/bench` builds and runs it.
//!
//! Usage: `rushlane-bench RUSHLANE_BINARY [MEASURE...]`. Each benchmark gets new servers.
#![allow(clippy::unwrap_used, reason = "a failed set-up should end the run")]

mod brokers;
mod deployment;
mod engine;
mod extremes;
mod growth;
mod ingest;
mod instances;
mod load;
mod meter;
mod night;
mod orders;
mod peers;
mod queues;
mod rig;
mod run;
mod sale;
mod sdks;
mod settings;
mod stats;
mod store;
mod table;
mod targets;
mod versus;

use crate::night::later::Work::{Confirms, ReturningBuyers, SingleConfirms, Transfers};
use crate::night::{
    campaigns, later, lifecycle, memory, missing, overload, reads, restart, sales, wallets,
};
use crate::peers::Work::{ManySales, OneSale, PayLater};
use crate::rig::Rig;

const BENCHMARKS: &str = "burst sustained alone http memory instances holder quiet frozen transfers \
                        pairs lapse catalogue codes take import bulk scale relay targets brokers dead consume \
                        sales sales-batch later reads overload overload-batch missing restart \
                        memory-books memory-claims limits draw waiting splits statement compact compact-live verify sdks peers offered members sqlite watched footprint huge";
/// These are parts of another benchmark, or need a second binary.
const ONLY_BY_NAME: &str = "confirms confirms-single returning wallets peers-one peers-many \
                          peers-later versus versus-http versus-alone";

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
    let names = format!("{BENCHMARKS} {ONLY_BY_NAME}");
    if let Some(unknown) = benchmarks.iter().find(|it| !names.split(' ').any(|name| name == *it)) {
        eprintln!("{unknown} is not one of: {names}");
        std::process::exit(2);
    }
    for benchmark in benchmarks {
        println!("{benchmark}: {}", measure(&benchmark, &binary).await);
    }
}

async fn measure(benchmark: &str, binary: &str) -> String {
    match benchmark {
        "targets" => targets::measure(binary).await,
        "brokers" => brokers::measure(binary).await,
        "sdks" => sdks::measure(binary).await,
        "sales" => sales::measure(binary).await,
        "sales-batch" => sales::in_batches(binary).await,
        "later" => later::measure(binary, &[Confirms, ReturningBuyers, Transfers]).await,
        "confirms" => later::measure(binary, &[Confirms]).await,
        "confirms-single" => later::measure(binary, &[SingleConfirms]).await,
        "returning" => later::measure(binary, &[ReturningBuyers]).await,
        "wallets" => later::measure(binary, &[Transfers]).await,
        "reads" => reads::measure(binary).await,
        "overload" => overload::measure(binary, 1).await,
        "overload-batch" => overload::measure(binary, 20).await,
        "missing" => missing::measure(binary).await,
        "restart" => restart::measure(binary).await,
        "memory-books" => memory::many_books(binary).await,
        "memory-claims" => memory::many_claims(binary).await,
        "limits" => campaigns::limits(binary).await,
        "draw" => campaigns::draw(binary).await,
        "waiting" => campaigns::waiting_list(binary).await,
        "splits" => wallets::splits(binary).await,
        "compact" => lifecycle::compact_and_delete(binary).await,
        "compact-live" => lifecycle::sale_beside_compaction(binary).await,
        "verify" => lifecycle::verify(binary).await,
        "statement" => wallets::statement(binary).await,
        "peers" => peers::compare_all(binary).await,
        "peers-one" => peers::compare(binary, OneSale).await.to_string(),
        "peers-many" => peers::compare(binary, ManySales).await.to_string(),
        "peers-later" => peers::compare(binary, PayLater).await.to_string(),
        "versus" => versus::burst(binary).await,
        "versus-http" => versus::http(binary).await,
        "versus-alone" => versus::single_buyer(binary).await,
        _ => measure_on(benchmark, &Rig::start(binary, 1).await).await,
    }
}

/// Runs a benchmark that uses one replica set throughout.
async fn measure_on(benchmark: &str, rig: &Rig) -> String {
    match benchmark {
        "burst" => engine::burst(rig),
        "sustained" => engine::sustained(rig),
        "alone" => engine::single_buyer(rig),
        "http" => engine::http(rig).await,
        "memory" => engine::memory(rig).await,
        "instances" => instances::instances(rig).await,
        "holder" => instances::killed_ticket_holder(rig).await,
        "quiet" => instances::quiet_books(rig).await,
        "frozen" => instances::frozen_store(rig).await,
        "transfers" => orders::transfers(rig),
        "pairs" => orders::holds_and_confirms(rig),
        "lapse" => orders::mass_expiry(rig).await,
        "catalogue" => orders::catalogue(rig),
        "codes" => orders::codes(rig),
        "take" => ingest::take(rig),
        "import" => ingest::import(rig),
        "bulk" => ingest::bulk(rig),
        "scale" => ingest::scale(rig),
        "relay" => queues::relay(rig).await,
        "dead" => queues::dead_receiver(rig).await,
        "consume" => queues::consume(rig).await,
        "offered" => extremes::fixed_request_rate(rig).await,
        "members" => extremes::three_members(rig).await,
        "sqlite" => extremes::sqlite(rig),
        "watched" => extremes::watched(rig).await,
        "footprint" => growth::footprint(rig).await,
        "huge" => growth::large_book(rig).await,
        _ => unreachable!("{benchmark} is listed, but has no measurement"),
    }
}
