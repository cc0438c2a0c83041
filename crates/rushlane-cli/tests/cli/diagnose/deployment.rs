use std::time::Duration;

use mongodb::bson::{Document, doc};
use mongodb::options::WriteConcern;
use rushlane_testkit::{Cluster, Node, eventually};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{Patient, says};
use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_careless_uri_and_a_standalone_server_are_found() {
    let mut node = Node::mongod(&[]);
    node.ready().await;
    let mut patient = Patient::new(&format!("mongodb://{}/shop?appName=a", node.host)).await;
    patient.has("", "standalone");
    let plain = run(&mut rushlane("", &format!("doctor --watch 10ms --uri {}", patient.uri)));
    assert!(
        plain.code == 1 && plain.stdout.starts_with("SERIOUS standalone: deployment\n"),
        "{plain:?}"
    );

    let cluster = Cluster::replica_set(1).await;
    patient.uri = cluster.uri("shop") + "&amp;W=1&readPreference=secondaryPreferred";
    patient.is_cured_of("", "weak_write_concern no_pool_wait_limit secondary_reads").await;

    cluster.nodes[0].admin(doc! { "replSetStepDown": 600, "force": true }).await.unwrap();
    patient.uri += "&directConnection=true";
    says(&patient.has("", "no_primary")[0], "is SECONDARY");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn too_many_connections_and_a_short_oplog_are_found() {
    let cluster = Cluster::replica_set_with(1, &["--maxConns", "100", "--oplogSize", "8"]).await;
    let mut patient = Patient::new(&cluster.uri("shop")).await;
    says(
        &patient.is_cured_of("--instances 3", "pools_exceed_limit").await[0],
        "may open 306 connections",
    );

    let mut held = Vec::new();
    let current = async || {
        let status = patient.database.run_command(doc! { "serverStatus": 1 }).await.unwrap();
        status.get_document("connections").unwrap().get_i32("current").unwrap()
    };
    while current().await < 82 {
        held.push(TcpStream::connect(&cluster.nodes[0].host).await.unwrap());
    }
    says(&patient.has("", "connections_high")[0], "of 100 connections");
    let top =
        run(&mut rushlane("", &format!("top --count 1 --interval 50ms --uri {}", patient.uri)));
    assert!(top.code == 1 && top.stdout.contains("ALARM: connections are at"), "{top:?}");
    drop(held);

    patient.fill("big", (0..6).map(|_| doc! { "text": "x".repeat(1 << 20) }), &[]).await;
    says(&patient.is_cured_of("", "short_oplog").await[0], "8.4 MB hold 0.0 hours");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn faults_of_a_replica_set_are_found() {
    let (cluster, mut arbiter) =
        (Cluster::replica_set(2).await, Node::mongod(&["--replSet", "rs0"]));
    let mut patient = Patient::new(&cluster.uri("shop")).await;
    let first = cluster.primary().await;
    let (primary, secondary) = (&cluster.nodes[first], &cluster.nodes[1 - first]);
    patient.has("", "");
    primary
        .admin(doc! { "setDefaultRWConcern": 1, "defaultWriteConcern": { "w": 1 } })
        .await
        .unwrap();
    patient.is_cured_of("", "weak_write_concern").await;

    let hold_back =
        |mode| secondary.admin(doc! { "configureFailPoint": "rsSyncApplyStop", "mode": mode });
    hold_back("alwaysOn").await.unwrap();
    for _ in 0..4 {
        let rows = patient.database.collection::<Document>("rows");
        rows.insert_one(doc! {}).write_concern(WriteConcern::nodes(1)).await.unwrap();
        sleep(Duration::from_secs(1)).await;
    }
    assert_eq!(patient.has("--max-lag 1s", "replication_lag")[0]["subject"], secondary.host);
    let top = run(&mut rushlane(
        "",
        &format!("top --json --count 1 --interval 50ms --uri {}", patient.uri),
    ));
    assert!(top.json(0)["replication_lag_seconds"].as_f64() >= Some(2.0), "{top:?}");
    hold_back("off").await.unwrap();

    // What rs.addArb and rs.remove do.
    let set_arbiter = async |host: Option<&str>| {
        eventually("a reconfiguration", async || {
            let mut config = primary
                .admin(doc! { "replSetGetConfig": 1 })
                .await
                .unwrap()
                .get_document("config")
                .unwrap()
                .clone();
            config.insert("version", config.get_i32("version").unwrap() + 1);
            let members = config.get_array_mut("members").unwrap();
            members.truncate(2);
            members.extend(
                host.map(|host| doc! { "_id": 9, "host": host, "arbiterOnly": true }.into()),
            );
            primary.admin(doc! { "replSetReconfig": config }).await.ok()
        })
        .await
    };
    arbiter.ready().await;
    set_arbiter(Some(&arbiter.host)).await;
    arbiter.process.kill();
    eventually("the loss to show", async || {
        (patient.report("")["findings"][0]["code"] == "member_down").then_some(())
    })
    .await;
    let fix = patient.has("", "member_down arbiter")[1]["fix"].take();
    assert!(fix.as_str().unwrap().ends_with(&format!("rs.remove(\"{}\")", arbiter.host)));
    set_arbiter(None).await;
    patient.has("", "");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn conflicts_and_a_long_transaction_are_found() {
    let cluster = Cluster::replica_set(1).await;
    let mut patient = Patient::new(&cluster.uri("shop")).await;
    patient.fill("stock", [doc! { "_id": 1 }], &[]).await;
    let stock = patient.database.collection::<Document>("stock");
    let take = async move |session: &mut mongodb::ClientSession| {
        session.start_transaction().await.unwrap();
        stock.update_one(doc! { "_id": 1 }, doc! { "$inc": { "n": -1 } }).session(session).await
    };
    let mut holder = patient.database.client().start_session().await.unwrap();
    take(&mut holder).await.unwrap();

    let (mut rivals, client) = (JoinSet::new(), patient.database.client().clone());
    rivals.spawn(async move {
        loop {
            take(&mut client.start_session().await.unwrap()).await.unwrap_err();
        }
    });
    says(
        &patient.has("--watch 2s --max-transaction 1m", "write_conflicts")[0],
        "write conflicts a second",
    );
    rivals.shutdown().await;
    patient.is_cured_of("--max-transaction 1s", "long_transaction").await;
    assert!(holder.commit_transaction().await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn what_a_lack_of_privilege_or_time_hides_is_said() {
    let cluster = Cluster::secured().await;
    let patient = Patient::new(&cluster.uri("shop")).await;
    patient.fill("orders", [doc! { "no": 1 }], &[]).await;
    let report = patient.report("--key orders:no");
    let unchecked = report["unchecked"].as_array().unwrap();
    assert_eq!(report["findings"][0]["code"], "missing_unique_index");
    assert!(
        unchecked.len() >= 6
            && unchecked.iter().all(|it| it["reason"].as_str().unwrap().contains("clusterMonitor")),
        "{report:#}"
    );
    run(&mut rushlane("", &format!("top --uri {}", patient.uri)))
        .could_not_run("grant it clusterMonitor");
    run(&mut rushlane("", &format!("tune --uri {}", patient.uri)))
        .could_not_run("readWriteAnyDatabase");

    let cluster = Cluster::replica_set(1).await;
    let patient = Patient::new(&cluster.uri("shop")).await;
    let data =
        doc! { "failCommands": ["serverStatus"], "blockConnection": true, "blockTimeMS": 600_000 };
    cluster.nodes[0]
        .admin(doc! { "configureFailPoint": "failCommand", "mode": "alwaysOn", "data": data })
        .await
        .unwrap();
    assert!(
        patient.report("--time-limit 2s")["unchecked"]
            .to_string()
            .contains(r#"{"check":"connections","reason":"the time limit ran out"}"#)
    );
}
