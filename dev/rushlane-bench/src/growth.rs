//! Benchmarks of a book's storage, memory and speed as it grows.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mongodb::bson::{Bson, doc};
use rushlane_testkit::{Api, Process};
use tokio::task::JoinSet;

use crate::rig::{Rig, stop};
use crate::sale::{LARGE_STOCK, create_sale};

const BATCH: u64 = 250;
/// Each rate is measured over this many claims.
const WINDOW: u64 = 500_000;

pub async fn footprint(rig: &Rig) -> String {
    let (server, next) = (rig.serve().await, Arc::new(AtomicU64::new(0)));
    create_sale(&server, "huge", LARGE_STOCK).await;
    // These claims are too few, and arrive too quickly, for a checkpoint to begin.
    sell_until(&server, &next, 100_000).await;
    let metrics = server.get("/metrics").await.text;
    let share = metrics.lines().find_map(|it| it.strip_prefix("rushlane_checkpoint_lag_ratio "));
    let wins_at_lag_bound = 100_000.0 / share.unwrap().parse::<f64>().unwrap();
    sell_until(&server, &next, 1_000_000).await;
    stop(server).await;

    let database = rig.cluster.database("rushlane").await;
    let mut bytes = Vec::new();
    for name in ["rushlane_journal", "rushlane_claims", "rushlane_buyers"] {
        let stats = database.run_command(doc! { "collStats": name }).await.unwrap();
        let size = stats.get("size").map(Bson::to_string).unwrap().parse::<f64>().unwrap();
        bytes.push(format!("{:.0} in {name}", size / 1e6));
    }
    let (mut audit, mut peak) = (Process::spawn(&mut rig.command("verify")), 0.0);
    while let Some(so_far) = audit.peak_memory_mb() {
        peak = so_far;
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert!(audit.exit_status().await.success());
    format!(
        "the lag's bound holds {wins_at_lag_bound:.0} wins; bytes a win: {}; verify of 1,000,000 takes {peak:.0} MB",
        bytes.join(", ")
    )
}

/// Compares the rate at 1,000,000 and at 10,000,000 claims. It keeps 1,000 claims in flight through
/// `/batch` for the whole run.
pub async fn large_book(rig: &Rig) -> String {
    let server = rig.serve().await;
    create_sale(&server, "huge", LARGE_STOCK).await;
    let (next, mut rates) = (Arc::new(AtomicU64::new(0)), Vec::new());
    for mark in [1_000_000, 10_000_000] {
        sell_until(&server, &next, mark).await;
        let start = Instant::now();
        sell_until(&server, &next, mark + WINDOW).await;
        rates.push(WINDOW as f64 / start.elapsed().as_secs_f64());
    }
    let sold = server.get("/v1/sales/huge/items/moutai").await.body["sold"].take();
    assert_eq!(sold, next.load(Relaxed));
    let (early, late, peak) = (rates[0], rates[1], server.process.peak_memory_mb().unwrap());
    format!(
        "{late:.0} wins/s at 10,000,000 claims, {:.2} of the {early:.0} at 1,000,000; at most {peak:.0} MB",
        late / early
    )
}

async fn sell_until(api: &Api, next: &Arc<AtomicU64>, end: u64) {
    let sell = async |api: Api, next: Arc<AtomicU64>, end: u64| {
        while let Ok(first) =
            next.try_update(Relaxed, Relaxed, |it| (it < end).then_some(it + BATCH))
        {
            let claim = |it| {
                format!(r#"{{"id":"order-{it}","user":"user-{it}","items":[{{"sku":"moutai"}}]}}"#)
            };
            let body = format!(
                r#"{{"claims":[{}]}}"#,
                (first..first + BATCH).map(claim).collect::<Vec<_>>().join(",")
            );
            while api
                .send("POST", "/v1/sales/huge/batch", &*body)
                .await
                .text
                .contains(r#""status":5"#)
            {}
        }
    };
    JoinSet::from_iter((0..1_000 / BATCH).map(|_| sell(api.clone(), Arc::clone(next), end)))
        .join_all()
        .await;
}
