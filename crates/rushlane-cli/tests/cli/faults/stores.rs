//! The store fails under load, and the instances must recover without a restart.

use std::fs;
use std::process::Command;
use std::time::Instant;

use mongodb::bson::{Document, doc};
use rushlane_testkit::{Cluster, Proxy, Server, Signal, eventually};
use tokio::time::sleep;

use super::harness::{Instance, OUTAGE, lock_machine, rounds, wait_for_store};
use super::load::Load;
use super::relay::Relay;
use crate::support::{BINARY, verified};

/// Runs two instances on a replica set of three members, and calls `inject_fault` in each round.
/// That function gets the primary's index, and returns once the load has recovered.
async fn test_on_three_members(
    fault: &str,
    inject_fault: impl AsyncFn(&mut Cluster, usize, &mut Load),
) -> std::collections::BTreeMap<u16, usize> {
    let (_lock, relay) = (lock_machine().await, Relay::start().await);
    let mut cluster = Cluster::replica_set(3).await;
    let uri = cluster.uri("shop");
    let instances = Instance::pair(&uri, &relay).await;
    let mut load = Load::start(instances.iter().map(|it| &*it.server)).await;
    for _ in rounds() {
        let primary = cluster.primary().await;
        inject_fault(&mut cluster, primary, &mut load).await;
    }
    cluster.primary().await;
    load.wait_for_more_wins().await;
    load.audit_and_verify(fault, &relay, &uri).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_primary_is_killed() {
    test_on_three_members("kill -9 of the primary", async |cluster, primary, load| {
        cluster.nodes[primary].process.kill();
        load.assert_recovers(wait_for_store(&cluster.uri("probe")).await).await;
        cluster.nodes[primary].restart();
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_primary_is_frozen() {
    test_on_three_members("SIGSTOP of the primary", async |cluster, primary, load| {
        cluster.nodes[primary].process.signal(Signal::SIGSTOP);
        load.assert_recovers(wait_for_store(&cluster.uri("probe")).await).await;
        // The server resumes believing that it is still the primary, with old requests in its
        // sockets.
        cluster.nodes[primary].process.signal(Signal::SIGCONT);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_primary_steps_down() {
    test_on_three_members("step-down of the primary", async |cluster, primary, load| {
        let step_down = doc! { "replSetStepDown": 3, "secondaryCatchUpPeriodSecs": 2 };
        eventually("a step-down", async || {
            cluster.nodes[primary].admin(step_down.clone()).await.ok()
        })
        .await;
        load.assert_recovers(wait_for_store(&cluster.uri("probe")).await).await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn replication_to_the_majority_is_paused() {
    let statuses =
        test_on_three_members("the majority held back", async |cluster, primary, load| {
            let replication = async |mode: &str| {
                for (_, node) in
                    cluster.nodes.iter().enumerate().filter(|(index, _)| *index != primary)
                {
                    let command = doc! { "configureFailPoint": "stopReplProducer", "mode": mode };
                    node.admin(command).await.unwrap();
                }
            };
            replication("alwaysOn").await;
            sleep(OUTAGE / 3).await;
            let successes = load.acknowledged().len();
            sleep(OUTAGE * 3 / 2).await;
            assert_eq!(
                load.acknowledged().len(),
                successes,
                "a write was acknowledged without a majority"
            );
            replication("off").await;
            load.assert_recovers(wait_for_store(&cluster.uri("probe")).await).await;
        })
        .await;
    assert!(statuses.contains_key(&503) && statuses.contains_key(&504));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn replies_are_lost() {
    let (_lock, relay) = (lock_machine().await, Relay::start().await);
    let cluster = Cluster::replica_set(1).await;
    let proxy = Proxy::start(&cluster.nodes[0].host).await;
    let instances =
        Instance::pair(&format!("mongodb://{}/shop?directConnection=true", proxy.host), &relay)
            .await;
    let mut load = Load::start(instances.iter().map(|it| &*it.server)).await;
    for _ in rounds() {
        let enough = proxy.lost() + 40;
        proxy.lose_one_reply_in(13);
        eventually("lost replies", async || (proxy.lost() >= enough).then_some(())).await;
        proxy.lose_one_reply_in(0);
        load.assert_recovers(Instant::now()).await;
    }
    load.audit_and_verify(&format!("{} lost replies", proxy.lost()), &relay, &cluster.uri("shop"))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn chunks_move_on_a_sharded_cluster() {
    let (_lock, relay) = (lock_machine().await, Relay::start().await);
    let cluster = Cluster::sharded().await;
    for shard in &cluster.nodes[2..] {
        // Without this setting, a chunk cannot move back to a shard for 15 minutes.
        shard.admin(doc! { "setParameter": 1, "orphanCleanupDelaySecs": 0 }).await.unwrap();
    }
    let (uri, database) = (cluster.uri("shop"), cluster.database("shop").await);
    let instances = Instance::pair(&uri, &relay).await;
    let mut load = Load::start(instances.iter().map(|it| &*it.server)).await;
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
            let chunk_filter =
                doc! { "uuid": collection.get("uuid"), "$expr": { "$lte": ["$min.book", hash] } };
            let chunk =
                chunks.find_one(chunk_filter).sort(doc! { "min": -1 }).await.unwrap().unwrap();
            let to = if chunk.get_str("shard").unwrap() == "shard0" { "shard1" } else { "shard0" };
            let bounds = [chunk.get("min"), chunk.get("max")].to_vec();
            let command =
                doc! { "moveChunk": namespace, "bounds": bounds, "to": to, "_waitForDelete": true };
            // A shard aborts a move if it waits half a second for its lock, so the move is retried.
            let moved = eventually("a chunk to move", async || {
                let moved = cluster.nodes[0].admin(command.clone()).await;
                (!moved.as_ref().is_err_and(|it| it.to_string().contains("LockTimeout")))
                    .then_some(moved)
            });
            moved.await.unwrap();
            load.assert_recovers(Instant::now()).await;
        }
    }
    load.audit_and_verify("chunk moves", &relay, &uri).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Linux user namespaces: run scripts/test"]
async fn sqlite_recovers_from_a_full_disk() {
    let (_lock, relay) = (lock_machine().await, Relay::start().await);
    let (disk, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    // The small file system is visible only to the server, and is removed when the server exits.
    let script = r#"mount -t tmpfs -o size=128m tmpfs "$1" && exec "$0" serve --store "$1/shop.db" --config "$2""#;
    let server = Server::start(
        Command::new("unshare")
            .args(["-rm", "sh", "-c", script, BINARY])
            .args([disk.path(), relay.config.path()]),
    )
    .await;
    let on_disk =
        |name| format!("/proc/{}/root{}/{name}", server.process.id(), disk.path().display());
    let mut load = Load::start([&*server]).await;
    for _ in rounds() {
        let logged_errors = || server.process.output().matches("disk is full").count();
        let before = logged_errors();
        let filled = fs::write(on_disk("filler"), vec![1; 128 << 20]).unwrap_err();
        assert_eq!(filled.kind(), std::io::ErrorKind::StorageFull);
        eventually("a failed write", async || (logged_errors() > before).then_some(())).await;
        sleep(OUTAGE).await;
        server.get("/healthz").await.expect("200");
        fs::remove_file(on_disk("filler")).unwrap();
        load.assert_recovers(Instant::now()).await;
    }
    load.audit("a full disk", &relay).await;
    server.process.signal(Signal::SIGSTOP);
    for name in ["shop.db", "shop.db-wal"] {
        fs::write(copy.path().join(name), fs::read(on_disk(name)).unwrap()).unwrap();
    }
    verified(&copy.path().join("shop.db").display().to_string());
}
