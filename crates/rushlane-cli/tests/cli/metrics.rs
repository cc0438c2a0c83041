//! `/metrics`, and the routes that the console reads.

use std::collections::HashMap;

use rushlane_testkit::{Api, Server, TestStore, eventually, free_port, on_both_stores};
use serde_json::json;

use crate::support::*;

on_both_stores!(
    metrics_count_what_happened_under_bounded_labels,
    the_latest_events_are_the_end_of_the_feed
);

pub async fn scrape(api: &Api) -> HashMap<String, f64> {
    let text = api.get("/metrics").await.text;
    let samples = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.rsplit_once(' ').unwrap());
    samples
        .map(|(name, value)| {
            (name.trim_start_matches("rushlane_").to_owned(), value.parse().unwrap())
        })
        .collect()
}

async fn metrics_count_what_happened_under_bounded_labels(store: TestStore) {
    let config = tempfile::NamedTempFile::new().unwrap();
    let relay =
        format!("[[relays]]\nname = 'dead'\nto = 'redis://127.0.0.1:{}/?stream=a'", free_port());
    std::fs::write(&config, relay).unwrap();
    let server = Server::start(
        rushlane(&store.location, "serve --max-wait 15s --config").arg(config.path()),
    )
    .await;
    create_one_each(&server, 5).await;
    assert_eq!(claim_batch(&server, 0..8).await, "5 x 201, 3 x 409");
    claim(&server, 0, 0).await.expect("200");
    server.get("/private-name").await.expect("404 not_found");
    server.put("/v1/sales/private-name/claims/1", json!(1)).await.expect("400 invalid_request");

    let lag = r#"relay_lag_seconds{relay="dead"}"#;
    let metrics = eventually("the relay's lag", async || {
        Some(scrape(&server).await).filter(|it| it[lag] > 1.1)
    })
    .await;
    for (name, value) in [
        (r#"outcomes_total{family="sales",outcome="won"}"#, 5.0),
        (r#"outcomes_total{family="sales",outcome="sold_out"}"#, 3.0),
        (r#"outcomes_total{family="sales",outcome="replayed"}"#, 1.0),
        (r#"http_requests_total{route="attempt",status="400"}"#, 1.0),
        (r#"http_request_seconds_bucket{le="+Inf",route="batch"}"#, 1.0),
        (r#"relay_active{relay="dead"}"#, 1.0),
        ("batch_size_count", 2.0),
        ("open_books", 1.0),
    ] {
        assert_eq!(metrics.get(name), Some(&value), "{name}");
    }
    assert_eq!(metrics["pool_wait_seconds_count"] > 0.0, store.database().await.is_some());
    assert!(!metrics.keys().any(|name| name.contains("private")));

    let sum = async |name| -> u64 {
        let activity = server.get("/v1/sales/s/activity").await.expect("200");
        activity["seconds"].as_array().unwrap().iter().map(|it| it[name].as_u64().unwrap()).sum()
    };
    eventually("the second to end", async || (sum("replayed").await == 1).then_some(())).await;
    assert_eq!([sum("won").await, sum("refused").await], [5, 3]);

    let (unsaved, mut id) = (async || scrape(&server).await["checkpoint_lag_ratio"], 100);
    eventually("an entry that is not checkpointed", async || {
        id += 1;
        settle(&server, id, "release").await.expect("200");
        (unsaved().await > 0.0).then_some(())
    })
    .await;
    eventually("the checkpoint", async || (unsaved().await == 0.0).then_some(())).await;
}

async fn the_latest_events_are_the_end_of_the_feed(store: TestStore) {
    let server = serve(&store.location).await;
    server.get("/v1/sales/s/events?latest=true").await.expect("404 not_found");
    create(&server, json!({ "items": [{ "sku": "x", "total": 99 }], "hold_seconds": 99 })).await;
    for first in [0, 4, 8] {
        claim_batch(&server, first..first + 4).await;
        settle(&server, first, "confirm").await.expect("200");
    }
    let all = server.get("/v1/sales/s/events").await.expect("200");
    let events = all["data"].as_array().unwrap();
    for limit in [1, 3, 7, 17, 100] {
        let latest = server
            .get(&format!("/v1/sales/s/events?latest=true&limit={limit}"))
            .await
            .expect("200");
        assert_eq!(
            latest,
            json!({ "data": events[events.len().saturating_sub(limit)..], "next": all["next"] })
        );
    }
    server.get("/v1/sales/s/events?latest=true&after=0").await.expect("400 invalid_request");
}

#[tokio::test(flavor = "multi_thread")]
async fn refusals_are_counted_also_inside_batches() {
    let (store, secret) = (TestStore::sqlite(), "a-secret-of-the-tests");
    let mut command = rushlane(&store.location, "serve --max-wait 15s --user-rate 1");
    let server = Server::start(command.env("RUSHLANE_KEYS", format!("all:admin:{secret}"))).await;
    let api = server.with_header("authorization", &format!("Bearer {secret}"));
    let refused = async || {
        let metrics = scrape(&api).await;
        [400, 401, 403, 413, 415, 429]
            .map(|status| metrics[&format!(r#"refused_total{{status="{status}"}}"#)])
    };
    assert_eq!(refused().await, [0.0; 6]);
    create_one_each(&api, 5).await;
    claim(&server, 1, 1).await.expect("401 unauthorized");
    api.put("/v1/sales/s/claims/1", json!(1)).await.expect("400 invalid_request");
    let bad = json!({ "method": "PUT", "path": "/v1/sales/s/claims/1", "body": {} });
    api.post("/v1/batch", json!({ "requests": [bad, 1] })).await.expect("200");
    let of_one_user = |id| json!({ "id": id, "user": "u", "items": [{ "sku": "x" }] });
    api.post("/v1/sales/s/batch", json!({ "claims": [of_one_user("a"), of_one_user("b"), {}] }))
        .await
        .expect("200");
    assert!(until_closed(connect(&server, "not http\r\n\r\n").await).await.contains(" 400 "));
    eventually("the counts", async || {
        (refused().await == [5.0, 1.0, 0.0, 0.0, 0.0, 1.0]).then_some(())
    })
    .await;
}
