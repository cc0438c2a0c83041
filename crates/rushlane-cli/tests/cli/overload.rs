//! The server under overload: too many requests or connections, slow clients, and a store that does
//! not answer.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use rushlane_testkit::{Cluster, Server, Signal, TestStore, eventually};
use serde_json::json;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_rate_limited_claim_takes_no_stock() {
    let store = TestStore::sqlite();
    let file = format!("{}.toml", store.location);
    let keys = r#"keys = [
        { name = "free", secret = "free-0123456789abcdef", scopes = ["admin"] },
        { name = "slow", secret = "slow-0123456789abcdef", scopes = ["claim"], rate = 3 }]"#;
    std::fs::write(&file, keys).unwrap();
    let server =
        Server::start(rushlane(&store.location, "serve --user-rate 2 --config").arg(file)).await;
    let [free, slow] = ["free", "slow"].map(|name| {
        server.with_header("authorization", &format!("Bearer {name}-0123456789abcdef"))
    });
    create(&free, json!({ "items": [{ "sku": "x", "total": 1_000 }] })).await;

    assert_eq!(claim_batch(&slow, 0..10).await, "3 x 201, 7 x 429");
    let mut wins = 3;
    let limited = loop {
        let answer = claim(&free, format!("eager{wins}"), "eager").await;
        if answer.status != 201 {
            break answer;
        }
        wins += 1;
    };
    assert_eq!(limited.headers["retry-after"], "1");
    limited.expect("429 rate_limited");
    claim(&free, "calm", "calm").await.expect("201");
    assert!(wins >= 5 && item(&free, "x").await["sold"] == wins + 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn slow_and_idle_connections_are_closed() {
    let store = TestStore::sqlite();
    let server = Server::start(&mut rushlane(&store.location, "serve --idle-timeout 300ms")).await;
    for (sent, answer) in [
        ("", ""),
        ("GET /healthz HTTP/1.1\r\nHo", ""),
        ("GET /healthz HTTP/1.1\r\n\r\n", "HTTP/1.1 200"),
        ("PUT /v1/sales/s HTTP/1.1\r\nContent-Length: 99\r\n\r\n{", "HTTP/1.1 408"),
    ] {
        let received = until_closed(connect(&server, sent).await).await;
        assert_eq!(received.get(..12).unwrap_or_default(), answer, "{sent:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_full_of_connections_still_passes_its_health_check() {
    let store = TestStore::sqlite();
    let server = Server::start(&mut rushlane(&store.location, "serve --max-connections 2")).await;
    // These connections also exceed the extra slots that the server keeps for sending refusals.
    let idle_connections = join_all((0..300).map(|_| connect(&server, ""))).await;
    server.get("/healthz").await.expect("200");
    server.get("/v1/sales").await.expect("503 overloaded");
    drop(idle_connections);
    eventually("free capacity", async || {
        (server.get("/v1/sales").await.status == 200).then_some(())
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn unread_answers_cannot_fill_the_memory() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    let item = |sku: u32| json!({ "sku": sku.to_string(), "total": 1, "metadata": { "a": "a".repeat(4_000) } });
    create(&server, json!({ "items": Vec::from_iter((0..1_000).map(item)) })).await;
    let (path, mut readers) = ("/v1/sales/s/items?limit=1000", Vec::new());
    loop {
        // The socket buffers can hold all of the first response, so each reader asks for two.
        let reader = connect(&server, &format!("GET {path} HTTP/1.1\r\n\r\n").repeat(2)).await;
        let mut start = [0; 12];
        reader.peek(&mut start).await.unwrap();
        if start.ends_with(b"503") {
            break;
        }
        readers.push(reader);
        assert!(readers.len() < 40);
    }
    server.get("/v1/sales/s/items?limit=1").await.expect("200");
    // A batch is still served. Its claims get 404 because the sale has no item `x`.
    assert_eq!(claim_batch(&server, 0..1_000).await, "1000 x 404");
    drop(readers);
    eventually("free capacity", async || (server.get(path).await.status == 200).then_some(()))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn every_request_is_answered_while_a_frozen_store_blocks_the_pool() {
    let cluster = Cluster::replica_set(1).await;
    let flags = "serve --pool-size 1 --pool-wait 100ms --max-wait 1s";
    let server = Server::start(&mut rushlane(&cluster.uri("shop"), flags)).await;
    let sale = json!({ "items": [{ "sku": "x", "total": 100 }] });
    eventually("the sale", async || {
        (server.put("/v1/sales/s", sale.clone()).await.status < 300).then_some(())
    })
    .await;
    cluster.nodes[0].process.signal(Signal::SIGSTOP);

    let claims = join_all((0..50).map(|id| claim(&server, id, id)));
    let (answers, health) = tokio::join!(claims, server.get("/healthz"));
    health.expect("200");
    server.get("/readyz").await.expect("503 store_unavailable");
    server.get("/v1/sales").await.expect("503 store_unavailable");
    server.get("/healthz").await.expect("200");
    // The log records one cause a second, from whichever call fails first, so this may take a few
    // tries.
    eventually("the pool's own error", async || {
        join_all((0..4).map(|_| server.get("/readyz"))).await;
        server.process.output().contains("no connection was free").then_some(())
    })
    .await;

    cluster.nodes[0].process.signal(Signal::SIGCONT);
    eventually("service", async || (claim(&server, "later", "u").await.status < 300).then_some(()))
        .await;
    for (id, answer) in answers.into_iter().enumerate().filter(|(_, answer)| answer.status != 504) {
        assert_eq!(answer.headers["retry-after"], "1");
        answer.expect("503 store_unavailable");
        // The calls that were blocked are still finishing on the single connection, so a read may
        // get 503.
        let path = format!("/v1/sales/s/claims/{id}");
        let read = async || Some(server.get(&path).await).filter(|it| it.status != 503);
        eventually("a read", read).await.expect("404 not_found");
    }
}

/// With 64 MiB, 8,192 claims may wait in the instance.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn batches_beyond_the_queue_limit_are_refused_on_arrival_and_another_sale_still_gets_in() {
    let cluster = Cluster::replica_set(1).await;
    let flags = "serve --memory 64MiB --max-wait 30s";
    let server = Server::start(&mut rushlane(&cluster.uri("shop"), flags)).await;
    for path in ["/v1/sales/s", "/v1/sales/quiet"] {
        server.put(path, json!({ "items": [{ "sku": "x", "total": 20_000 }] })).await.expect("201");
    }
    let batch = |number: u32| claim_batch(&server, number * 1_000..(number + 1) * 1_000);
    cluster.nodes[0].process.signal(Signal::SIGSTOP);
    let mut batches = FuturesUnordered::from_iter((0..12).map(batch));
    for _ in 0..3 {
        assert_eq!(batches.next().await.unwrap(), "1000 x 503");
    }
    assert_eq!(batch(12).await, "1000 x 503");

    let quiet = server.put("/v1/sales/quiet/claims/1", basket("u", &[("x", 1)]));
    let resume = async {
        sleep(Duration::from_millis(500)).await;
        cluster.nodes[0].process.signal(Signal::SIGCONT);
    };
    tokio::join!(quiet, resume).0.expect("201");
    batches.count().await;
    let sold = server.get("/v1/sales/s/items/x").await.expect("200")["sold"].as_u64().unwrap();
    assert!((8_192..=9_000).contains(&sold), "{sold}");
    let refused = format!("outcome=\"overloaded\"}} {}", 13_000 - sold);
    assert!(server.get("/metrics").await.text.contains(&refused));
}
