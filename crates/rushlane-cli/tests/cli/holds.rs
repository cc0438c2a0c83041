//! What goes wrong between a claim and its payment. Every race is between two instances.

use std::time::Duration;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use rushlane_testkit::{Api, TestStore, eventually, on_both_stores};
use serde_json::json;
use tokio::time::sleep;

use crate::support::*;

on_both_stores!(
    a_late_payment_for_a_resold_unit_changes_no_stock,
    a_confirm_that_races_the_expiry_has_one_winner,
    repeated_and_stale_settlements_change_nothing,
    a_release_that_arrives_before_its_claim_wins,
    holds_expire_without_a_request_after_every_instance_was_down,
    another_instance_expires_the_holds_of_a_crashed_instance,
    a_code_is_redeemed_once_in_any_spelling_and_is_free_again_after_a_release,
);

async fn create_with_holds(api: &Api, total: u64, seconds: u64) {
    create(api, json!({ "items": [{ "sku": "x", "total": total }], "hold_seconds": seconds }))
        .await;
}

/// Waits by reading the store, so that no request prompts an instance to expire the holds.
async fn wait_until_nothing_is_held(store: &TestStore) {
    eventually("the holds to end", async || {
        (verified(&store.location)["totals"]["held"] == 0).then_some(())
    })
    .await;
}

async fn a_late_payment_for_a_resold_unit_changes_no_stock(store: TestStore) {
    let [a, b] = two_instances(&store).await;
    create(&a, json!({ "items": [{ "sku": "x", "total": 1 }] })).await;
    let slow = json!({ "user": "slow", "items": [{ "sku": "x" }], "hold_seconds": 1 });
    let held = a.put("/v1/sales/s/claims/slow", slow).await.expect("201");
    wait_until_nothing_is_held(&store).await;
    claim(&b, "quick", "quick").await.expect("201");
    let before = item(&b, "x").await;

    let refusal = settle(&a, "slow", "confirm").await.expect("409 hold_expired");
    assert_eq!(refusal["expired_at"], held["expires_at"]);
    let reacquire =
        async || a.post("/v1/sales/s/claims/slow/confirm", json!({ "reacquire": true })).await;
    reacquire().await.expect("409 sold_out");
    assert_eq!(item(&a, "x").await, before);
    b.put("/v1/sales/s/claims/quick/refunds/1", json!({ "restock": true })).await.expect("201");
    assert_eq!(reacquire().await.expect("200")["state"], "confirmed");
    assert_eq!(stock(&b).await, "0/0/1");
}

async fn a_confirm_that_races_the_expiry_has_one_winner(store: TestStore) {
    let servers = two_instances(&store).await;
    create_with_holds(&servers[0], 40, 2).await;
    assert_eq!(claim_batch(&servers[0], 0..40).await, "40 x 201");
    let held = servers[0].get("/v1/sales/s/claims/0").await.expect("200");
    let end: Timestamp = held["expires_at"].as_str().unwrap().parse().unwrap();
    let pay = async |id: usize| {
        let at = end + SignedDuration::from_millis(id as i64 * 5 - 150);
        sleep(at.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO)).await;
        settle(&servers[id % 2], id, "confirm").await
    };
    let answers = join_all((0..40).map(pay)).await;
    wait_until_nothing_is_held(&store).await;
    let mut sold = 0;
    for (id, answer) in answers.into_iter().enumerate() {
        let state = if answer.summary() == "409 hold_expired" { "expired" } else { "confirmed" };
        assert_eq!(servers[1].get(&format!("/v1/sales/s/claims/{id}")).await.body["state"], state);
        sold += u64::from(answer.status == 200);
    }
    assert_eq!(stock(&servers[0]).await, format!("{}/0/{sold}", 40 - sold));
    let events = event_types(&servers[1], "sales/s").await;
    let endings =
        events.iter().filter(|it| ["claim.confirmed", "claim.expired"].contains(&it.as_str()));
    assert_eq!(endings.count(), 40);
}

async fn repeated_and_stale_settlements_change_nothing(store: TestStore) {
    let servers = two_instances(&store).await;
    let [a, b] = &servers;
    create_with_holds(a, 5, 900).await;
    claim(a, "1", "u").await.expect("201");
    let later = Timestamp::from_second(Timestamp::now().as_second() + 3_600).unwrap();
    let extended = b.post("/v1/sales/s/claims/1/extend", json!({ "expires_at": later })).await;
    assert_eq!(extended.expect("200")["expires_at"], json!(later));
    assert_eq!(
        at_once((0..10).map(|it| settle(&servers[it % 2], "1", "confirm"))).await,
        "10 x 200"
    );
    assert_eq!((stock(a).await, &item(b, "x").await["version"]), ("4/0/1".to_owned(), &json!(3)));

    let refund = async |it: usize, id| {
        servers[it % 2]
            .put(&format!("/v1/sales/s/claims/1/refunds/{id}"), json!({ "restock": true }))
            .await
    };
    assert_eq!(at_once((0..10).map(|it| refund(it, "r"))).await, "9 x 200, 1 x 201");
    for answer in
        [settle(a, "1", "confirm").await, settle(b, "1", "release").await, refund(0, "again").await]
    {
        assert_eq!(answer.expect("409 wrong_state")["state"], "refunded");
    }
    assert_eq!(claim(b, "1", "u").await.expect("200")["state"], "refunded");
    assert_eq!(stock(b).await, "5/0/0");
    let expected = ["claim.held", "claim.extended", "claim.confirmed", "claim.refunded"];
    assert_eq!(event_types(a, "sales/s").await[2..], expected);
}

