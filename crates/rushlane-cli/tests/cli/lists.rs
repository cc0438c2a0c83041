//! Lists in key order, which merge the records in memory with those in the store.

use rushlane_testkit::TestStore;
use serde_json::json;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn large_records_come_in_bounded_pages_and_none_is_skipped() {
    let store = TestStore::sqlite();
    let skus = Vec::from_iter((0..400).map(|number| format!("{number:-<120}")));
    let lines = Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), 1)));
    let mut server = serve(&store.location).await;
    let items = skus.iter().map(|sku| json!({ "sku": sku, "total": 999 }));
    create(&server, json!({ "items": items.collect::<Vec<_>>() })).await;
    // The small claims come first, so that the server overestimates how many claims fit in a page.
    // Only the even ids are checkpointed.
    for parity in [0, 1] {
        for ids in Vec::from_iter((parity..440).step_by(2)).chunks(20) {
            let claims = ids.iter().map(|id| {
                let mut claim = basket("u", &lines[..if *id < 270 { 1 } else { lines.len() }]);
                claim["id"] = format!("{id:03}").into();
                claim
            });
            let claims = json!({ "claims": claims.collect::<Vec<_>>() });
            server.post("/v1/sales/s/batch", claims).await.expect("200");
        }
        if parity == 0 {
            stop(server).await;
            server = serve(&store.location).await;
        }
    }
    let page = server.get("/v1/sales/s/claims?limit=1000").await.expect("200");
    assert!(page["next"].is_string() && page["data"].as_array().unwrap().len() > 400);
    let claims = server.list("/v1/sales/s/claims?limit=1000").await;
    let ids = Vec::from_iter(claims.iter().map(|claim| claim["id"].as_str().unwrap()));
    assert_eq!(ids, Vec::from_iter((0..440).map(|id| format!("{id:03}"))));
}

#[tokio::test(flavor = "multi_thread")]
async fn items_are_filtered_by_prefix_state_and_stock_on_every_page() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "茶", "total": 1 }, { "sku": "a", "total": 1 }] }))
        .await;
    for prefix in ["a", "b", "c"] {
        let item = |it: u64| json!({ "sku": format!("{prefix}{it:03}"), "total": it % 400 });
        server
            .post("/v1/sales/s/items", json!({ "items": Vec::from_iter((0..1_000).map(item)) }))
            .await
            .expect("200");
    }
    patch(&server, "/v1/sales/s/items/c999", "*", json!({ "state": "paused" })).await.expect("200");
    server.put("/v1/sales/s/items/a000/codes/1", json!({ "codes": ["A1"] })).await.expect("201");
    let waiting = json!({ "user": "u", "items": [{ "sku": "c400" }], "wait_seconds": 600 });
    assert_eq!(server.put("/v1/sales/s/claims/w", waiting).await.body["state"], "waiting");
    for (query, expected) in [
        ("has_codes=true", &["a000"][..]),
        ("waiting=true", &["c400"]),
        ("prefix=c&sold_out=true&waiting=false&has_codes=false", &["c000", "c800"]),
        ("prefix=b&sold_out=true&limit=2", &["b000", "b400", "b800"]),
        ("prefix=b&sold_out=true&limit=2&max_age=60", &["b000", "b400", "b800"]),
        ("prefix=c&sold_out=true&limit=2&max_age=60", &["c000", "c400", "c800"]),
        ("state=paused", &["c999"]),
        ("prefix=%E8%8C%B6", &["茶"]),
        ("prefix=b123", &["b123"]),
        ("prefix=d", &[]),
    ] {
        let items = server.list(&format!("/v1/sales/s/items?{query}")).await;
        assert_eq!(
            Vec::from_iter(items.iter().map(|it| it["sku"].as_str().unwrap())),
            expected,
            "{query}"
        );
    }
    assert_eq!(server.list("/v1/sales/s/items?prefix=a&limit=300").await.len(), 1_001);
    server.get("/v1/sales/s/items?state=gone").await.expect("400 invalid_request");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_refunds_of_a_claim_or_a_transfer_are_listed_without_those_of_others() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 99 }] })).await;
    for (path, body) in
        [("", json!({})), ("/accounts/a", json!({ "floor": null })), ("/accounts/b", json!({}))]
    {
        server.put(&format!("/v1/ledgers/l{path}"), body).await.expect("201");
    }
    let longest = |letter: &str| letter.repeat(128);
    let holds = [("a", 2), ("a1", 3), ("b", 0), (&longest("c"), 3)];
    let refund_ids = ["x", "y", "z"].map(longest);
    for (list, new, refund) in [
        (
            "/v1/sales/s/claims",
            basket("u", &[("x", 5)]),
            json!({ "items": [{ "sku": "x" }], "restock": false }),
        ),
        (
            "/v1/ledgers/l/transfers",
            json!({ "from": "a", "to": "b", "amount": 5 }),
            json!({ "amount": 1 }),
        ),
    ] {
        let mut expected = Vec::new();
        for (id, count) in holds {
            server.put(&format!("{list}/{id}"), new.clone()).await.expect("201");
            let mut refunds = Vec::new();
            for refund_id in &refund_ids[..count] {
                let path = format!("{list}/{id}/refunds/{refund_id}");
                refunds.push(server.put(&path, refund.clone()).await.expect("201"));
            }
            expected.push((id, refunds));
        }
        for (id, refunds) in expected {
            for limit in [1, 100] {
                let path = format!("{list}/{id}/refunds?limit={limit}");
                assert_eq!(server.list(&path).await, refunds, "{path}");
            }
        }
        server.get(&format!("{list}/missing/refunds")).await.expect("404 not_found");
    }
}
