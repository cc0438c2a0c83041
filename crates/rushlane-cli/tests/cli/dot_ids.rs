//! The ids `.` and `..`, which URL libraries remove from a path.

use rushlane_testkit::{Api, TestStore, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(new_dot_ids_are_refused);

/// Sends the path without normalizing it, and returns the status and the body.
async fn send_raw(api: &Api, line: &str, body: &Value) -> (u16, Value) {
    let body = body.to_string();
    let request = format!(
        "{line} HTTP/1.1\r\nContent-Type: application/json\r\nConnection: close\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let answer = until_closed(connect(api, &request).await).await;
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), serde_json::from_str(body).unwrap())
}

async fn new_dot_ids_are_refused(store: TestStore) {
    let server = serve(&store.location).await;
    let items = json!([{ "sku": "x", "total": 9 }, { "sku": "coupon", "total": 0 }]);
    create(&server, json!({ "items": items })).await;
    // A user may be named `..`, because a user is never part of a path. Ids of three or more dots
    // are safe too.
    claim(&server, "...", "..").await.expect("201");
    let transfer = json!({ "from": "a", "to": "b", "amount": 1 });
    for (path, body) in [
        ("", json!({})),
        ("/accounts/a", json!({ "floor": null })),
        ("/accounts/b", json!({})),
        ("/transfers/t", transfer.clone()),
    ] {
        server.put(&format!("/v1/ledgers/l{path}"), body).await.expect("201");
    }
    let events =
        async || [event_types(&server, "sales/s").await, event_types(&server, "ledgers/l").await];
    let before = events().await;

    for (id, in_path) in [(".", "."), ("..", ".."), ("..", "%2e%2E")] {
        let items = json!({ "items": [{ "sku": "y", "total": 1 }, { "sku": id, "total": 1 }] });
        let (claim, mut batched_transfer) = (basket("u", &[("x", 1)]), transfer.clone());
        let mut batched_claim = claim.clone();
        (batched_claim["id"], batched_transfer["id"]) = (id.into(), id.into());
        for (line, body, field) in [
            ("PUT /v1/sales/t", items.clone(), "items[1].sku"),
            ("POST /v1/sales/s/items", items, "items[1].sku"),
            ("PUT /v1/sales/s/claims/ID", claim, "id"),
            ("POST /v1/sales/s/batch", json!({ "claims": [batched_claim] }), "id"),
            ("POST /v1/sales/s/claims/ID/release", json!({}), "id"),
            ("PUT /v1/sales/s/claims/.../refunds/ID", json!({ "restock": true }), "id"),
            (
                "PUT /v1/sales/s/adjustments/ID",
                json!({ "items": [{ "sku": "x", "delta": 1 }] }),
                "id",
            ),
            ("PUT /v1/sales/s/items/coupon/codes/ID", json!({ "generate": 1 }), "id"),
            ("PUT /v1/ledgers/l/accounts/ID", json!({}), "account"),
            ("PUT /v1/ledgers/l/transfers/ID", transfer.clone(), "id"),
            ("POST /v1/ledgers/l/batch", json!({ "transfers": [batched_transfer] }), "id"),
            ("POST /v1/ledgers/l/transfers/ID/release", json!({}), "id"),
            ("PUT /v1/ledgers/l/transfers/t/refunds/ID", json!({}), "id"),
        ] {
            let (_, answer) = send_raw(&server, &line.replace("ID", in_path), &body).await;
            let problem = answer.pointer("/results/0/body").unwrap_or(&answer);
            assert_eq!(json!([problem["status"], problem["field"]]), json!([400, field]), "{line}");
            assert!(problem["detail"].as_str().unwrap().contains("URL libraries"), "{problem}");
        }
    }
    assert_eq!(events().await, before);
    server.get("/v1/sales/t").await.expect("404 not_found");
}

/// The fixture is what version 0.1.0 stored for the `PUT`s that are replayed here.
#[tokio::test(flavor = "multi_thread")]
async fn stored_dot_ids_can_be_read_replayed_and_settled() {
    let store = TestStore::sqlite();
    let file = rusqlite::Connection::open(&store.location).unwrap();
    file.execute_batch(include_str!("../fixtures/dot-ids.sql")).unwrap();
    let server = serve(&store.location).await;
    let steps = r#"
        200 PUT /v1/sales/s {"items":[{"sku":".","total":9},{"sku":"..","total":0}]}
        200 PUT /v1/sales/s/items/../codes/. {"codes":["A"]}
        200 PUT /v1/sales/s/adjustments/.. {"items":[{"sku":".","delta":1}]}
        200 PUT /v1/sales/s/claims/. {"user":"u","items":[{"sku":".","quantity":2}]}
        200 PUT /v1/sales/s/claims/./refunds/.. {"items":[{"sku":"."}],"restock":true}
        200 PUT /v1/sales/s/claims/.. {"user":"u","items":[{"sku":".."}],"hold_seconds":1}
        200 PUT /v1/ledgers/l {}
        200 PUT /v1/ledgers/l/accounts/. {"floor":null}
        200 PUT /v1/ledgers/l/accounts/.. {}
        200 PUT /v1/ledgers/l/transfers/. {"from":".","to":"..","amount":5}
        200 PUT /v1/ledgers/l/transfers/./refunds/.. {"amount":1}
        200 PUT /v1/ledgers/l/transfers/.. {"from":".","to":"..","amount":7,"hold_seconds":1}
        200 POST /v1/sales/s/items {"items":[{"sku":".","total":9},{"sku":"new","total":1}]}
        200 PATCH /v1/sales/s/items/. {"low_stock":1}
        200 POST /v1/sales/s/claims/../release {}
        200 POST /v1/sales/s/claims/../confirm {"reacquire":true}
        201 PUT /v1/sales/s/claims/./refunds/new {"restock":true}
        201 PUT /v1/sales/s/claims/new {"user":"u","items":[{"sku":"."}]}
        201 PUT /v1/sales/s/items/../codes/new {"codes":["B"]}
        200 POST /v1/ledgers/l/transfers/../release {}
        200 POST /v1/ledgers/l/transfers/../confirm {"reacquire":true}
        201 PUT /v1/ledgers/l/transfers/./refunds/new {}
        201 PUT /v1/ledgers/l/transfers/new {"from":"..","to":".","amount":1}"#;
    for step in steps.trim().lines() {
        let (status, request) = step.trim().split_once(' ').unwrap();
        let (line, body) = request.rsplit_once(' ').unwrap();
        let answer = send_raw(&server, line, &serde_json::from_str(body).unwrap()).await;
        assert_eq!(answer.0.to_string(), status, "{line}: {}", answer.1);
    }
    for (path, field, value) in [
        ("sales/s/claims/.", "state", json!("refunded")),
        ("sales/s/claims/%2E%2E", "state", json!("confirmed")),
        ("sales/s/items/.", "available", json!(9)),
        ("ledgers/l/transfers/..", "state", json!("confirmed")),
        ("ledgers/l/accounts/..", "balance", json!(6)),
    ] {
        assert_eq!(
            send_raw(&server, &format!("GET /v1/{path}"), &Value::Null).await.1[field],
            value
        );
    }
    stop(server).await;
    verified(&store.location);
}
