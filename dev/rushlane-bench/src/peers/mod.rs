//! The first 200,000 wins of one item with a limit per buyer, on Rushlane and on its peers.
//!
//! Each contender first tries its settings, and then runs at its best in alternating rounds, on a
//! new server each time. Every run is audited.

mod chart;
mod postgres;
mod redis;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rushlane_testkit::Cluster;
use tokio::task::JoinSet;

use crate::{Rig, median, number};
use redis::Client::{Multiplexed, Pipelines, Plain};

const WINS: u64 = 200_000;
const BUYERS: u64 = 1_000;
const ROUNDS: usize = 5;
/// PostgreSQL and the recipe would take minutes to reach all the wins.
const SLOW_RUN: Duration = Duration::from_secs(5);
const LONGEST_RUN: Duration = Duration::from_secs(60);
const LONGEST_TRIAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Setting {
    Rushlane { batch: u64 },
    Recipe { pool: u64 },
    Redis { is_durable: bool, client: redis::Client },
    Postgres { pool: u64 },
}

pub struct Standing {
    name: &'static str,
    setting: Setting,
    rates: Vec<f64>,
}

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

impl Standing {
    /// The lowest rate, the median and the highest.
    fn spread(&self) -> [f64; 3] {
        let extreme = |pick| self.rates.iter().copied().reduce(pick).unwrap();
        [extreme(f64::min as fn(f64, f64) -> f64), median(self.rates.clone()), extreme(f64::max)]
    }
}

impl Setting {
    async fn run(self, rig: &Rig, longest: Duration) -> f64 {
        let rate = async |arguments: String, row: usize| {
            let rig = Rig { binary: rig.binary.clone(), cluster: Cluster::replica_set(1).await };
            number(
                &rig.bench(&format!("--duration {longest:?} {arguments}"))[row]["wins_per_second"],
            )
        };
        match self {
            Self::Rushlane { batch } => {
                rate(
                    format!(
                        "--claims {WINS} --batch {batch} --buyers {} --compare",
                        BUYERS / batch
                    ),
                    0,
                )
                .await
            }
            Self::Recipe { pool } => {
                rate(format!("--claims 4000 --compare recipe --compare-pool {pool}"), 1).await
            }
            Self::Redis { is_durable, client } => redis::run(is_durable, client, longest).await,
            Self::Postgres { pool } => postgres::run(pool, longest).await,
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Rushlane { batch: 1 } => "default".to_owned(),
            Self::Rushlane { batch } => format!("{} calls of {batch}", BUYERS / batch),
            Self::Recipe { pool }
            | Self::Postgres { pool }
            | Self::Redis { client: Plain(pool), .. } => format!("pool of {pool}"),
            Self::Redis { client: Multiplexed(count), .. } => format!("{count} multiplexed"),
            Self::Redis { client: Pipelines(count), .. } => {
                format!("{count} pipelines of {}", BUYERS / count)
            }
        }
    }
}

/// Hands out the numbers of the buyers, until all have won or the time is up.
struct Crowd {
    next: AtomicU64,
    end: Instant,
}

impl Crowd {
    fn take(&self, count: u64) -> Option<std::ops::Range<u64>> {
        let first = self.next.fetch_add(count, Relaxed);
        (first < WINS && Instant::now() < self.end).then_some(first..first + count)
    }
}

/// Runs each worker as a task. Returns the wins that they report, and their rate.
async fn race<W, F>(
    workers: Vec<W>,
    longest: Duration,
    work: impl Fn(W, Arc<Crowd>) -> F,
) -> (u64, f64)
where
    F: Future<Output = u64> + Send + 'static,
{
    let start = Instant::now();
    let crowd = Arc::new(Crowd { next: AtomicU64::new(0), end: start + longest });
    let tasks: JoinSet<_> =
        workers.into_iter().map(|worker| work(worker, Arc::clone(&crowd))).collect();
    let wins = tasks.join_all().await.iter().sum();
    (wins, wins as f64 / start.elapsed().as_secs_f64())
}

fn thousands(rate: f64) -> String {
    match rate.round() as u64 {
        small @ ..1_000 => small.to_string(),
        large => format!("{},{:03}", large / 1_000, large % 1_000),
    }
}