async fn a_release_that_arrives_before_its_claim_wins(store: TestStore) {
    let [a, b] = two_instances(&store).await;
    create_with_holds(&a, 50, 900).await;
    assert_eq!(settle(&a, "slow", "release").await.expect("200")["state"], "released");
    assert_eq!(claim(&b, "slow", "u").await.expect("409 wrong_state")["state"], "released");
    let race = async |id: u32| tokio::join!(claim(&a, id, id), settle(&b, id, "release")).1;
    assert_eq!(at_once((0..40).map(race)).await, "40 x 200");
    assert_eq!(stock(&a).await, "50/0/0");
    assert_eq!(claim_batch(&a, 100..120).await, "20 x 201");
    assert_eq!(a.list("/v1/sales/s/claims?state=released&limit=7").await.len(), 41);
    let held = a.get("/v1/sales/s/claims?state=held&limit=5").await.expect("200");
    assert_eq!(held["data"][4]["id"], "104");
    assert_eq!(verified(&store.location)["totals"]["available"], 30);
}

async fn holds_expire_without_a_request_after_every_instance_was_down(store: TestStore) {
    let server = serve(&store.location).await;
    create_with_holds(&server, 5_000, 6).await;
    // These are more holds than the sweeper reads in one page.
    for first in (0..4_000).step_by(1_000) {
        assert_eq!(claim_batch(&server, first..first + 1_000).await, "1000 x 201");
    }
    stop(server).await;
    let mut server = serve(&store.location).await;
    claim(&server, "past the watermark", "u").await.expect("201");
    server.process.kill();
    assert_ne!(verified(&store.location)["totals"]["held"], 0);

    let server = serve(&store.location).await;
    wait_until_nothing_is_held(&store).await;
    assert_eq!(stock(&server).await, "5000/0/0");
}

async fn another_instance_expires_the_holds_of_a_crashed_instance(store: TestStore) {
    let [mut crashing, _survivor] = two_instances(&store).await;
    create_with_holds(&crashing, 1, 1).await;
    claim(&crashing, "1", "u").await.expect("201");
    crashing.process.kill();
    wait_until_nothing_is_held(&store).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn holds_too_large_for_one_batch_all_expire() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    let skus = || (0..1_000).map(|sku| sku.to_string());
    let items: Vec<_> = skus().map(|sku| json!({ "sku": sku, "total": 99 })).collect();
    create(&server, json!({ "items": items, "hold_seconds": 5 })).await;
    let claim =
        json!({ "user": "u", "items": Vec::from_iter(skus().map(|sku| json!({ "sku": sku }))) });
    let hold = async |id: u32| server.put(&format!("/v1/sales/s/claims/{id}"), claim.clone()).await;
    assert_eq!(at_once((0..40).map(hold)).await, "40 x 201");
    stop(server).await;
    sleep(Duration::from_secs(5)).await;

    let _server = serve(&store.location).await;
    wait_until_nothing_is_held(&store).await;
    let file = rusqlite::Connection::open(&store.location).unwrap();
    let sql = "SELECT max(json_array_length(body, '$.events')) FROM journal WHERE body LIKE '%claim.expired%'";
    assert!(file.query_one(sql, [], |row| row.get::<_, u32>(0)).unwrap() <= 9);
}

async fn a_code_is_redeemed_once_in_any_spelling_and_is_free_again_after_a_release(
    store: TestStore,
) {
    let servers = two_instances(&store).await;
    let [a, b] = &servers;
    create_with_holds(a, 0, 900).await;
    a.put("/v1/sales/s/items/x/codes/1", json!({ "codes": ["SAVE-20"] })).await.expect("201");
    let generate =
        async |api: &Api| api.put("/v1/sales/s/items/x/codes/2", json!({ "generate": 70 })).await;
    let generated = generate(a).await.expect("201");
    assert_eq!(generate(b).await.expect("200"), generated);

    let redeem = async |id: usize| {
        let code = ["save20", " Save 20", "SAVE-20"][id % 3];
        let claim = json!({ "user": id.to_string(), "items": [{ "sku": "x", "code": code }] });
        servers[id % 2].put(&format!("/v1/sales/s/claims/typed{id}"), claim).await
    };
    assert_eq!(at_once((0..12).map(redeem)).await, "1 x 201, 11 x 409 code_unavailable");
    let declined = a.list("/v1/sales/s/claims?state=held").await.remove(0);
    settle(b, declined["id"].as_str().unwrap(), "release").await.expect("200");
    assert_eq!(redeem(12).await.expect("201")["items"][0]["codes"], json!(["SAVE-20"]));

    let answers = join_all((0..80).map(|id| claim(&servers[id % 2], id, id))).await;
    let mut given: Vec<_> =
        answers.iter().filter_map(|it| it.body["items"][0]["codes"][0].as_str()).collect();
    let mut made: Vec<_> =
        generated["codes"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    given.sort_unstable();
    made.sort_unstable();
    assert_eq!((given.len(), given), (70, made));
    assert_eq!(verified(&store.location)["totals"]["held"], 71);
}
