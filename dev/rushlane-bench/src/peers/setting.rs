//! One system with one configuration, and how to run it.

use std::time::Duration;

use super::redis::Connections::{Multiplexed, Pipelines, Plain};
use super::redis::{BUYERS, Connections, Durability};
use super::work::Work;
use super::{postgres, redis, server};
use crate::rig::Rig;
use crate::run::Run;
use crate::settings;
use crate::stats::thousands;

/// PostgreSQL and the recipe would take minutes to reach all the wins.
const SLOW_RUN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub enum Setting {
    Server { batch: u64 },
    Library { batch: u64 },
    Recipe { pool: u64 },
    Redis { durability: Durability, connections: Connections },
    Postgres { pool: u64 },
}

impl Setting {
    /// Returns the runs, each with the end of its row's name.
    pub async fn run(
        self,
        binary: &str,
        work: Work,
        time_limit: Duration,
    ) -> Vec<(&'static str, Run)> {
        let bench = async |arguments: String, row: usize| {
            let arguments = format!("--duration {time_limit:?} {arguments}");
            Run::from_row(&Rig::start(binary, 1).await.bench(&arguments)[row])
        };
        let plan = |batch| work.plan(clients(batch), batch, time_limit);
        let run = match self {
            Self::Server { batch } => {
                let stages = server::run(binary, work, &plan(batch)).await;
                return vec![(": burst", stages.answered), (": sustained", stages.checkpointed)];
            }
            Self::Library { batch } => {
                let (wins, buyers) = (plan(batch).numbers.end, clients(batch));
                let load =
                    format!("--claims {wins} --stock {wins} --batch {batch} --buyers {buyers}");
                return vec![(": burst", bench(format!("{load} --compare"), 0).await)];
            }
            Self::Recipe { pool } => {
                bench(format!("--claims 4000 --compare recipe --compare-pool {pool}"), 1).await
            }
            Self::Redis { durability, connections } => {
                redis::run(work, durability, connections, time_limit).await
            }
            Self::Postgres { pool } => postgres::run(pool, time_limit.min(SLOW_RUN)).await,
        };
        vec![("", run)]
    }

    pub fn describe(self) -> String {
        match self {
            Self::Server { batch: 1 } => format!("pool of {}", thousands(clients(1) as f64)),
            Self::Library { batch: 1 } => "a call per claim".to_owned(),
            Self::Server { batch } | Self::Library { batch } => {
                format!("{} batches of {batch}", clients(batch))
            }
            Self::Recipe { pool }
            | Self::Postgres { pool }
            | Self::Redis { connections: Plain(pool), .. } => {
                format!("pool of {}", thousands(pool as f64))
            }
            Self::Redis { connections: Multiplexed(count), .. } => format!("{count} multiplexed"),
            Self::Redis { connections: Pipelines(count), .. } => {
                format!("{count} pipelines of {}", thousands((BUYERS / count) as f64))
            }
        }
    }
}

fn clients(batch: u64) -> u64 {
    if batch == 1 { settings::connections() } else { BUYERS / batch }
}
