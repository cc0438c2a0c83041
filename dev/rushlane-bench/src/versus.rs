//! Compares two binaries in one run. Runs on a shared machine differ by a third, so only the ratio
//! of many alternating rounds can show a difference of a few percent.

use crate::deployment::Deployment;
use crate::load::driver::Plan;
use crate::load::requests::Claims;
use crate::load::wrk::Wrk;
use crate::rig::Rig;
use crate::run::Run;
use crate::settings;
use crate::table::{Ratio, Table};

/// Compares the first 200,000 wins through the library.
pub async fn burst(binary: &str) -> String {
    let count = settings::count(200_000);
    let arguments = format!("--claims {count} --stock {count} --duration 60s --compare");
    compare(binary, 15, Ratio::RateToRow(0), async |binary| {
        Run::from_row(&Rig::start(binary, 1).await.bench(&arguments)[0])
    })
    .await
}

/// Compares five seconds of single claims over HTTP.
pub async fn http(binary: &str) -> String {
    let (connections, seconds) = (settings::connections(), settings::duration(5).as_secs());
    compare(binary, 15, Ratio::RateToRow(0), async |binary| {
        let deployment = Deployment::with_sales(binary, 1).await;
        deployment.run_wrk(|server| Wrk::claims_over(server, 1, connections, seconds))
    })
    .await
}

/// Compares one buyer's latency over HTTP.
pub async fn single_buyer(binary: &str) -> String {
    let plan = Plan { clients: 1, ..Plan::timed(settings::duration(3)) };
    compare(binary, 5, Ratio::MedianLatencyToFirstRow, async |binary| {
        Deployment::with_sales(binary, 1).await.run(&plan, &Claims::ORDERS.over(1)).await
    })
    .await
}

/// Measures `binary` and the one that `RUSHLANE_BASELINE` names, each time on a new replica set.
async fn compare(
    binary: &str,
    default_rounds: u64,
    ratio: Ratio,
    measure: impl AsyncFn(&str) -> Run,
) -> String {
    let baseline = std::env::var("RUSHLANE_BASELINE").expect("RUSHLANE_BASELINE names no binary");
    let mut sides = [("The baseline", &*baseline), ("This binary", binary)];
    let mut table = Table::new(ratio);
    for _ in 0..settings::rounds(default_rounds) {
        for (name, binary) in sides {
            table.add(name, measure(binary).await);
        }
        // Each goes first in every other round, because a run leaves the disk busy.
        sides.reverse();
    }
    table.to_string()
}
