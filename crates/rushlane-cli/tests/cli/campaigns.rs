//! Limits, shared and timed stock, the waiting list and draws, on several instances and across crashes.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rushlane_testkit::{Api, TestStore, eventually, on_both_stores};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

on_both_stores!(
    limits_and_shared_stock_are_exact_on_two_instances,
    timed_stock_and_lapsed_units_reach_the_waiting_list_without_a_request_after_a_restart,
    another_instance_finishes_the_draw_of_one_that_crashed,
    only_a_sale_that_uses_a_new_rule_leaves_the_released_format,
);

fn export(store: &TestStore, list: &str) -> Vec<Value> {
    let output = run(&mut rushlane(
        &store.location,
        &format!("export sales/s --format jsonl --list {list}"),
    ));
    assert_eq!(output.code, 0, "{output:?}");
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

async fn put_claim(api: &Api, id: impl ToString, body: Value) -> rushlane_testkit::Answer {
    api.put(&format!("/v1/sales/s/claims/{}", id.to_string()), body).await
}

async fn limits_and_shared_stock_are_exact_on_two_instances(store: TestStore) {
    let servers = two_instances(&store).await;
    let ticket = |sku| json!({ "sku": sku, "total": 99, "uses": [{ "sku": "venue" }] });
    let items = json!([ticket("adult"), ticket("child"), { "sku": "venue", "total": 3 }]);
    create(&servers[0], json!({ "items": items, "limits": [{ "by": "phone", "max": 2 }] })).await;
    let buy = |number: usize, phone: String| {
        let mut body = basket(&number.to_string(), &[(["adult", "child"][number / 2 % 2], 1)]);
        body["identities"] = json!({ "phone": phone });
        put_claim(&servers[number % 2], number, body)
    };
    let one_phone = at_once((0..20).map(|number| buy(number, "138".to_owned()))).await;
    assert_eq!(one_phone, "2 x 201, 18 x 409 limit_reached");
    let last_seat = at_once((20..40).map(|number| buy(number, number.to_string()))).await;
    assert_eq!(last_seat, "1 x 201, 19 x 409 sold_out");

    let page = servers[1].get("/v1/sales/s/items?limit=1").await.expect("200");
    assert_eq!(
        [&page["data"][0]["sku"], &page["data"][0]["claimable"]],
        [&json!("adult"), &json!(0)]
    );
    assert_eq!(verified(&store.location)["totals"]["claims"], 3);
}

async fn timed_stock_and_lapsed_units_reach_the_waiting_list_without_a_request_after_a_restart(
    store: TestStore,
) {
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 0 }] })).await;
    for (id, hold_seconds) in [("slow", json!(1)), ("second", Value::Null), ("third", Value::Null)]
    {
        let body = json!({ "user": id, "items": [{ "sku": "x" }], "wait_seconds": 900, "hold_seconds": hold_seconds });
        assert_eq!(put_claim(&server, id, body).await.expect("201")["state"], "waiting");
    }
    let at = Timestamp::now() + SignedDuration::from_secs(3);
    let more = json!({ "items": [{ "sku": "x", "delta": 1 }], "at": at });
    server.put("/v1/sales/s/adjustments/more", more).await.expect("201");
    stop(server).await;

    let server = serve(&store.location).await;
    // Reading the store prompts no instance to do the work.
    let is_sold = async || (verified(&store.location)["totals"]["sold"] == 1).then_some(());
    eventually("the unit to reach the second claim", is_sold).await;
    let claims = server.list("/v1/sales/s/claims?limit=9").await;
    assert_eq!(
        json!(Vec::from_iter(claims.iter().map(|it| &it["state"]))),
        json!(["confirmed", "expired", "waiting"])
    );
    assert_eq!(server.get("/v1/sales/s/claims/third").await.expect("200")["ahead"], 0);
    assert_eq!(export(&store, "adjustments")[0]["state"], "applied");
}

async fn another_instance_finishes_the_draw_of_one_that_crashed(store: TestStore) {
    let [mut first, second] = two_instances(&store).await;
    let items = json!([{ "sku": "x", "total": 1_500 }]);
    let sale =
        json!({ "items": items, "ends_at": "2100-01-01T00:00:00Z", "draw": { "source": "dice" } });
    create(&first, sale).await;
    for (server, numbers) in [(&first, 1_000..2_000), (&second, 0..1_000)] {
        assert_eq!(claim_batch(server, numbers).await, "1000 x 201");
    }
    let (path, seed) = ("/v1/sales/s/draws/d", json!({ "seed": "种子" }));
    first.put(path, seed.clone()).await.expect("409 not_ended");
    patch(&first, "/v1/sales/s", "*", json!({ "ends_at": "2020-01-01T00:00:00Z" }))
        .await
        .expect("200");
    let published = second.list("/v1/sales/s/entries?limit=700").await;
    let mut ids = Vec::from_iter(published.iter().map(|id| id.as_str().unwrap()));
    first.put(path, seed).await.expect("201");
    first.process.kill();

    let done = eventually("the draw to be done", async || {
        tokio::time::sleep(Duration::from_millis(200)).await;
        Some(second.get(path).await.expect("200")).filter(|draw| draw["state"] == "done")
    });
    let hash = hex::encode(Sha256::digest(ids.join("\n") + "\n"));
    let figures = done.await;
    assert_eq!(json!(second.list("/v1/sales/s/draws?limit=1").await), json!([figures]));
    assert_eq!(
        json!(["entries", "entries_sha256", "winners"].map(|it| &figures[it])),
        json!([2_000, hash, 1_500])
    );
    ids.sort_by_key(|id| Sha256::digest(format!("种子\n{id}")));
    ids.truncate(1_500);
    ids.sort_unstable();
    second.get("/v1/sales/s/claims?draw=other").await.expect("404 not_found");
    let winners = second.list("/v1/sales/s/claims?draw=d&limit=1000").await;
    assert_eq!(Vec::from_iter(winners.iter().map(|it| it["id"].as_str().unwrap())), ids);
    assert_eq!(
        (export(&store, "entries").len(), &verified(&store.location)["totals"]["sold"]),
        (2_000, &json!(1_500))
    );
}

async fn only_a_sale_that_uses_a_new_rule_leaves_the_released_format(store: TestStore) {
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 0 }], "hold_seconds": 900, "timezone": "UTC", "limits": [] })).await;
    let codes = |id: &str, body| {
        let (server, path) = (&server, format!("/v1/sales/s/items/x/codes/{id}"));
        async move { server.put(&path, body).await.expect("201") }
    };
    assert_eq!(
        codes("add", json!({ "codes": ["aB1", "Ab1", "c2"] })).await["merged"][0]["same_as"],
        "aB1"
    );
    claim(&server, "1", "u").await.expect("201");
    assert!(settle(&server, "1", "confirm").await.expect("200")["confirmed_at"].is_string());
    assert!(has_entries_of_format(&store, 3, 0).await);

    assert_eq!(codes("leak", json!({ "withdraw": ["AB1", "C2"] })).await["taken"][0]["claim"], "1");
    assert!(has_entries_of_format(&store, 3, 1).await);
    let listed = json!([
        { "sku": "x", "code": "aB1", "state": "taken", "claim": "1" },
        { "sku": "x", "code": "c2", "state": "withdrawn" },
    ]);
    assert_eq!(json!(export(&store, "codes")), listed);
    stop(server).await;
    assert_eq!(verified(&store.location)["totals"]["total"], 1);
}
