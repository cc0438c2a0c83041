//! Benchmarks of holds, catalogues, codes and transfers.

use std::time::{Duration, Instant, SystemTime};

use mongodb::bson::{DateTime, Document, doc};
use rushlane_testkit::{Server, Signal};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::rig::Rig;
use crate::sale::{LARGE_STOCK, claim_of, create_sale};
use crate::stats::number;

const EXPIRING_HOLDS: usize = 100_000;
/// This is long enough to create every hold and to checkpoint them all.
const EXPIRE_AFTER: Duration = Duration::from_secs(25);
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

pub fn holds_and_confirms(rig: &Rig) -> String {
    against_baseline(&rig.bench("--workload holds --claims 100000 --duration 60s --compare recipe"))
}

/// Compares the cost of a claim, which is the inverse of the rate, in a small and a large sale. The
/// runs alternate, and their medians are compared.
fn compare_claim_cost(rig: &Rig, small: &str, large: &str) -> String {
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
    compare_claim_cost(rig, "--skus 10", "--skus 100000")
}

pub fn codes(rig: &Rig) -> String {
    compare_claim_cost(rig, "--stock 100000", "--workload codes --stock 1000000")
}

/// Many holds expire at once on an instance that has never seen them, while one buyer keeps
/// claiming.
pub async fn mass_expiry(rig: &Rig) -> String {
    let mut server = rig.serve().await;
    create_sale(&server, "s", LARGE_STOCK).await;
    create_holds(&server, Instant::now() + EXPIRE_AFTER).await;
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
        let (sent_at, id) = (Instant::now(), format!("late{answered}"));
        server.put(&format!("/v1/sales/s/claims/{id}"), claim_of(&id)).await.expect("201");
        (answered, slowest) = (answered + 1, slowest.max(sent_at.elapsed()));
    }
    let seconds = (now() - first) as f64 / 1_000.0;
    rig.verify();
    format!(
        "{EXPIRING_HOLDS} holds that ran out within {} ms were all back {seconds:.2} s after the first; \
         {answered} claims meanwhile, the slowest {slowest:.0?}",
        last - first
    )
}

async fn create_holds(server: &Server, end: Instant) {
    for first in (0..EXPIRING_HOLDS).step_by(1_000) {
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
