//! `rushlane bench --night`.

use rushlane_load::SKU;
use rushlane_testkit::{Process, Server, Signal, TestStore, eventually, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;

const SHORT_RUN: &str = "bench --night --sales 5 --rate 100 --duration 1s --pay-after 1s";

on_both_stores!(it_runs_on_an_instance_of_its_own_and_cleans_up);

/// Checks that every offered request is counted once, and returns the successes of each kind.
pub fn successes(report: &Value) -> [u64; 3] {
    ["claims", "confirms", "reads"].map(|kind| {
        let count = |name: &str| report[kind][name].as_u64().unwrap();
        let outcomes = ["ok", "refused", "overloaded", "errors", "not_sent"].map(count);
        assert_eq!(outcomes.iter().sum::<u64>(), count("offered"), "{report}");
        count("ok")
    })
}

async fn it_runs_on_an_instance_of_its_own_and_cleans_up(store: TestStore) {
    let arguments = format!("{SHORT_RUN} --hold 3s --json");
    let report = run(&mut rushlane(&store.location, &arguments)).json(0);
    let [wins, confirms, reads] = successes(&report);
    assert!(0 < confirms && confirms < wins && reads > 0, "{report}");
    let at = |path| report.pointer(path).unwrap();
    assert_eq!(
        json!(["/claims/offered", "/reads/offered", "/audit/verified_sales"].map(at)),
        json!([100, 500, 5])
    );
    assert_eq!(
        json!(["/audit/confirmed", "/audit/expired", "/relay/events"].map(at)),
        json!([confirms, wins - confirms, 2 * wins]),
        "{report}"
    );
    assert!(at("/checkpoint/max_lag_seconds").is_f64(), "{report}");
    match store.database().await {
        // Other tests' scratch databases may be on the same server.
        Some(database) => {
            let names = database.client().list_database_names().await.unwrap();
            let target = at("/target").as_str().unwrap();
            assert!(target.contains(" rushlane_bench_"), "{target}");
            assert!(!target.split(' ').any(|word| names.iter().any(|name| name == word)));
        }
        None => {
            let folder = std::path::Path::new(&store.location).parent().unwrap();
            assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_server_shows_in_the_report_and_a_foreign_claim_fails_the_audit() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    let arguments = format!(
        "bench --night --json --sales 1 --rate 100 --reads-per-claim 0 --duration 3s \
         --pay-after 1s --buyers 20 --server {}",
        server.url
    );
    let mut bench = Process::spawn(&mut rushlane("", &arguments));
    wait_for_metric(&server, r#"outcome="won""#).await;
    server.process.signal(Signal::SIGSTOP);
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    server.process.signal(Signal::SIGCONT);
    let sales = server.get("/v1/sales").await.expect("200");
    let path = format!("/v1/sales/{}/claims/foreign", sales["data"][0]["name"].as_str().unwrap());
    server.put(&path, basket("someone", &[(SKU, 1)])).await.expect("201");

    let code = bench.exit_status().await.code();
    let report: Value = serde_json::from_str(&bench.output()).unwrap();
    assert_eq!(json!([code, report["ok"], report["audit"]["problem_count"]]), json!([1, false, 1]));
    assert!(report["audit"]["problems"][0].as_str().unwrap().starts_with("foreign of bench-"));
    // The schedule went on during the stall, so most of that second's claims found no free slot.
    successes(&report);
    let claims = &report["claims"];
    assert_eq!(claims["offered"], 300);
    assert!(claims["not_sent"].as_u64().unwrap() > 0, "{report}");
    assert!(claims["ok_latency"]["max_ms"].as_f64().unwrap() > 500.0, "{report}");
    assert!(report["relay"].is_null());
}

#[tokio::test(flavor = "multi_thread")]
async fn settings_that_cannot_work_are_explained() {
    let stores = [TestStore::sqlite(), TestStore::sqlite()];
    let (first, mut second) = tokio::join!(serve(&stores[0].location), serve(&stores[1].location));
    let both = format!("--server {},{}", first.url, second.url);
    let fails = |arguments: &str, cause| run(&mut rushlane("", arguments)).could_not_run(cause);
    fails(&format!("{SHORT_RUN} --hold 1s"), "would expire before its payment");
    fails("bench --night --rate 400000 --reads-per-claim 0", "make 24000000 claims");
    fails("bench --night --rate 1000000", "at most 1000000 a second");
    fails(&format!("bench {both}"), "only --night");
    fails(&format!("{SHORT_RUN} {both}"), "must all use one store");
    second.process.kill();
    fails(&format!("{SHORT_RUN} {both}"), "cannot reach the server");
    for (arguments, flag) in [("--sales 5", "--night"), ("--night --batch 2", "--batch")] {
        let output = run(&mut rushlane("", &format!("bench {arguments}")));
        assert!(output.code == 2 && output.stderr.contains(flag), "{output:?}");
    }
}

/// Waits until one of the server's counters with this label is above zero.
pub async fn wait_for_metric(server: &Server, label: &str) {
    let has_counted = |line: &str| {
        let value = line.rsplit(' ').next().unwrap();
        line.contains("_total{") && line.contains(label) && value.parse::<f64>().unwrap() > 0.0
    };
    eventually(label, async || {
        server.get("/metrics").await.text.lines().any(has_counted).then_some(())
    })
    .await;
}
