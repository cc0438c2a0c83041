//! What applies only to MongoDB: topologies, credentials, the stored documents, and errors after
//! which a write may or may not have happened.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use mongodb::bson::{Document, doc};
use rushlane_testkit::{Cluster, Node, Server, TestStore};
use serde_json::json;

use crate::support::*;

const SERVE: &str = "serve --listen 127.0.0.1:0";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_standalone_server_is_refused_with_instructions() {
    let mut node = Node::mongod(&[]);
    node.ready().await;
    let output = run(&mut rushlane(&format!("mongodb://{}", node.host), SERVE));
    output.could_not_run("mongod --replSet rs0");
    output.could_not_run("rs.initiate()");
    let databases = node.admin(doc! { "listDatabases": 1 }).await.unwrap();
    assert!(!databases.to_string().contains("rushlane"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn tls_passwords_and_uris_from_other_drivers_work() {
    let cluster = Cluster::secured().await;
    let pasted = "&amp;socketTimeoutMS=500&waitQueueTimeoutMS=5000&w=1&readPreference=secondary\
                  &compressors=zstd&uuidRepresentation=standard&minPoolSize=2&maxIdleTimeMS=60000";
    let uri = cluster.uri("shop") + pasted;
    let server = Server::start(&mut rushlane(&uri, "serve --pool-size 3 --max-wait 15s")).await;
    create_one_each(&server, 1).await;
    assert_eq!(at_once((0..9).map(|id| claim(&server, id, id))).await, "1 x 201, 8 x 409 sold_out");
    server.get("/readyz").await.expect("200");
    let log = server.process.output();
    assert!(log.contains("ignoring socketTimeoutMS") && !log.contains("s3cret"), "{log}");
    verified(&uri);

    let uri = cluster.uri("shop");
    let wrong = run(&mut rushlane(&uri.replace("s3cret", "guessed"), SERVE));
    wrong.could_not_run("authentication failed");
    assert!(!wrong.stderr.contains("guessed"));
    run(&mut rushlane(&cluster.uri("other"), SERVE)).could_not_run("not authorized");
    let untrusted =
        cluster.uri("shop").replace("tlsCAFile", "appName") + "&serverSelectionTimeoutMS=1000";
    run(&mut rushlane(&untrusted, SERVE)).could_not_run("certificate");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn checkpointed_records_are_plain_documents() {
    let store = TestStore::mongodb().await;
    let server = serve(&store.location).await;
    create_one_each(&server, 5).await;
    let order =
        json!({ "user": "u42", "items": [{ "sku": "x" }], "metadata": { "channel": "app" } });
    server.put("/v1/sales/s/claims/order-1", order).await.expect("201");
    stop(server).await;

    let database = store.database().await.unwrap();
    let find = async |name, filter| {
        database.collection::<Document>(name).find_one(filter).await.unwrap().unwrap()
    };
    let mut claim = find("rushlane_claims", doc! { "metadata.channel": "app" }).await;
    assert!(claim.remove("created_at").unwrap().as_datetime().is_some());
    let expected = doc! {
        "_id": "sales/s/order-1", "book": "sales/s", "id": "order-1", "n": 2_i64, "user": "u42",
        "state": "confirmed", "items": [{ "sku": "x", "quantity": 1 }], "metadata": { "channel": "app" },
    };
    assert_eq!(claim, expected);
    let expected = doc! {
        "_id": "sales/s/x", "book": "sales/s", "sku": "x", "n": 2_i64, "total": 5, "available": 4,
        "held": 0, "sold": 1, "version": 2, "per_user": 1,
    };
    assert_eq!(find("rushlane_items", doc! { "sku": "x" }).await, expected);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn an_append_of_unknown_outcome_is_resolved() {
    let cluster = Cluster::replica_set(1).await;
    let server = serve(&cluster.uri("shop")).await;
    create_one_each(&server, 10).await;
    let faults = [
        doc! { "writeConcernError": { "code": 64, "errmsg": "waiting for replication timed out" } },
        doc! { "closeConnection": true },
        doc! { "errorCode": 10_107 },
        doc! { "blockConnection": true, "blockTimeMS": 1_500 },
    ];
    for (number, mut fault) in faults.into_iter().enumerate() {
        fault.extend(doc! { "failCommands": ["insert"], "namespace": "shop.rushlane_journal" });
        let set = async |mode| {
            let command =
                doc! { "configureFailPoint": "failCommand", "mode": mode, "data": &fault };
            let reply = cluster.nodes[0].admin(command).await.unwrap();
            reply.get("count").unwrap().to_string().parse::<u32>().unwrap()
        };
        let before = set(mongodb::bson::bson!({ "times": 2 })).await;
        claim(&server, number, number).await.expect("201");
        assert_eq!(set("off".into()).await, before + 2, "{fault}");
    }
    let report = verified(&cluster.uri("shop"));
    assert_eq!(json!([report["entries"], report["totals"]["sold"]]), json!([5, 4]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn on_a_sharded_cluster_books_spread_and_each_stays_on_one_shard() {
    let cluster = Cluster::sharded().await;
    let (uri, router) = (cluster.uri("shop"), &cluster.nodes[0]);
    let server = serve(&uri).await;
    for number in 0..20 {
        server.put(&format!("/v1/sales/t{number}"), json!({ "items": [] })).await.expect("201");
    }
    create_one_each(&server, 1_000).await;
    assert_eq!(server.list("/v1/sales?limit=7").await.len(), 21);
    stop(server).await;
    let mut placed = BTreeSet::new();
    for shard in &cluster.nodes[2..] {
        let client =
            mongodb::Client::with_uri_str(format!("mongodb://{}", shard.host)).await.unwrap();
        let journal = client.database("shop").collection::<Document>("rushlane_journal");
        let entries: Vec<_> = journal.find(doc! {}).await.unwrap().try_collect().await.unwrap();
        assert!(!entries.is_empty());
        assert!(
            entries.iter().all(|entry| placed.insert(entry.get_str("book").unwrap().to_owned()))
        );
    }

    // The sweeper's aggregation goes to all shards, but each find and write of a sale must go to
    // one.
    let broadcasts = async || {
        let status = router.admin(doc! { "serverStatus": 1 }).await.unwrap();
        let targeted = status
            .get_document("shardingStatistics")
            .unwrap()
            .get_document("numHostsTargeted")
            .unwrap();
        ["find", "insert", "update"].map(|operation| {
            let counts = targeted.get_document(operation).unwrap();
            ["manyShards", "allShards", "oneShard"].map(|reach| counts.get_i32(reach).unwrap())
        })
    };
    let servers = <[_; 2]>::from(tokio::join!(serve(&uri), serve(&uri)));
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    let before = broadcasts().await;
    let answers =
        at_once((0..400).map(|click| claim(&servers[click % 2], click / 2, click / 2))).await;
    assert_eq!(answers, "200 x 200, 200 x 201");
    assert_eq!(servers[0].list("/v1/sales/s/claims?limit=90").await.len(), 200);
    for server in servers {
        stop(server).await;
    }
    for (before, after) in before.iter().zip(broadcasts().await) {
        assert!(before[..2] == after[..2] && before[2] < after[2], "{before:?} {after:?}");
    }
    verified(&uri);

    let by_id = doc! { "shardCollection": "wrong.rushlane_journal", "key": { "_id": "hashed" } };
    router.admin(by_id).await.unwrap();
    run(&mut rushlane(&cluster.uri("wrong"), SERVE)).could_not_run("reshard it");
}
