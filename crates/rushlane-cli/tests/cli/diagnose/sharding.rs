use mongodb::bson::{Document, doc};
use rushlane_testkit::Cluster;
use serde_json::Value;

use super::{Patient, says};
use crate::support::{run, rushlane};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and mongos: run scripts/test"]
async fn faults_of_a_sharded_cluster_are_found_and_its_router_can_be_watched() {
    let cluster = Cluster::sharded().await;
    let mut patient = Patient::new(&cluster.uri("shop")).await;
    cluster.nodes[0]
        .admin(doc! { "shardCollection": "shop.orders", "key": { "user": "hashed" } })
        .await
        .unwrap();
    let orders = patient.database.collection::<Document>("orders");
    orders.insert_many((0..3_000).map(|it| doc! { "user": it, "no": it })).await.unwrap();
    let index = doc! { "name": "no", "key": { "no": 1, "user": 1 } };
    patient
        .database
        .run_command(doc! { "createIndexes": "orders", "indexes": [index] })
        .await
        .unwrap();
    patient
        .is_cured_of(
            r#"--key orders:user,no --filter orders:{"user":1,"no":1}"#,
            "missing_unique_index",
        )
        .await;
    assert!(patient.report("")["unchecked"].to_string().contains("run doctor on each shard"));
    says(&patient.has(r#"--filter orders:{"no":1}"#, "broadcast_filter")[0], "goes to 2 shards");

    // Resharding would otherwise take five minutes at least, and refuses other unique indexes.
    cluster.nodes[1]
        .admin(doc! { "setParameter": 1, "reshardingMinimumOperationDurationMillis": 0 })
        .await
        .unwrap();
    orders.drop_index("user_no_unique").await.unwrap();
    let fix = patient.has("--key orders:no", "unenforceable_unique_key").remove(0);
    patient.follow(fix["fix"].as_str().unwrap()).await;
    patient.has("--key orders:no", "missing_unique_index");

    let mut session = orders.client().start_session().await.unwrap();
    session.start_transaction().await.unwrap();
    orders
        .update_many(doc! {}, doc! { "$set": { "paid": true } })
        .session(&mut session)
        .await
        .unwrap();
    session.commit_transaction().await.unwrap();
    says(&patient.has("", "cross_shard_transactions")[0], "1 of those needed a two-phase commit");

    orders.insert_one(doc! { "user": -1, "no": 7 }).await.unwrap();
    let mut dedupe = rushlane("", "dedupe -c orders --key no --apply --json");
    assert_eq!(run(dedupe.env("RUSHLANE_URI", &patient.uri)).json(0)["removed"], 1);
    assert!(orders.insert_one(doc! { "user": -1, "no": 7 }).await.is_err());

    let reading = super::top::agrees_with_a_known_load(&patient.uri, &patient.database).await;
    assert!(reading["role"] == "router" && reading["cache_used"].is_null(), "{reading}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and mongos: run scripts/test"]
async fn fixes_allow_for_the_shard_key_and_for_an_id_that_two_shards_hold() {
    let cluster = Cluster::sharded().await;
    cluster.split_at_100("shop.orders", "user").await;
    let mut patient = Patient::new(&cluster.uri("shop")).await;
    let orders = patient.database.collection::<Document>("orders");
    let documents = [
        doc! { "_id": 1, "user": 1 },
        doc! { "_id": 1, "user": 200 },
        doc! { "user": 2, "no": "a" },
    ];
    orders.insert_many(documents).await.unwrap();
    let key = "--key orders:no,user";
    let finding = |report: &Value, code: &str| {
        let findings = report["findings"].as_array().unwrap();
        findings.iter().find(|it| it["code"] == code).unwrap()["fix"].as_str().unwrap().to_owned()
    };
    patient.follow(&finding(&patient.report(key), "missing_keys")).await;
    assert_eq!(orders.distinct("no", doc! {}).await.unwrap().len(), 3);
    patient.follow(&finding(&patient.report(key), "missing_unique_index")).await;
    assert!(orders.insert_one(doc! { "user": 2, "no": "a" }).await.is_err());

    orders.insert_one(doc! { "user": "3", "no": "b" }).await.unwrap();
    assert!(finding(&patient.report(key), "mixed_key_types").contains("one at a time"));
}
