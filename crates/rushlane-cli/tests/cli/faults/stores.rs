//! The store fails, and no instance is restarted.

use std::fs;
use std::process::Command;
use std::time::Instant;

use mongodb::bson::{Document, doc};
use rushlane_testkit::{Cluster, Proxy, Server, Signal, eventually};
use tokio::time::sleep;

use super::crowd::Crowd;
use super::relay::Relay;
use super::{Instance, OUTAGE, alone, rounds, store_returns};
use crate::support::{BINARY, verified};

/// Runs `strike` in each round, on two instances and three members. It is given the primary's
/// index, and returns once the crowd has recovered.
async fn on_three_members(
    fault: &str,
    strike: impl AsyncFn(&mut Cluster, usize, &mut Crowd),
) -> std::collections::BTreeMap<u16, usize> {
    let (_alone, relay) = (alone().await, Relay::start().await);
    let mut cluster = Cluster::replica_set(3).await;
    let uri = cluster.uri("shop");
    let instances = Instance::pair(&uri, &relay).await;
    let mut crowd = Crowd::start(instances.iter().map(|it| &*it.server)).await;
    for _ in rounds() {
        let primary = cluster.primary().await;
        strike(&mut cluster, primary, &mut crowd).await;
    }
    cluster.primary().await;
    crowd.sell_more().await;
    crowd.audit_and_verify(fault, &relay, &uri).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_primary_is_killed() {
    on_three_members("kill -9 of the primary", async |cluster, primary, crowd| {
        cluster.nodes[primary].process.kill();
        crowd.recovers(store_returns(&cluster.uri("probe")).await).await;
        cluster.nodes[primary].restart();
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_primary_is_frozen() {
    on_three_members("SIGSTOP of the primary", async |cluster, primary, crowd| {
        cluster.nodes[primary].process.signal(Signal::SIGSTOP);
        crowd.recovers(store_returns(&cluster.uri("probe")).await).await;
        // It wakes believing that it is still the primary, with old requests in its sockets.
        cluster.nodes[primary].process.signal(Signal::SIGCONT);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_primary_steps_down() {
    on_three_members("step-down of the primary", async |cluster, primary, crowd| {
        let step_down = doc! { "replSetStepDown": 3, "secondaryCatchUpPeriodSecs": 2 };
        eventually("a step-down", async || {
            cluster.nodes[primary].admin(step_down.clone()).await.ok()
        })
        .await;
        crowd.recovers(store_returns(&cluster.uri("probe")).await).await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_majority_is_held_back() {
    let statuses = on_three_members("the majority held back", async |cluster, primary, crowd| {
        let replication = async |mode: &str| {
            for (_, node) in cluster.nodes.iter().enumerate().filter(|(index, _)| *index != primary)
            {
                let command = doc! { "configureFailPoint": "stopReplProducer", "mode": mode };
                node.admin(command).await.unwrap();
            }
        };
        replication("alwaysOn").await;
        sleep(OUTAGE / 3).await;
        let successes = crowd.acknowledged().len();
        sleep(OUTAGE * 3 / 2).await;
        assert_eq!(
            crowd.acknowledged().len(),
            successes,
            "a write was acknowledged without a majority"
        );
        replication("off").await;
        crowd.recovers(store_returns(&cluster.uri("probe")).await).await;
    })
    .await;
    assert!(statuses.contains_key(&503) && statuses.contains_key(&504));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn replies_are_lost() {
    let (_alone, relay) = (alone().await, Relay::start().await);
    let cluster = Cluster::replica_set(1).await;
    let proxy = Proxy::start(&cluster.nodes[0].host).await;
    let instances =
        Instance::pair(&format!("mongodb://{}/shop?directConnection=true", proxy.host), &relay)
            .await;
    let mut crowd = Crowd::start(instances.iter().map(|it| &*it.server)).await;
    for _ in rounds() {
        let enough = proxy.lost() + 40;
        proxy.lose_one_reply_in(13);
        eventually("lost replies", async || (proxy.lost() >= enough).then_some(())).await;
        proxy.lose_one_reply_in(0);
        crowd.recovers(Instant::now()).await;
    }
    crowd
        .audit_and_verify(&format!("{} lost replies", proxy.lost()), &relay, &cluster.uri("shop"))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn chunks_move_on_a_sharded_cluster() {
    let (_alone, relay) = (alone().await, Relay::start().await);
    let cluster = Cluster::sharded().await;
    for shard in &cluster.nodes[2..] {
        // Otherwise a chunk cannot return for 15 minutes.
        shard.admin(doc! { "setParameter": 1, "orphanCleanupDelaySecs": 0 }).await.unwrap();
    }
    let (uri, database) = (cluster.uri("shop"), cluster.database("shop").await);
    let instances = Instance::pair(&uri, &relay).await;
    let mut crowd = Crowd::start(instances.iter().map(|it| &*it.server)).await;
    let hash_of = async |book: &str| {
        let hash = doc! { "$project": { "hash": { "$toHashedIndexKey": { "$literal": book } } } };
        let books = database.collection::<Document>("rushlane_books");
        let mut hashes = books.aggregate([hash]).await.unwrap();
        assert!(hashes.advance().await.unwrap());
        hashes.current().get_i64("hash").unwrap()
    };
    let (sale, ledger) = (hash_of("sales/s").await, hash_of("ledgers/l").await);
    let chunks = cluster.database("config").await.collection::<Document>("chunks");
    let collections = cluster.database("config").await.collection::<Document>("collections");
    for _ in rounds() {
        for (name, hash) in
            [("journal", sale), ("claims", sale), ("items", sale), ("transfers", ledger)]
        {
            let namespace = format!("shop.rushlane_{name}");
            let collection =
                collections.find_one(doc! { "_id": &namespace }).await.unwrap().unwrap();
            let holds_the_book =
                doc! { "uuid": collection.get("uuid"), "$expr": { "$lte": ["$min.book", hash] } };
            let chunk =
                chunks.find_one(holds_the_book).sort(doc! { "min": -1 }).await.unwrap().unwrap();
            let to = if chunk.get_str("shard").unwrap() == "shard0" { "shard1" } else { "shard0" };
            let bounds = [chunk.get("min"), chunk.get("max")].to_vec();
            let command =
                doc! { "moveChunk": namespace, "bounds": bounds, "to": to, "_waitForDelete": true };
            // A shard gives a move up if it waits half a second for its lock.
            let moved = eventually("a chunk to move", async || {
                let moved = cluster.nodes[0].admin(command.clone()).await;
                (!moved.as_ref().is_err_and(|it| it.to_string().contains("LockTimeout")))
                    .then_some(moved)
            });
            moved.await.unwrap();
            crowd.recovers(Instant::now()).await;
        }
    }
    crowd.audit_and_verify("chunk moves", &relay, &uri).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Linux user namespaces: run scripts/test"]
async fn sqlite_meets_a_full_disk() {
    let (_alone, relay) = (alone().await, Relay::start().await);
    let (disk, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    // The small file system exists only for the server, and vanishes with it.
    let script = r#"mount -t tmpfs -o size=128m tmpfs "$1" && exec "$0" serve --store "$1/shop.db" --config "$2""#;
    let server = Server::start(
        Command::new("unshare")
            .args(["-rm", "sh", "-c", script, BINARY])
            .args([disk.path(), relay.config.path()]),
    )
    .await;
    let on_disk =
        |name| format!("/proc/{}/root{}/{name}", server.process.id(), disk.path().display());
    let mut crowd = Crowd::start([&*server]).await;
    for _ in rounds() {
        let complaints = || server.process.output().matches("disk is full").count();
        let before = complaints();
        let filled = fs::write(on_disk("filler"), vec![1; 128 << 20]).unwrap_err();
        assert_eq!(filled.kind(), std::io::ErrorKind::StorageFull);
        eventually("a failed write", async || (complaints() > before).then_some(())).await;
        sleep(OUTAGE).await;
        server.get("/healthz").await.expect("200");
        fs::remove_file(on_disk("filler")).unwrap();
        crowd.recovers(Instant::now()).await;
    }
    crowd.audit("a full disk", &relay).await;
    server.process.signal(Signal::SIGSTOP);
    for name in ["shop.db", "shop.db-wal"] {
        fs::write(copy.path().join(name), fs::read(on_disk(name)).unwrap()).unwrap();
    }
    verified(&copy.path().join("shop.db").display().to_string());
}
