//! One system with one configuration, and how to run it.

use std::time::Duration;

use rushlane_testkit::Cluster;

use super::load::{BUYERS, WINS};
use super::redis::Client::{Multiplexed, Pipelines, Plain};
use super::{postgres, redis};
use crate::rig::Rig;
use crate::stats::number;

#[derive(Clone, Copy)]
pub enum Setting {
    Rushlane { batch: u64 },
    Recipe { pool: u64 },
    Redis { is_durable: bool, client: redis::Client },
    Postgres { pool: u64 },
}

impl Setting {
    pub async fn run(self, rig: &Rig, time_limit: Duration) -> f64 {
        let rate = async |arguments: String, row: usize| {
            let rig = Rig { binary: rig.binary.clone(), cluster: Cluster::replica_set(1).await };
            number(
                &rig.bench(&format!("--duration {time_limit:?} {arguments}"))[row]["wins_per_second"],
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
            Self::Redis { is_durable, client } => redis::run(is_durable, client, time_limit).await,
            Self::Postgres { pool } => postgres::run(pool, time_limit).await,
        }
    }

    pub fn describe(self) -> String {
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
