//! When MongoDB refuses every write, valid rows and messages must not be rejected as bad ones.

use mongodb::bson::{Document, doc};
use redis::Value;
use rushlane_testkit::{Cluster, Process, Redis, Server, eventually};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

const STREAMS: &str = r#"streams = [{ name = "s", collection = "streamed", key = ["k"] }]"#;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn import_redis_consumers_and_streams_wait_while_writes_are_blocked_and_stop_at_an_unknown_error()
 {
    let (cluster, redis) = tokio::join!(Cluster::replica_set(1), Redis::start(&[]));
    let (database, folder) = (cluster.database("shop").await, TempDir::new().unwrap());
    let save = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    let command = |arguments: &str| {
        let mut command = rushlane("", arguments);
        command.env("RUSHLANE_URI", cluster.uri("shop")).current_dir(&folder);
        command
    };
    let wait_for_log = async |process: &Process, text| {
        eventually(text, async || process.output().contains(text).then_some(())).await;
    };
    let pending =
        async |group| redis.run::<Vec<Value>>(&format!("XPENDING in {group} - + 9")).await.len();
    let groups = ["upsert", "count"];
    let mut consumers = groups.map(|mode| {
        let flags =
            format!("--from {} --group {mode} -c {mode} --key k --mode {mode}", redis.stream("in"));
        Process::spawn(&mut command(&format!("consume {flags}")))
    });
    save("streams.toml", STREAMS);
    let server = Server::start(&mut command("serve --config streams.toml --max-wait 3s")).await;
    let stream = |k: i32| server.post("/v1/streams/s", json!({ "k": k }));
    let import = "import imported.csv --key k --rejects bad.jsonl --json";
    save("imported.csv", "k\n0\n");
    run(&mut command(import)).json(0);
    for consumer in &consumers {
        wait_for_log(consumer, "consuming").await;
    }

    cluster.block_writes(true).await;
    redis.publish("in", &[r#"{"k": 1}"#, r#"{"k": 2}"#]).await;
    save("imported.csv", "k\n1\n2\n");
    let mut importer = Process::spawn(&mut command(import));
    stream(1).await.expect("504 outcome_unknown");
    for process in consumers.iter().chain([&importer, &server.process]) {
        wait_for_log(process, "User writes blocked").await;
    }
    assert_eq!([pending("upsert").await, pending("count").await], [2, 2]);
    cluster.block_writes(false).await;
    assert!(importer.exit_status().await.success(), "{}", importer.output());
    assert_eq!(stream(1).await.expect("200")["rejected"], 0);
    for group in groups {
        eventually("acknowledgments", async || (pending(group).await == 0).then_some(())).await;
    }
    for (name, count) in [("upsert", 2), ("count", 2), ("imported", 3), ("streamed", 1)] {
        let found = database.collection::<Document>(name).count_documents(doc! {}).await;
        assert_eq!(found.unwrap(), count, "{name}");
    }

    // These failpoints fail each statement, with an error code that says nothing about the row.
    for name in ["failAllInserts", "failAllUpdates"] {
        cluster.nodes[0].failpoint(name, "alwaysOn", doc! {}).await;
    }
    redis.publish("in", &[r#"{"k": 3}"#]).await;
    save("imported.csv", "k\n3\n");
    run(&mut command(import)).could_not_run("stopped at line 2");
    stream(3).await.expect("504 outcome_unknown");
    for (consumer, group) in consumers.iter_mut().zip(groups) {
        assert_eq!(consumer.exit_status().await.code(), Some(2), "{}", consumer.output());
        assert_eq!(pending(group).await, 1);
    }
    assert!(redis.entries("in.dead").await.is_empty());
    assert_eq!(std::fs::read(folder.path().join("bad.jsonl")).unwrap_or_default(), b"");
}
