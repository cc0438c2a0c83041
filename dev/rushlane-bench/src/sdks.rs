//! Single `claim` calls through each SDK, against `/batch` driven from Rust. The Java baselines use
//! MongoDB's driver and Lettuce.

use std::process::{Command, Stdio};

use rushlane_testkit::{Cluster, Redis};
use serde_json::Value;

use crate::deployment::Deployment;
use crate::load::driver::Plan;
use crate::load::requests::Claims;
use crate::load::tally::Tally;
use crate::run::Run;
use crate::settings;
use crate::stats::number;
use crate::table::{Ratio, Table};

const SDK_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sdk");
const SDKS: [(&str, &str); 3] = [("Java", "java"), ("Node", "node"), ("Python, asyncio", "python")];
const IN_FLIGHT: u64 = 1_000;
const RECIPE_POOLS: [u64; 3] = [4, 20, 50];

/// Every row has new servers, and warms up with a quarter as many claims. Together those stay within
/// the burst that needs no checkpoint.
pub async fn measure(binary: &str) -> String {
    for (_, sdk) in SDKS {
        run_script(sdk, "check", "--build");
    }
    let (count, mut table) = (settings::count(160_000), Table::new(Ratio::RateToRow(0)));
    for _ in 0..settings::rounds(1) {
        table.add("`/batch` from Rust", from_rust(binary, count).await);
        for (name, sdk) in SDKS {
            let deployment = Deployment::with_sales(binary, 1).await;
            let report =
                bench(sdk, &format!("{} sale0 {count} {IN_FLIGHT}", deployment.server.url));
            let item = deployment.server.get("/v1/sales/sale0/items/moutai").await.expect("200");
            assert_eq!(
                number(&item["sold"]),
                number(&report["wins"]) + number(&report["warm_up_wins"])
            );
            table.add(name, run_of(&report));
        }
        table.add("Java, the recipe with its best pool", recipe(count).await);
        for (name, flags) in
            [("fsync always", "yes --appendfsync always"), ("no persistence", "no")]
        {
            let flags = format!("--auto-aof-rewrite-percentage 0 --appendonly {flags}");
            let redis = Redis::start(&Vec::from_iter(flags.split(' '))).await;
            let report = bench("java", &format!("--redis {} {count} {IN_FLIGHT}", redis.url));
            table.add(&format!("Java, Lettuce + Lua, {name}"), run_of(&report));
        }
    }
    table.to_string()
}

async fn from_rust(binary: &str, count: u64) -> Run {
    let (deployment, claims) = (Deployment::with_sales(binary, 1).await, Claims::ORDERS.over(1));
    let warm_up = Plan { numbers: count..count + count / 4, ..Plan::batches(0) };
    deployment.run(&warm_up, &claims).await;
    let Run { tally, usage } = deployment.run(&Plan::batches(count), &claims).await;
    Run { tally: Tally { latency_ms: None, ..tally }, usage: usage.time_only() }
}

async fn recipe(count: u64) -> Run {
    let cluster = Cluster::replica_set(1).await;
    let runs = RECIPE_POOLS.map(|pool| {
        run_of(&bench(
            "java",
            &format!("--recipe {} {count} {pool}", cluster.uri(&format!("shop{pool}"))),
        ))
    });
    runs.into_iter().max_by(|a, b| a.rate().total_cmp(&b.rate())).unwrap()
}

fn run_of(report: &Value) -> Run {
    let wins = number(&report["wins"]);
    Run::reported(
        Tally { wins: wins as u64, ..Tally::default() },
        wins / number(&report["seconds"]),
    )
}

fn bench(sdk: &str, arguments: &str) -> Value {
    serde_json::from_str(run_script(sdk, "bench", arguments).lines().last().unwrap()).unwrap()
}

fn run_script(sdk: &str, name: &str, arguments: &str) -> String {
    let mut command = Command::new(format!("{SDK_FOLDER}/{sdk}/scripts/{name}"));
    let output = command.args(arguments.split(' ')).stderr(Stdio::inherit()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{sdk} {name}: {text}");
    text
}
