//! Compares Rushlane with other systems, on items that have a limit per buyer.
//!
//! A short trial finds each system's best setting. The systems then run at that setting in
//! alternating rounds, on new servers each time. Every run is audited.

mod chart;
mod postgres;
mod redis;
mod server;
mod setting;
mod work;

use std::time::Duration;

use crate::settings;
use crate::stats::median;
use crate::table::{Ratio, Table};
use redis::Connections::{Multiplexed, Pipelines, Plain};
use redis::Durability;
use setting::Setting;
pub use work::Work;

const TRIAL: Duration = Duration::from_secs(1);
/// Redis with the same durability. Rushlane's two rows come before it.
const REFERENCE_ROW: usize = 2;

/// The systems in the order of the table: first a request per operation, then batches, then those
/// that differ in durability or use no socket.
fn systems(work: Work) -> Vec<(&'static str, Vec<Setting>)> {
    let redis = |durability, choices: &[_]| -> Vec<_> {
        choices.iter().map(|&connections| Setting::Redis { durability, connections }).collect()
    };
    let plain = [Plain(50), Plain(200), Plain(1_000)];
    let pipelines = [Pipelines(1), Pipelines(2), Pipelines(4), Pipelines(10)];
    // WAIT blocks its connection, so buyers who wait for a replica cannot share one.
    let pipelined = [&pipelines[..], &[Multiplexed(1), Multiplexed(4)]].concat();
    let (server, library) = ("Rushlane over HTTP, 3 members", "Rushlane in-process, 1 member");
    let majority = "Redis + Lua, 3 servers, fsync always";
    let (one_disk, volatile) = ("Redis + Lua, 1 server, fsync always", chart::VOLATILE);
    let mut systems = vec![
        (server, vec![Setting::Server { batch: 1 }]),
        (majority, redis(Durability::Majority, &plain)),
        (volatile, redis(Durability::None, &plain)),
        (server, vec![Setting::Server { batch: 250 }]),
        (majority, redis(Durability::Majority, &pipelines)),
        (volatile, redis(Durability::None, &pipelined)),
    ];
    if work == Work::OneSale {
        systems.extend([
            (library, vec![Setting::Library { batch: 1 }]),
            (library, [250, 500].map(|batch| Setting::Library { batch }).into()),
            (one_disk, redis(Durability::OneDisk, &plain)),
            (one_disk, redis(Durability::OneDisk, &pipelined)),
            (
                "PostgreSQL, 1 server",
                [1, 2, 4, 10, 50].map(|pool| Setting::Postgres { pool }).into(),
            ),
            (
                "The MongoDB recipe, 1 member",
                [4, 10, 20, 50].map(|pool| Setting::Recipe { pool }).into(),
            ),
        ]);
    }
    systems
}

/// Returns the tables for the docs, and saves the chart where `RUSHLANE_CHART` says.
pub async fn compare_all(binary: &str) -> String {
    let mut tables = Vec::new();
    for work in [Work::OneSale, Work::ManySales, Work::PayLater] {
        tables.push((work.title(), compare(binary, work).await));
    }
    if let Some(path) = std::env::var_os("RUSHLANE_CHART") {
        std::fs::write(path, chart::bars(&tables)).unwrap();
    }
    tables.iter().map(|(title, table)| format!("\n### {title}{table}")).collect()
}

pub async fn compare(binary: &str, work: Work) -> Table {
    let (rounds, mut chosen) = (settings::rounds(1), Vec::new());
    for (name, choices) in systems(work) {
        chosen.push((name, best(binary, work, &choices, rounds).await));
    }
    let mut table = Table::new(Ratio::RateToRow(REFERENCE_ROW));
    for _ in 0..rounds {
        for (name, setting) in &chosen {
            for (stage, run) in setting.run(binary, work, settings::duration(10)).await {
                table.add(&format!("{name}, {}{stage}", setting.describe()), run);
            }
        }
    }
    table
}

async fn best(binary: &str, work: Work, choices: &[Setting], rounds: u64) -> Setting {
    let mut best = (0.0, choices[0]);
    for &setting in choices.iter().filter(|_| choices.len() > 1) {
        // Redis is the closest competitor, so it gets up to three trials. A temporary slowdown must
        // not hide its best setting.
        let trials = if matches!(setting, Setting::Redis { .. }) { rounds.min(3) } else { 1 };
        let mut rates = Vec::new();
        for _ in 0..trials {
            rates.push(setting.run(binary, work, TRIAL).await[0].1.rate());
        }
        let rate = median(rates);
        best = if rate > best.0 { (rate, setting) } else { best };
    }
    best.1
}
