//! Compares Rushlane with other systems on the first 200,000 wins of one item that has a limit per
//! buyer.
//!
//! A short trial finds each system's best setting. The systems then run at that setting in
//! alternating rounds, on a new server each time. Every run is audited.

mod chart;
mod load;
mod postgres;
mod redis;
mod results;
mod setting;

use std::time::Duration;

use crate::rig::Rig;
use crate::stats::median;
use redis::Client::{Multiplexed, Pipelines, Plain};
use results::{Measurement, thousands};
use setting::Setting;

const ROUNDS: usize = 5;
/// PostgreSQL and the recipe would take minutes to reach all the wins.
const SLOW_RUN: Duration = Duration::from_secs(5);
const MAX_RUN: Duration = Duration::from_secs(60);
const MAX_TRIAL: Duration = Duration::from_secs(1);

fn systems() -> [(&'static str, Vec<Setting>); 8] {
    let redis = |is_durable, clients: &[_]| {
        clients.iter().map(|&client| Setting::Redis { is_durable, client }).collect()
    };
    let plain = [Plain(50), Plain(200), Plain(1_000)];
    let pipelined =
        [Multiplexed(1), Multiplexed(4), Pipelines(1), Pipelines(2), Pipelines(4), Pipelines(10)];
    [
        ("Rushlane library, a call per claim", vec![Setting::Rushlane { batch: 1 }]),
        (
            "Rushlane library, claim_batch",
            [250, 500].map(|batch| Setting::Rushlane { batch }).into(),
        ),
        ("Redis + Lua, fsync always, pipelined", redis(true, &pipelined)),
        ("Redis + Lua, fsync always", redis(true, &plain)),
        ("Redis + Lua, no persistence, pipelined", redis(false, &pipelined)),
        ("Redis + Lua, no persistence", redis(false, &plain)),
        (
            "PostgreSQL, one statement",
            [1, 2, 4, 10, 50].map(|pool| Setting::Postgres { pool }).into(),
        ),
        ("MongoDB, the recipe", [4, 10, 20, 50].map(|pool| Setting::Recipe { pool }).into()),
    ]
}

/// Returns the table for the docs, and saves the chart where `RUSHLANE_CHART` says.
pub async fn compare(rig: &Rig) -> String {
    let mut measurements = Vec::new();
    for (name, settings) in systems() {
        let mut best = (0.0, settings[0]);
        for &setting in settings.iter().filter(|_| settings.len() > 1) {
            // Redis is the closest competitor, so it gets three trials. A temporary slowdown must
            // not hide its best setting.
            let mut rates = Vec::new();
            for _ in 0..if matches!(setting, Setting::Redis { .. }) { 3 } else { 1 } {
                rates.push(setting.run(rig, MAX_TRIAL).await);
            }
            let rate = median(rates);
            best = if rate > best.0 { (rate, setting) } else { best };
        }
        measurements.push(Measurement { name, setting: best.1, rates: Vec::new() });
    }
    for _ in 0..ROUNDS {
        for Measurement { setting, rates, .. } in &mut measurements {
            let is_slow = matches!(setting, Setting::Postgres { .. } | Setting::Recipe { .. });
            rates.push(setting.run(rig, if is_slow { SLOW_RUN } else { MAX_RUN }).await);
        }
    }
    if let Some(path) = std::env::var_os("RUSHLANE_CHART") {
        std::fs::write(path, chart::bars(&measurements)).unwrap();
    }
    let recipe = measurements.last().unwrap().min_median_max()[1];
    let row = |it: &Measurement| {
        let ([low, middle, high], times) =
            (it.min_median_max().map(thousands), it.min_median_max()[1] / recipe);
        format!(
            "| {} | {} | {middle} | {low} to {high} | {times:.0} |\n",
            it.name,
            it.setting.describe()
        )
    };
    let head = "\n| Method | Best setting | Wins/s, median | Range | Times the recipe |\n|---|---|--:|--:|--:|\n";
    measurements.iter().map(row).fold(head.to_owned(), |table, row| table + &row)
}
