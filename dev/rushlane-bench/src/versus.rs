//! Compares two binaries in one run. Runs on a shared machine differ by a third, so only the ratio
//! of many alternating rounds can show a difference of a few percent.

use rushlane_testkit::Cluster;

use crate::rig::Rig;
use crate::sale::{LARGE_STOCK, create_sale};
use crate::stats::{median, number};
use crate::wrk::Wrk;

const ROUNDS: usize = 15;

/// Compares the first 200,000 wins through the library.
pub async fn burst(binary: &str) -> String {
    compare(binary, async |rig| {
        number(&rig.bench("--claims 200000 --duration 60s --compare")[0]["wins_per_second"])
    })
    .await
}

/// Compares five seconds of single claims over HTTP.
pub async fn http(binary: &str) -> String {
    compare(binary, async |rig| {
        let server = rig.serve().await;
        create_sale(&server, "versus", LARGE_STOCK).await;
        Wrk::claims(&server, "versus", 1_000, 5).finish().per_second(201)
    })
    .await
}

/// Measures `binary` and the one that `RUSHLANE_BASELINE` names, each time on a new replica set.
async fn compare(binary: &str, wins_per_second: impl AsyncFn(&Rig) -> f64) -> String {
    let baseline = std::env::var("RUSHLANE_BASELINE").expect("RUSHLANE_BASELINE names no binary");
    let rounds = std::env::var("RUSHLANE_ROUNDS")
        .map_or(ROUNDS, |it| it.parse::<std::num::NonZero<_>>().expect("RUSHLANE_ROUNDS").get());
    let (binaries, mut rates) = ([&*baseline, binary], [Vec::new(), Vec::new()]);
    for round in 0..rounds {
        // Each goes first in every other round, because a run leaves the disk busy.
        for side in [round % 2, 1 - round % 2] {
            let (binary, cluster) = (binaries[side].to_owned(), Cluster::replica_set(1).await);
            rates[side].push(wins_per_second(&Rig { binary, cluster }).await);
        }
        let [old, new] = rates.each_ref().map(|rates| rates[round]);
        eprintln!(
            "round {} of {rounds}: baseline {old:.0}, this binary {new:.0} wins/s",
            round + 1
        );
    }
    let ratios: Vec<_> = rates[1].iter().zip(&rates[0]).map(|(new, old)| new / old).collect();
    let [old, new] = rates.map(median);
    format!(
        "{new:.0} wins/s against the baseline's {old:.0}; ratio of medians {:.3}; by round {ratios:.2?}",
        new / old
    )
}
