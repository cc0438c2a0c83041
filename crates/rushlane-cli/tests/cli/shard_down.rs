//! One of two shards is down, and the books on the other shard keep working.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use mongodb::bson::{Document, doc};
use rushlane_testkit::{Api, Cluster, Node, Process, Receiver, eventually};
use serde_json::json;

use crate::support::*;

const SALES: usize = 24;

/// Returns the distinct values of `field` in the part of a collection that is on one shard.
async fn values_on(shard: &Node, collection: &str, field: &str) -> BTreeSet<String> {
    let client = mongodb::Client::with_uri_str(format!("mongodb://{}", shard.host)).await.unwrap();
    let collection = client.database("shop").collection::<Document>(collection);
    let values = collection.distinct(field, doc! {}).await.unwrap();
    values.iter().map(|value| value.as_str().unwrap().to_owned()).collect()
}

/// Holds one unit for `seconds` by the store's clock, and returns the HTTP status.
async fn hold(api: &Api, book: &str, id: &str, seconds: u64) -> u16 {
    let order = json!({ "user": id, "items": [{ "sku": "x" }], "hold_seconds": seconds });
    api.put(&format!("/v1/{book}/claims/{id}"), order).await.status
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn on_a_sharded_cluster_claims_expiry_relays_and_readiness_work_with_one_shard_down() {
    let mut cluster = Cluster::sharded().await;
    let uri = cluster.uri("shop");
    let server = rushlane_testkit::Server::start(&mut rushlane(&uri, "serve --max-wait 4s")).await;
    for number in 0..SALES {
        let sale = json!({ "items": [{ "sku": "x", "total": 99 }] });
        let path = format!("/v1/sales/t{number}");
        eventually("a sale", async || {
            (server.put(&path, sale.clone()).await.status < 300).then_some(())
        })
        .await;
    }
    let receiver = Receiver::start().await;
    let _relay = Process::spawn(&mut relay_to(&uri, &receiver));
    eventually("the relay", async || (receiver.accepted().len() >= SALES * 2).then_some(())).await;
    let wait_for_relayed = async |kind: &str, id: &str, books: &BTreeSet<String>| {
        eventually(&format!("{kind} of {id}"), async || {
            let events = receiver.accepted();
            let events = events.iter().filter(|it| it["type"] == kind && it["data"]["id"] == id);
            let seen = events.map(|it| it["book"].as_str().unwrap().to_owned());
            books.is_subset(&seen.collect()).then_some(())
        })
        .await;
    };

    // One of the two rounds takes down the shard with the relay's own records.
    for (dead, alive) in [(2, 3), (3, 2)] {
        let healthy = values_on(&cluster.nodes[alive], "rushlane_journal", "book").await;
        let unreachable = values_on(&cluster.nodes[dead], "rushlane_journal", "book").await;
        assert!(healthy.len() > 3 && unreachable.len() > 3);
        let (before, during) = (format!("before-{dead}"), format!("during-{dead}"));
        for book in &unreachable {
            eventually("a hold", async || {
                (hold(&server, book, &before, 3).await < 300).then_some(())
            })
            .await;
        }
        cluster.nodes[dead].process.kill();

        // Buyers keep trying the unreachable books. Without a limit, those calls would use up the
        // whole connection pool.
        let use_unreachable_books = async {
            loop {
                let claims = unreachable.iter().map(|book| hold(&server, book, "lost", 1));
                let statuses = join_all(claims).await;
                assert!(statuses.iter().all(|it| matches!(it, 503 | 504)), "{statuses:?}");
            }
        };
        let use_healthy_books = async {
            eventually("the outage to be noticed", async || {
                let output = server.process.output();
                (output.matches("going on with the others").count()
                    > output.matches("answers again").count())
                .then_some(())
            })
            .await;
            // A hold this long is checkpointed first, so that only the sweeper can end it.
            let holds = healthy.iter().map(|book| {
                eventually("a hold", async || {
                    (hold(&server, book, &during, 3).await < 300).then_some(())
                })
            });
            join_all(holds).await;
            wait_for_relayed("claim.expired", &during, &healthy).await;
            for round in 0..3 {
                server.get("/readyz").await.expect("200");
                for book in &healthy {
                    assert_eq!(hold(&server, book, &format!("{during}-{round}"), 900).await, 201);
                }
            }
        };
        tokio::select! {
            () = use_unreachable_books => {}
            () = use_healthy_books => {}
        }
        // `verify` must not skip the books that it cannot reach and report success.
        let audit = Process::spawn(&mut rushlane(&uri, "verify"));
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        assert!(!audit.output().contains(": ok"), "{}", audit.output());
        drop(audit);

        cluster.nodes[dead].restart();
        wait_for_relayed("claim.expired", &before, &unreachable).await;
    }
    verified(&uri);
}
