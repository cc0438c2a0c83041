//! Ledgers, used as wallets. Every race is between two instances.

use mongodb::bson::doc;
use rushlane_testkit::{Answer, Api, TestStore, eventually, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;
use crate::tampering::update;

on_both_stores!(
    only_one_of_five_debits_succeeds_when_the_balance_covers_one,
    many_wallets_pay_one_merchant,
    a_held_transfer_is_settled_refunded_or_expires,
    bad_transfers_name_their_cause_and_change_nothing,
);

/// Creates the ledger `l`, with the accounts `bank` and `shop`, and wallets that have 100 each.
pub async fn create_wallets(api: &Api, wallets: &[&str]) {
    api.put("/v1/ledgers/l", json!({ "currency": "CNY", "scale": 2 })).await.expect("201");
    api.put("/v1/ledgers/l/accounts/bank", json!({ "floor": null })).await.expect("201");
    api.send("PUT", "/v1/ledgers/l/accounts/shop", "").await.expect("201");
    for wallet in wallets {
        api.put(&format!("/v1/ledgers/l/accounts/{wallet}"), json!({})).await.expect("201");
        put_transfer(api, wallet, json!({ "from": "bank", "to": wallet, "amount": 100 }))
            .await
            .expect("201");
    }
}

async fn put_transfer(api: &Api, id: impl ToString, transfer: Value) -> Answer {
    api.put(&format!("/v1/ledgers/l/transfers/{}", id.to_string()), transfer).await
}

fn payment(from: &str, amount: u64) -> Value {
    json!({ "from": from, "to": "shop", "amount": amount })
}

/// Returns an account as `balance/held/available`.
async fn balances(api: &Api, account: &str) -> String {
    let account = api.get(&format!("/v1/ledgers/l/accounts/{account}")).await.expect("200");
    format!("{}/{}/{}", account["balance"], account["held"], account["available"])
}

async fn only_one_of_five_debits_succeeds_when_the_balance_covers_one(store: TestStore) {
    let servers = two_instances(&store).await;
    create_wallets(&servers[0], &["ann"]).await;
    let debit = |id: usize| put_transfer(&servers[id % 2], id, payment("ann", 60));
    assert_eq!(at_once((0..5).map(debit)).await, "1 x 201, 4 x 409 insufficient_funds");
    put_transfer(&servers[1], "more", json!({ "from": "bank", "to": "ann", "amount": 900 }))
        .await
        .expect("201");
    assert_eq!(at_once((0..5).map(debit)).await, "1 x 200, 4 x 409 insufficient_funds");
    for id in 0..5 {
        assert_eq!(debit(id).await.headers["idempotent-replayed"], "true");
    }
    assert_eq!(balances(&servers[0], "ann").await, "940/0/940");
}

async fn many_wallets_pay_one_merchant(store: TestStore) {
    let [a, b] = two_instances(&store).await;
    let wallets = ["w0", "w1", "w2", "w3"];
    create_wallets(&a, &wallets).await;
    let pay = async |api: &Api, ids: std::ops::Range<usize>| {
        let transfer = |id: usize| json!({ "id": id.to_string(), "from": wallets[id % 4], "to": "shop", "amount": 1 });
        api.post("/v1/ledgers/l/batch", json!({ "transfers": Vec::from_iter(ids.map(transfer)) }))
            .await
    };
    assert_eq!(at_once([pay(&a, 0..300), pay(&b, 200..500)].into_iter()).await, "2 x 200");
    assert_eq!(balances(&b, "shop").await, "400/0/400");
    assert_eq!(a.list("/v1/ledgers/l/transfers?account=shop&limit=70").await.len(), 400);
    assert_eq!(a.list("/v1/ledgers/l/transfers?limit=200").await.len(), 504);
    assert_eq!(b.list("/v1/ledgers/l/accounts?limit=4").await.len(), 6);
    assert_eq!(b.list("/v1/ledgers?limit=1").await[0]["currency"], "CNY");
    stop(a).await;
    stop(b).await;

    let totals = json!({ "accounts": 6, "transfers": 404, "balance": 0, "held": 0 });
    assert_eq!(verified(&store.location)["totals"], totals);
    let sql = "UPDATE accounts SET record = json_set(record, '$.balance', 5) WHERE key = 'w0'";
    tamper(&store, sql, update("accounts", doc! { "id": "w0" }, doc! { "$inc": { "balance": 5 } }))
        .await;
    assert_eq!(run(&mut rushlane(&store.location, "verify ledgers/l")).code, 1);
    assert_eq!(run(&mut rushlane(&store.location, "verify ledgers/l --rebuild")).code, 0);
}

async fn a_held_transfer_is_settled_refunded_or_expires(store: TestStore) {
    let [a, b] = two_instances(&store).await;
    create_wallets(&a, &["ann"]).await;
    for (id, seconds) in [("paid", 900), ("declined", 900), ("forgotten", 1)] {
        let mut hold = payment("ann", 30);
        hold["hold_seconds"] = json!(seconds);
        assert_eq!(put_transfer(&a, id, hold).await.expect("201")["state"], "held");
    }
    eventually("the expiry", async || {
        (verified(&store.location)["totals"]["held"] == 60).then_some(())
    })
    .await;
    assert_eq!(balances(&b, "ann").await, "100/60/40");
    let later = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    for (request, body, answer, ann) in [
        ("POST paid/extend", json!({ "expires_at": later }), "200", "100/60/40"),
        ("POST paid/confirm", json!({}), "200", "70/30/40"),
        ("POST declined/release", json!({}), "200", "70/0/70"),
        ("POST forgotten/confirm", json!(null), "409 hold_expired", "70/0/70"),
        ("POST forgotten/confirm", json!({ "reacquire": true }), "200", "40/0/40"),
        ("PUT paid/refunds/1", json!({ "amount": 10 }), "201", "50/0/50"),
        ("PUT paid/refunds/1", json!({ "amount": 10 }), "200", "50/0/50"),
        ("PUT paid/refunds/2", json!({}), "201", "70/0/70"),
        ("PUT paid/refunds/3", json!({}), "409 wrong_state", "70/0/70"),
    ] {
        let (method, path) = request.split_once(' ').unwrap();
        b.send(method, &format!("/v1/ledgers/l/transfers/{path}"), body.to_string())
            .await
            .expect(answer);
        assert_eq!(balances(&a, "ann").await, ann, "{request}");
    }
    let events = event_types(&a, "ledgers/l").await[8..].join(" ").replace("transfer.", "");
    assert_eq!(events, "expired extended confirmed released confirmed refunded refunded");
    assert_eq!(verified(&store.location)["totals"]["held"], 0);
}

async fn bad_transfers_name_their_cause_and_change_nothing(store: TestStore) {
    let server = serve(&store.location).await;
    create_wallets(&server, &["ann"]).await;
    let before = event_types(&server, "ledgers/l").await;
    for (transfer, answer, cause) in [
        (payment("shop", 1), "400 invalid_request", "another account"),
        (payment("nobody", 1), "404 not_found", "account \"nobody\""),
        (payment("ann", 0), "400 invalid_request", "amount"),
        (payment("bank", 1 << 53), "400 invalid_request", "amount"),
        (payment("bank", (1 << 53) - 1), "400 invalid_request", "beyond"),
        (json!({ "from": "ann", "to": "shop", "amount": 0.5 }), "400 invalid_request", "amount"),
        (
            json!({ "from": "ann", "to": "shop", "amount": 1, "from_version": 1 }),
            "412 version_mismatch",
            "version 2",
        ),
    ] {
        let problem = put_transfer(&server, "1", transfer).await.expect(answer);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    server.get("/v1/ledgers/l/transfers?account=nobody").await.expect("404 not_found");
    server.get("/v1/ledgers/l/transfers?account=ann&after=7").await.expect("400 invalid_request");
    server.put("/v1/ledgers/none/accounts/a", json!({})).await.expect("404 not_found");
    server.put("/v1/ledgers/l", json!({})).await.expect("409 already_exists");
    assert_eq!(event_types(&server, "ledgers/l").await, before);
}
