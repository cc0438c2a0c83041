//! Benchmarks of a very high request rate, of other stores, and of a sale that is being monitored.

use std::time::Duration;

use tokio::time::sleep;

use crate::load::wrk::Wrk;
use crate::rig::{Rig, stop};
use crate::sale::{LARGE_STOCK, create_sale};
use crate::stats::{median, number};

const WATCHED_ROUNDS: usize = 9;

pub async fn fixed_request_rate(rig: &Rig) -> String {
    let server = rig.serve().await;
    let row = rig
        .bench(&format!(
            "--server {} --stock 100 --rate 50000 --duration 10s --batch 100 --buyers 200",
            server.url
        ))
        .remove(0);
    let [wins, refusals] = ["win_latency", "refusal_latency"].map(|it| number(&row[it]["p99_ms"]));
    format!(
        "{} won, {} refused, {} unanswered in {:.2} s; p99 {refusals:.0} ms, of the wins {wins:.0} ms",
        row["wins"],
        row["refusals"],
        row["given_up"],
        number(&row["seconds"])
    )
}

pub async fn three_members(rig: &Rig) -> String {
    let rig = Rig::start(&rig.binary, 3).await;
    let rows = rig.bench("--claims 200000 --duration 60s --compare recipe");
    let recipe = number(&rows[1]["wins_per_second"]);
    let [burst, saved] =
        ["wins_per_second", "sustained_wins_per_second"].map(|it| number(&rows[0][it]));
    format!(
        "{burst:.0} wins/s, {:.0} times the recipe's {recipe:.0}; {saved:.0} until checkpointed",
        burst / recipe
    )
}

pub fn sqlite(rig: &Rig) -> String {
    let store = std::env::temp_dir().join("beside.db");
    let row =
        rig.bench(&format!("--claims 200000 --duration 60s --store {}", store.display())).remove(0);
    let [burst, saved] =
        ["wins_per_second", "sustained_wins_per_second"].map(|it| number(&row[it]));
    format!("{burst:.0} wins/s; {saved:.0} until checkpointed")
}

/// Measures the cost of an open web console and a metrics scrape, by sending their requests once a
/// second. No browser runs, because a real one would be on another machine.
pub async fn watched(rig: &Rig) -> String {
    let mut ratios = Vec::new();
    for round in 0..WATCHED_ROUNDS {
        let mut rates = [0.0; 2];
        for is_watched in [round % 2 == 0, round % 2 == 1] {
            let (server, sale) = (rig.serve().await, format!("s{round}{is_watched}"));
            create_sale(&server, &sale, LARGE_STOCK).await;
            let load = Wrk::claims(&server, &sale, 1_000, 3);
            for _ in (0..3).filter(|_| is_watched) {
                sleep(Duration::from_millis(800)).await;
                let paths = ["", "/items?limit=200", "/activity", "/events?latest=true&limit=20"];
                let paths = paths
                    .map(|it| format!("/v1/sales/{sale}{it}"))
                    .into_iter()
                    .chain(["/metrics".to_owned()]);
                futures_util::future::join_all(
                    paths.map(async |it| server.get(&it).await.expect("200")),
                )
                .await;
            }
            rates[usize::from(is_watched)] = load.finish().per_second(201);
            stop(server).await;
        }
        ratios.push(rates[1] / rates[0]);
    }
    format!("wins {:.2} of those unwatched, in rounds of {ratios:.2?}", median(ratios.clone()))
}
