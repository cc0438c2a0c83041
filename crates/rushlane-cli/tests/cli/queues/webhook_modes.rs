//! Webhooks that are sent several at once, or in batches.

use std::collections::HashSet;
use std::time::Duration;

use rushlane_testkit::{Delivery, Process, Receiver, Server, TestStore, eventually};
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::SECRET;
use crate::support::*;

/// Holds and confirms each of 100 claims, so that the two events of a claim are neighbours.
async fn sell(store: &TestStore) -> Server {
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 999 }], "hold_seconds": 900 })).await;
    let order = |id| {
        let path = format!("/v1/sales/s/claims/{id}");
        let confirm = json!({ "method": "POST", "path": format!("{path}/confirm") });
        [json!({ "method": "PUT", "path": path, "body": basket("u", &[("x", 1)]) }), confirm]
    };
    let requests = Vec::from_iter((0..100).flat_map(order));
    server.post("/v1/batch", json!({ "requests": requests })).await.expect("200");
    server
}

fn relay(store: &TestStore, receiver: &Receiver, flags: &str) -> Process {
    let command = format!("relay --to {} --secret {SECRET} --types claim.* {flags}", receiver.url);
    Process::spawn(&mut rushlane(&store.location, &command))
}

fn is_event(event: &Value, kind: &str, id: &str) -> bool {
    event["type"] == kind && event["data"]["id"] == id
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_webhooks_keep_each_claims_order_and_a_failure_repeats_nothing_else() {
    const LATENCY: Duration = Duration::from_millis(50);
    let (store, receiver) = (TestStore::sqlite(), Receiver::start().await);
    let _server = sell(&store).await;
    receiver.delay(LATENCY);
    receiver.answer(|event, earlier| match earlier {
        0 if is_event(event, "claim.held", "30") => (429, &[("retry-after", "1")]),
        0 | 1 if is_event(event, "claim.held", "33") => (500, &[]),
        _ => (200, &[]),
    });
    let _relay = relay(&store, &receiver, "--concurrency 8");
    eventually("every event", async || (receiver.accepted().len() >= 200).then_some(())).await;

    let deliveries = receiver.deliveries();
    let attempts = |kind, id: &str| -> Vec<&Delivery> {
        deliveries.iter().filter(|it| is_event(&it.event, kind, id)).collect()
    };
    for id in (0..100).map(|id| id.to_string()) {
        let (held, confirmed) = (attempts("claim.held", &id), attempts("claim.confirmed", &id));
        assert!(confirmed[0].at >= held.last().unwrap().at + LATENCY, "claim {id}");
    }
    assert_eq!((deliveries.len(), receiver.most_at_once()), (203, 8));
    let limited = attempts("claim.held", "30");
    assert!(limited[1].at - limited[0].at >= Duration::from_secs(1));
}

#[tokio::test(flavor = "multi_thread")]
async fn with_concurrency_a_killed_relay_skips_no_event() {
    let (store, receiver) = (TestStore::sqlite(), Receiver::start().await);
    let _server = sell(&store).await;
    receiver.answer(|event, _| (if is_event(event, "claim.held", "50") { 503 } else { 200 }, &[]));
    let first = relay(&store, &receiver, "--concurrency 16");
    eventually("a failure", async || first.output().contains("503").then_some(())).await;
    assert!(receiver.has_accepted(|it| is_event(it, "claim.held", "51")));
    assert!(!receiver.has_accepted(|it| is_event(it, "claim.confirmed", "50")));
    drop(first);

    receiver.answer(|_, _| (200, &[]));
    let _second = relay(&store, &receiver, "--concurrency 16");
    let distinct =
        || HashSet::<_>::from_iter(receiver.accepted().iter().map(|it| it["id"].to_string()));
    eventually("every event", async || (distinct().len() == 200).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn batches_are_signed_and_in_order_and_only_a_refused_event_is_set_aside() {
    fn events(body: &Value) -> &[Value] {
        body["events"].as_array().unwrap()
    }
    let (store, receiver) = (TestStore::sqlite(), Receiver::start().await);
    let server = sell(&store).await;
    receiver.answer(|body, _| {
        let has_bad_event = events(body).iter().any(|it| is_event(it, "claim.confirmed", "70"));
        (if has_bad_event { 400 } else { 200 }, &[])
    });
    let _relay = relay(&store, &receiver, "--batch 64 --set-aside-after 300ms");
    let ids =
        || Vec::from_iter(receiver.accepted().iter().flat_map(events).map(|it| it["id"].clone()));
    let delivered =
        eventually("the events", async || Some(ids()).filter(|it| it.len() >= 199)).await;

    let mut expected = server.get("/v1/sales/s/events?limit=1000").await.body["data"].take();
    let expected = expected.as_array_mut().unwrap();
    expected.retain(|it| it["data"]["user"] == "u" && !is_event(it, "claim.confirmed", "70"));
    assert_eq!(delivered, Vec::from_iter(expected.iter().map(|it| it["id"].clone())));
    let first = &receiver.deliveries()[0];
    assert_eq!(
        (events(&first.event).len(), &first.event["events"][0]["book"]),
        (64, &json!("sales/s"))
    );
    Webhook::new(SECRET).unwrap().verify(&first.bytes, &first.headers).unwrap();
}

#[test]
fn settings_that_do_not_fit_the_target_are_refused() {
    let (store, hook) = (TestStore::sqlite(), format!("--to http://127.0.0.1:1 --secret {SECRET}"));
    for (flags, cause) in [
        (format!("{hook} --concurrency 0"), "from 1 to 1000"),
        (format!("{hook} --batch 1001"), "from 1 to 1000"),
        (format!("{hook} --batch 2 --concurrency 2"), "either a concurrency or a batch size"),
        ("--to redis://127.0.0.1:1/?stream=s --batch 2".to_owned(), "only a webhook takes"),
    ] {
        run(&mut rushlane(&store.location, &format!("relay {flags}"))).could_not_run(cause);
    }
}
