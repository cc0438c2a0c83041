//! Holds, catalogues, codes and transfers.

use std::time::{Duration, Instant, SystemTime};

use mongodb::bson::{DateTime, Document, doc};
use rushlane_testkit::{Server, Signal};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::rig::Rig;
use crate::sale::{PLENTY, claim_of, create_sale};
use crate::stats::number;

const LAPSING: usize = 100_000;
/// Long enough to make every hold, and to checkpoint them all.
const LAPSE_AFTER: Duration = Duration::from_secs(25);
const ROUNDS: usize = 3;

fn rate(row: &Value) -> f64 {
    number(&row["wins_per_second"])
}

fn against_baseline(rows: &[Value]) -> String {
    format!(
        "{:.0}/s, {:.1} times the {:.0}/s of {} at pool {}; p99 {:.0} ms; {:.0}/s until checkpointed",
        rate(&rows[0]),
        rate(&rows[0]) / rate(&rows[1]),
        rate(&rows[1]),
        rows[1]["method"],
        rows[1]["pool"],
        number(&rows[0]["win_latency"]["p99_ms"]),
        number(&rows[0]["sustained_wins_per_second"]),
    )
}

pub fn transfers(rig: &Rig) -> String {
    against_baseline(&rig.bench("--workload transfers --claims 200000 --duration 60s"))
}

pub fn pairs(rig: &Rig) -> String {
    against_baseline(&rig.bench("--workload holds --claims 100000 --duration 60s --compare recipe"))
}

/// The cost of a claim is the inverse of the rate. Small and large alternate, and medians count.
fn cost_of(rig: &Rig, small: &str, large: &str) -> String {
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (rates, sale) in rates.iter_mut().zip([small, large]) {
            rates.push(rate(
                &rig.bench(&format!("{sale} --claims 100000 --duration 60s --compare"))[0],
            ));
        }
    }
    let [small, large] = rates.map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[ROUNDS / 2]
    });
    format!("a claim costs {:.2} times as much: {large:.0}/s against {small:.0}/s", small / large)
}

pub fn catalogue(rig: &Rig) -> String {
    cost_of(rig, "--skus 10", "--skus 100000")
}

pub fn codes(rig: &Rig) -> String {
    cost_of(rig, "--stock 100000", "--workload codes --stock 1000000")
}

/// The holds lapse under an instance that has never seen them, while one buyer keeps claiming.
pub async fn lapse(rig: &Rig) -> String {
    let mut server = rig.serve().await;
    create_sale(&server, "s", PLENTY).await;
    hold_until(&server, Instant::now() + LAPSE_AFTER).await;
    server.process.signal(Signal::SIGTERM);
    server.process.exit_status().await;
    let claims = rig.cluster.database("rushlane").await.collection::<Document>("rushlane_claims");
    let expiry = async |order: i32| {
        let claim = claims.find_one(doc! {}).sort(doc! { "expires_at": order }).await.unwrap();
        claim.unwrap().get_datetime("expires_at").unwrap().timestamp_millis()
    };
    let (first, last) = (expiry(1).await, expiry(-1).await);

    let server = rig.serve().await;
    let now = || DateTime::from_system_time(SystemTime::now()).timestamp_millis();
    sleep(Duration::from_millis((first - now()).try_into().expect("the set-up was too slow")))
        .await;
    let (mut answered, mut slowest) = (0, Duration::ZERO);
    while server.get("/v1/sales/s/items/moutai").await.expect("200")["held"] != 0 {
        let (asked, id) = (Instant::now(), format!("late{answered}"));
        server.put(&format!("/v1/sales/s/claims/{id}"), claim_of(&id)).await.expect("201");
        (answered, slowest) = (answered + 1, slowest.max(asked.elapsed()));
    }
    let seconds = (now() - first) as f64 / 1_000.0;
    rig.verify();
    format!(
        "{LAPSING} holds that ran out within {} ms were all back {seconds:.2} s after the first; \
         {answered} claims meanwhile, the slowest {slowest:.0?}",
        last - first
    )
}

async fn hold_until(server: &Server, end: Instant) {
    for first in (0..LAPSING).step_by(1_000) {
        let seconds = (end - Instant::now()).as_secs();
        let claims = (first..first + 1_000).map(|number| {
            let mut claim = claim_of(&format!("user-{number}"));
            (claim["id"], claim["hold_seconds"]) =
                (json!(format!("order-{number}")), json!(seconds));
            claim
        });
        let batch = json!({ "claims": claims.collect::<Vec<_>>() });
        let results = server.post("/v1/sales/s/batch", batch).await.expect("200");
        assert!(results["results"].as_array().unwrap().iter().all(|it| it["status"] == 201));
    }
}
