//! Benchmarks of one instance on a healthy store.

use std::time::Instant;

use rushlane_testkit::Server;

use crate::load::wrk::Wrk;
use crate::rig::{Rig, stop};
use crate::sale::{LARGE_STOCK, claim_of, create_sale};
use crate::stats::{median, number};

const HTTP_ROUNDS: usize = 9;

pub fn burst(rig: &Rig) -> String {
    let rows = rig.bench("--claims 200000 --duration 60s");
    let recipe = rows.iter().find(|row| row["method"] == "recipe").unwrap();
    let line = |row: &serde_json::Value| {
        let rate = number(&row["wins_per_second"]);
        format!(
            "\n  {} (pool {}): {rate:.0} wins/s, {:.1} times the recipe, p99 {:.0} ms, \
             oversold {}, leaked {}, given up {}",
            row["method"],
            row["pool"],
            rate / number(&recipe["wins_per_second"]),
            number(&row["win_latency"]["p99_ms"]),
            row["oversold"],
            row["leaked"],
            row["given_up"],
        )
    };
    rows.iter().map(line).collect()
}

pub fn sustained(rig: &Rig) -> String {
    let rows = rig.bench(&format!("--stock {LARGE_STOCK} --duration 60s --compare recipe"));
    let own = number(&rows[0]["sustained_wins_per_second"]);
    let recipe = number(&rows[1]["wins_per_second"]);
    format!(
        "{own:.0} wins/s until checkpointed, {:.1} times the recipe's {recipe:.0}; p99 {:.0} ms",
        own / recipe,
        number(&rows[0]["win_latency"]["p99_ms"])
    )
}

pub fn single_buyer(rig: &Rig) -> String {
    let rows = rig.bench("--buyers 1 --compare recipe");
    let [own, recipe] = [0, 1].map(|row| {
        let [p50, p99] = ["p50_ms", "p99_ms"].map(|it| number(&rows[row]["win_latency"][it]));
        format!("p50 {p50:.2} ms, p99 {p99:.2} ms")
    });
    format!("{own}; the recipe {recipe}")
}

/// Refusals are measured first, because each waits for a disk flush, and wins leave the disk busy.
pub async fn http(rig: &Rig) -> String {
    let refusals = compare_with_healthz(rig, 0, 409).await;
    let wins = compare_with_healthz(rig, LARGE_STOCK, 201).await;
    rig.verify();
    format!("\n  wins: {wins}\n  sold out: {refusals}")
}

/// Alternates `/healthz` with claims for `total` units, and counts the answers with `status`.
async fn compare_with_healthz(rig: &Rig, total: u64, status: u64) -> String {
    let (mut rates, mut shares) = (Vec::new(), Vec::new());
    for round in 0..HTTP_ROUNDS {
        let (server, sale) = (rig.serve().await, format!("of{total}-{round}"));
        create_sale(&server, &sale, total).await;
        let health = Wrk::health(&server, 1_000, 5).finish().per_second(200);
        let rate = Wrk::claims(&server, &sale, 1_000, 5).finish().per_second(status);
        rates.push(rate);
        shares.push(rate / health);
        stop(server).await;
    }
    let rounds = format!("{shares:.2?}");
    format!("{:.0}/s, {:.2} of /healthz; by round {rounds}", median(rates), median(shares))
}

/// Measures peak memory, and the recovery after a kill while the checkpoint is at its maximum lag.
pub async fn memory(rig: &Rig) -> String {
    let mut server = rig.serve().await;
    create_sale(&server, "big", LARGE_STOCK).await;
    let mut load = Wrk::claims(&server, "big", 1_000, 3_600);
    while sold(&server).await < 2_000_000.0 {
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
    }
    let (claims, peak) = (sold(&server).await, server.process.peak_memory_mb().unwrap());
    server.process.kill();
    load.kill();

    let start = Instant::now();
    let server = rig.serve().await;
    server.put("/v1/sales/big/claims/late", claim_of("late")).await.expect("201");
    let first_claim = start.elapsed().as_secs_f64();
    Wrk::claims(&server, "big", 1_000, 20).finish();
    let peak_after = server.process.peak_memory_mb().unwrap();
    rig.verify();
    format!(
        "{peak:.0} MB at {claims} claims; after kill -9, the first claim {first_claim:.2} s from \
         the start of the process, and {peak_after:.0} MB after 20 s more of load"
    )
}

async fn sold(server: &Server) -> f64 {
    server.get("/v1/sales/big/items/moutai").await.body["sold"].as_f64().unwrap_or(0.0)
}
