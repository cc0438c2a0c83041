//! A user has added an index or a validator to Rushlane's collections, and it refuses the records
//! that a checkpoint writes.

use mongodb::bson::{Document, doc};
use rushlane_testkit::{Server, TestStore, eventually};
use serde_json::json;

use crate::support::*;

/// Sells to one buyer twice, and checks that the log, a metric and `verify` name the book and each
/// of `names`.
async fn sell_until_blocked(store: &TestStore, server: &Server, names: [&str; 2]) {
    for id in ["a", "b"] {
        claim(server, id, "private-name").await.expect("201");
    }
    let metric = fault_metric(server, "write_refused").await;
    let verify = eventually("the stored alarm", async || {
        Some(run(&mut rushlane(&store.location, "verify"))).filter(|output| output.code == 1)
    });
    for text in [metric, verify.await.stdout, server.process.output()] {
        assert!(text.contains("sales/s") && names.iter().all(|it| text.contains(it)), "{text}");
        assert!(!text.contains("private-name") && !text.contains("lost a race"), "{text}");
    }
    claim(server, "c", "another").await.expect("201");
}

async fn assert_recovers(store: &TestStore, server: &Server) {
    eventually("the checkpoint", async || {
        (!server.get("/metrics").await.text.contains("rushlane_fault{")).then_some(())
    })
    .await;
    assert_eq!(verified(&store.location)["totals"]["sold"], 3);
}

async fn start(store: &TestStore) -> Server {
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 9 }] })).await;
    server
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn on_mongodb_the_cause_is_reported_and_the_fix_from_doctor_removes_it() {
    let index = doc! { "key": { "user": 1 }, "name": "one per user", "unique": true };
    let validator = doc! { "user": "another" };
    for (rule, names, early_finding) in [
        (
            doc! { "createIndexes": "rushlane_claims", "indexes": [index] },
            ["unique index one per user on rushlane_claims", "db.rushlane_claims.dropIndex("],
            "index_on_books",
        ),
        (
            doc! { "collMod": "rushlane_claims", "validator": validator },
            ["validator of rushlane_claims", "collMod"],
            "validator_on_books",
        ),
    ] {
        let store = TestStore::mongodb().await;
        let (server, database) = (start(&store).await, store.database().await.unwrap());
        let serious_findings = || {
            let output = run(rushlane("", "doctor --json --watch 10ms --uri").arg(&store.location));
            let mut findings = output.json(output.code)["findings"].as_array().unwrap().clone();
            findings.retain(|it| it["subject"].as_str().unwrap().starts_with(database.name()));
            findings.retain(|it| it["severity"] == "serious");
            findings
        };
        assert!(serious_findings().is_empty(), "{:?}", serious_findings());
        database.run_command(rule).await.unwrap();
        assert_eq!(serious_findings()[0]["code"], early_finding);

        sell_until_blocked(&store, &server, names).await;
        let blocked = serious_findings().remove(0);
        assert_eq!(blocked["code"], "checkpoint_blocked");
        assert!(blocked["subject"].as_str().unwrap().ends_with(" sales/s"));
        assert!(blocked["detail"].as_str().unwrap().contains(names[0]));
        let (_, fix) = blocked["fix"].as_str().unwrap().split_once(".runCommand(").unwrap();
        let fix: Document = serde_json::from_str(fix.strip_suffix(')').unwrap()).unwrap();
        database.run_command(fix).await.unwrap();
        assert_recovers(&store, &server).await;
        assert!(serious_findings().is_empty(), "{:?}", serious_findings());

        let ttl = doc! { "key": { "at": 1 }, "name": "ttl", "expireAfterSeconds": 86_400 };
        database
            .run_command(doc! { "createIndexes": "rushlane_journal", "indexes": [ttl] })
            .await
            .unwrap();
        assert!(serious_findings()[0]["detail"].as_str().unwrap().contains("TTL"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn on_sqlite_the_cause_is_named_and_no_other_record_is_overwritten() {
    let store = TestStore::sqlite();
    let server = start(&store).await;
    let file = rusqlite::Connection::open(&store.location).unwrap();
    file.execute_batch("CREATE UNIQUE INDEX one_each ON claims (record ->> 'user')").unwrap();
    sell_until_blocked(&store, &server, ["index 'one_each'", "drop that index"]).await;
    file.execute_batch("DROP INDEX one_each").unwrap();
    assert_recovers(&store, &server).await;
}
