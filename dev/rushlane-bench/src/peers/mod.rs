//! The first 200,000 wins of one item with a limit per buyer, on Rushlane and on its peers.
//!
//! Each contender first tries its settings, and then runs at its best in alternating rounds, on a
//! new server each time. Every run is audited.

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
use results::{Standing, thousands};
use setting::Setting;

const ROUNDS: usize = 5;
/// PostgreSQL and the recipe would take minutes to reach all the wins.
const SLOW_RUN: Duration = Duration::from_secs(5);
const LONGEST_RUN: Duration = Duration::from_secs(60);
const LONGEST_TRIAL: Duration = Duration::from_secs(1);

fn contenders() -> [(&'static str, Vec<Setting>); 8] {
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
    let mut standings = Vec::new();
    for (name, settings) in contenders() {
        let mut best = (0.0, settings[0]);
        for &setting in settings.iter().filter(|_| settings.len() > 1) {
            // Redis is the one to beat, so a slow moment must not cost it its best setting.
            let mut rates = Vec::new();
            for _ in 0..if matches!(setting, Setting::Redis { .. }) { 3 } else { 1 } {
                rates.push(setting.run(rig, LONGEST_TRIAL).await);
            }
            let rate = median(rates);
            best = if rate > best.0 { (rate, setting) } else { best };
        }
        standings.push(Standing { name, setting: best.1, rates: Vec::new() });
    }
    for _ in 0..ROUNDS {
        for Standing { setting, rates, .. } in &mut standings {
            let is_slow = matches!(setting, Setting::Postgres { .. } | Setting::Recipe { .. });
            rates.push(setting.run(rig, if is_slow { SLOW_RUN } else { LONGEST_RUN }).await);
        }
    }
    if let Some(path) = std::env::var_os("RUSHLANE_CHART") {
        std::fs::write(path, chart::bars(&standings)).unwrap();
    }
    let recipe = standings.last().unwrap().spread()[1];
    let row = |it: &Standing| {
        let ([low, middle, high], times) = (it.spread().map(thousands), it.spread()[1] / recipe);
        format!(
            "| {} | {} | {middle} | {low} to {high} | {times:.0} |\n",
            it.name,
            it.setting.describe()
        )
    };
    let head = "\n| Method | Best setting | Wins/s, median | Range | Times the recipe |\n|---|---|--:|--:|--:|\n";
    standings.iter().map(row).fold(head.to_owned(), |table, row| table + &row)
}
