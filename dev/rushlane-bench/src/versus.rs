//! The burst on two binaries in one run. Runs on a shared machine differ by a third, so only the
//! ratio of many alternating rounds can show a few percent.

use rushlane_testkit::Cluster;

use crate::rig::Rig;
use crate::stats::{median, number};

const ROUNDS: usize = 15;

/// Compares `binary` with the one that `RUSHLANE_BASELINE` names.
pub async fn burst(binary: &str) -> String {
    let baseline = std::env::var("RUSHLANE_BASELINE").expect("RUSHLANE_BASELINE names no binary");
    let rounds = std::env::var("RUSHLANE_ROUNDS")
        .map_or(ROUNDS, |it| it.parse::<std::num::NonZero<_>>().expect("RUSHLANE_ROUNDS").get());
    let (binaries, mut rates) = ([&*baseline, binary], [Vec::new(), Vec::new()]);
    for round in 0..rounds {
        // Each goes first in every other round, because a run leaves the disk busy.
        for side in [round % 2, 1 - round % 2] {
            let (binary, cluster) = (binaries[side].to_owned(), Cluster::replica_set(1).await);
            let rows = Rig { binary, cluster }.bench("--claims 200000 --duration 60s --compare");
            rates[side].push(number(&rows[0]["wins_per_second"]));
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
