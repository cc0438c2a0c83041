//! An instance and then the primary are killed under `rushlane bench --night`, whose own audit
//! must find nothing lost.

use std::time::{Duration, Instant};

use rushlane_testkit::{Cluster, Process, free_port};
use serde_json::Value;
use tokio::time::sleep;

use super::harness::{Instance, lock_machine, wait_for_store};
use super::relay::config_file;
use crate::mixed_workload::{successes, wait_for_metric};
use crate::support::{run, rushlane};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn an_instance_and_the_primary_are_killed() {
    let _lock = lock_machine().await;
    let mut cluster = Cluster::replica_set(3).await;
    let (uri, webhooks) = (cluster.uri("shop"), format!("127.0.0.1:{}", free_port()));
    let config = config_file(&format!("http://{webhooks}"));
    // The first instance takes the relay's lease, so killing it also interrupts the relay.
    let mut killed = Instance::start(&uri, config.path()).await;
    let survivor = Instance::start(&uri, config.path()).await;
    let primary = cluster.primary().await;
    let arguments = format!(
        "bench --night --json --sales 20 --rate 40 --reads-per-claim 1 --duration 12s \
         --pay-after 2s --hold 6s --server {},{} --webhook-listen {webhooks}",
        killed.server.url, survivor.server.url
    );
    let mut bench = Process::spawn(&mut rushlane("", &arguments));

    wait_for_metric(&killed.server, r#"outcome="won""#).await;
    let load_began = Instant::now();
    wait_for_metric(&killed.server, r#"route="settle""#).await;
    killed.server.process.kill();
    sleep(Duration::from_secs(1)).await;
    cluster.nodes[primary].process.kill();
    let failover_began = load_began.elapsed();
    wait_for_store(&cluster.uri("probe")).await;
    killed.restart().await;

    assert!(bench.exit_status().await.success(), "{}", bench.output());
    let report: Value = serde_json::from_str(&bench.output()).unwrap();
    let [wins, confirms, _] = successes(&report);
    let number = |path| report.pointer(path).and_then(Value::as_u64).unwrap();
    assert!(number("/claims/retries") > 0, "no claim met a fault: {report}");
    for kind in ["claims", "confirms"] {
        let by_second = report[kind]["ok_by_second"].as_array().unwrap();
        assert!(by_second.len() as u64 > failover_began.as_secs() + 2, "none recovered: {report}");
    }
    assert!(number("/relay/events") >= 2 * wins, "{report}");

    // The journals must agree with the report when they are read without the instances.
    let books = run(&mut rushlane(&uri, "verify --json")).json(0)["books"].take();
    let [claims, sold, held] = ["claims", "sold", "held"].map(|name| {
        let totals = books.as_array().unwrap().iter().map(|it| &it["totals"][name]);
        totals.map(|it| it.as_u64().unwrap()).sum::<u64>()
    });
    assert!(claims >= wins && sold >= confirms, "{claims} claims and {sold} sold: {report}");
    assert_eq!(
        [sold, claims - sold, held],
        [number("/audit/confirmed"), number("/audit/expired"), 0]
    );
    println!("{wins} wins and {confirms} confirms survived: {report}");
}
