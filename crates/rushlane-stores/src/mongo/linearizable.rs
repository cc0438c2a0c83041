//! Tests a behaviour that MongoDB's manual does not promise: a linearizable read of a range misses
//! nothing that was acknowledged before it began. `scripts/test` runs these tests on each supported
//! version.

use std::time::Duration;

use mongodb::Client;
use mongodb::bson::{Document, doc};
use rushlane_core::Millis;
use rushlane_engine::Store;
use rushlane_engine::store::{BASE_FORMAT, BookId, Entry, EntryRange, Link};
use rushlane_testkit::{Cluster, Node, Signal, eventually};
use tokio::time::{sleep, timeout};

use super::MongoStore;
use crate::StoreOptions;

async fn open(uri: &str) -> MongoStore {
    // After an election, a majority can take a while to form again.
    eventually("a store", async || MongoStore::open(uri, &StoreOptions::default(), &[]).await.ok())
        .await
}

/// Opens a store that connects directly to this member, even once it is no longer the primary.
async fn open_on(node: &Node) -> MongoStore {
    open(&format!("mongodb://{}/shop?directConnection=true", node.host)).await
}

/// Appends entry `n` to the book `f/1`, and registers the book `f/n`.
async fn write(store: &MongoStore, n: u64) {
    let (link, at, body) = (Link { n, token: 1 }, Millis(0), "{}".into());
    let entry = Entry { format: BASE_FORMAT, link, previous: 1, at, ticket: 0, body };
    eventually("a write", async || {
        store.append(&[("f/1".into(), entry.clone())]).await.ok()?;
        store.register(&[BookId::new("f", &n.to_string())]).await.ok()
    })
    .await;
}

/// How many entries, and how many books, the two range reads find from number `from` on.
async fn read(store: &MongoStore, from: u64) -> [Option<usize>; 2] {
    let (after, wait) = ((from - 1).to_string(), Duration::from_secs(2));
    // Two ranges make the query that a group of books would.
    let ranges = [from, from + 1].map(|from| ("f/1".into(), EntryRange::tail(from, 9)));
    let links = timeout(wait, store.links(&ranges));
    let (links, books) = tokio::join!(links, timeout(wait, store.books("f", &after, 9)));
    [
        links.ok().and_then(|it| Some(it.ok()?[0].len())),
        books.ok().and_then(|it| Some(it.ok()?.len())),
    ]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_range_read_needs_a_majority_and_a_deposed_primary_never_answers_with_old_data() {
    let mut cluster = Cluster::replica_set(3).await;
    let primary = cluster.primary().await;
    let old = open_on(&cluster.nodes[primary]).await;
    write(&old, 1).await;
    write(&old, 2).await;
    assert_eq!([read(&old, 1).await, read(&old, 3).await], [[Some(2); 2], [Some(0); 2]]);

    let secondaries = || cluster.nodes.iter().filter(|it| it.host != cluster.nodes[primary].host);
    let stop_replication = async |mode: &str| {
        for node in secondaries() {
            let command = doc! { "configureFailPoint": "stopReplProducer", "mode": mode };
            node.admin(command).await.unwrap();
        }
    };
    stop_replication("alwaysOn").await;
    assert_eq!(tokio::join!(read(&old, 1), read(&old, 3)), ([None; 2], [None; 2]));
    // A majority read still answers, which shows that the read concern is what blocked the other
    // reads.
    assert_eq!(old.entries(&[("f/1".into(), EntryRange::tail(1, 9))]).await.unwrap()[0].len(), 2);
    stop_replication("off").await;
    write(&old, 3).await;
    assert_eq!(read(&old, 1).await, [Some(3); 2]);

    cluster.nodes[primary].process.signal(Signal::SIGSTOP);
    // A secondary can stay attached to its frozen sync source for minutes, which leaves the new
    // primary without a majority. A restart makes it choose a source again.
    let mut survivors = Vec::new();
    for (_, node) in cluster.nodes.iter_mut().enumerate().filter(|(index, _)| *index != primary) {
        node.restart();
        survivors.push(node.host.clone());
    }
    write(&open(&format!("mongodb://{}/shop?replicaSet=rs0", survivors.join(","))).await, 4).await;
    // The reads wait in the old primary's sockets, and it resumes believing that it is still the
    // primary.
    let wake = async {
        sleep(Duration::from_millis(200)).await;
        cluster.nodes[primary].process.signal(Signal::SIGCONT);
    };
    let (found, ()) = tokio::join!(read(&old, 1), wake);
    assert!(found.iter().all(|count| count.is_none_or(|count| count == 4)), "{found:?}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn on_a_sharded_cluster_each_shard_that_is_read_confirms_that_it_has_a_majority() {
    let cluster = Cluster::sharded().await;
    let store = open(&cluster.uri("shop")).await;
    write(&store, 1).await;
    // The confirmation is a no-op write of the shard, which the read waits for.
    let confirmations = async || {
        let mut counts = Vec::new();
        for shard in &cluster.nodes[2..] {
            let client = Client::with_uri_str(format!("mongodb://{}", shard.host)).await.unwrap();
            let oplog = client.database("local").collection::<Document>("oplog.rs");
            counts
                .push(oplog.count_documents(doc! { "o.msg": "linearizable read" }).await.unwrap());
        }
        counts
    };
    let before = confirmations().await;
    assert_eq!(read(&store, 1).await, [Some(1); 2]);
    let mut added: Vec<_> = confirmations().await.iter().zip(before).map(|(a, b)| a - b).collect();
    added.sort_unstable();
    // The list of books goes to both shards, and the journal's range to one.
    assert_eq!(added, [1, 2]);
}
