//! `POST /v1/batch`, which carries requests for any books.

use mongodb::bson::doc;
use rushlane_testkit::{Api, Server, TestStore, eventually, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(
    every_element_gets_the_answer_that_it_would_get_alone,
    a_damaged_book_fails_only_its_own_elements,
);

fn request(line: &str, body: Value) -> Value {
    let (method, path) = line.split_once(' ').unwrap();
    json!({ "method": method, "path": path, "body": body })
}

async fn send(api: &Api, requests: &[Value]) -> Vec<Value> {
    let answer = api.post("/v1/batch", json!({ "requests": requests })).await.expect("200");
    answer["results"].as_array().unwrap().clone()
}

/// Each result's status, followed by its error code and field if it has them.
async fn summaries(api: &Api, requests: &[Value]) -> Vec<String> {
    let summary = |result: Value| {
        let words = ["code", "field"].into_iter().filter_map(|it| result["body"][it].as_str());
        words.fold(result["status"].to_string(), |text, word| format!("{text} {word}"))
    };
    send(api, requests).await.into_iter().map(summary).collect()
}

fn without_times(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|name, _| !name.ends_with("_at") && name != "now");
    }
    value
}

/// Each step depends on those before it, so this also shows that they take effect in order.
async fn every_element_gets_the_answer_that_it_would_get_alone(store: TestStore) {
    let (server, other_store) = (serve(&store.location).await, TestStore::sqlite());
    let alone = serve(&other_store.location).await;
    let (buy, none) = (|user| basket(user, &[("x", 1)]), || Value::Null);
    let sale = json!({ "items": [{ "sku": "x", "total": 1 }], "hold_seconds": 900 });
    let pay = json!({ "from": "a", "to": "b", "amount": 9_007_199_254_740_991_u64 });
    let restock = json!({ "items": [{ "sku": "x", "delta": 1 }] });
    let mut steps = [
        (404, "GET /v1/sales/s", none()),
        (201, "PUT /v1/sales/s", sale),
        (201, "PUT /v1/ledgers/l", none()),
        (200, "GET /v1/sales/s/items/x", none()),
        (201, "PUT /v1/sales/s/claims/1", buy("u1")),
        (409, "PUT /v1/sales/s/claims/2", buy("u2")),
        (200, "GET /v1/sales/s/claims/1", none()),
        (200, "POST /v1/sales/s/claims/1/confirm", none()),
        (200, "PUT /v1/sales/s/claims/1", buy("u1")),
        (422, "PUT /v1/sales/s/claims/1", buy("u2")),
        (201, "PUT /v1/ledgers/l/accounts/a", json!({ "floor": null })),
        (201, "PUT /v1/ledgers/l/accounts/b", none()),
        (201, "PUT /v1/ledgers/l/transfers/t", pay),
        (200, "GET /v1/ledgers/l/accounts/b", none()),
        (201, "PUT /v1/ledgers/l/transfers/t/refunds/r", json!({ "amount": 1 })),
        (201, "PUT /v1/sales/s/adjustments/more", restock),
        (201, "PUT /v1/sales/s/claims/%E8%AE%A2%2F%23", buy("u3")),
        (200, "POST /v1/sales/s/claims/%E8%AE%A2%2F%23/release", none()),
        (400, "PUT /v1/sales/s/claims/4", json!({ "user": 4 })),
        (400, "PUT /v1/sales/s/claims/4", none()),
        (404, "PUT /v1/sales/s/nothing/4", none()),
        (405, "PATCH /v1/sales/s/claims/1", json!({})),
        (428, "PATCH /v1/sales/s", json!({ "state": "paused" })),
        (200, "PATCH /v1/sales/s", json!({ "state": "paused" })),
        (409, "PUT /v1/sales/s/claims/5", buy("u5")),
    ]
    .map(|(status, line, body)| (status, request(line, body)));
    steps[23].1["if_match"] = "1".into();

    let requests = steps.clone().map(|(_, request)| request);
    let results = send(&server, &requests).await;
    assert_eq!(results.len(), steps.len());
    for ((status, request), result) in steps.iter().zip(results) {
        let [method, path] = ["method", "path"].map(|it| request[it].as_str().unwrap());
        let api = match request["if_match"].as_str() {
            Some(version) => alone.with_header("if-match", version),
            None => Api::new(&alone.url),
        };
        let body = if request["body"].is_null() { "".into() } else { request["body"].to_string() };
        let expected = api.send(method, path, body).await;
        assert_eq!((&result["status"], expected.status), (&json!(status), *status), "{request}");
        assert_eq!(without_times(result["body"].clone()), without_times(expected.body));
    }
}

async fn a_damaged_book_fails_only_its_own_elements(store: TestStore) {
    let server = serve(&store.location).await;
    let sale = json!({ "items": [{ "sku": "x", "total": 9 }] });
    let create = ["bad", "s"].map(|name| request(&format!("PUT /v1/sales/{name}"), sale.clone()));
    assert_eq!(summaries(&server, &create).await, ["201", "201"]);
    stop(server).await;
    let deletes = [doc! { "q": { "book": "sales/bad" }, "limit": 0 }];
    let delete = doc! { "delete": "rushlane_journal", "deletes": deletes.to_vec() };
    tamper(&store, "DELETE FROM journal WHERE book = 'sales/bad'", delete).await;

    let buy = |sale| request(&format!("PUT /v1/sales/{sale}/claims/1"), basket("u", &[("x", 1)]));
    let results = send(&*serve(&store.location).await, &[buy("bad"), buy("s")]).await;
    assert_eq!([&results[0]["status"], &results[1]["status"]], [500, 201]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_claims_and_confirms_keep_their_order() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 500 }], "hold_seconds": 900 })).await;
    let order = |id| {
        let claim = request(&format!("PUT /v1/sales/s/claims/{id}"), basket("u", &[("x", 1)]));
        [claim, request(&format!("POST /v1/sales/s/claims/{id}/confirm"), Value::Null)]
    };
    let mut requests = Vec::from_iter((0..500).flat_map(order));
    assert_eq!(summaries(&server, &requests).await, ["201", "200"].repeat(500));

    requests.push(request("PUT /v1/sales/s/claims/x/refunds/r", json!({ "restock": true })));
    server.post("/v1/batch", json!({ "requests": requests })).await.expect("413 too_large");
    assert_eq!(item(&server, "x").await["sold"], 500);
    assert!(send(&server, &[]).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_element_that_a_batch_cannot_carry_is_refused_alone() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    create_one_each(&server, 9).await;
    let buy = basket("u", &[("x", 1)]);
    let with_path = |line| (request(line, buy.clone()), "400 invalid_request path");
    let (requests, expected): (Vec<_>, Vec<_>) = [
        (json!(["GET", "/v1/sales/s", null, null]), "400 invalid_request request"),
        (json!({ "method": "GET" }), "400 invalid_request request"),
        (json!({ "method": "GET", "path": 1 }), "400 invalid_request path"),
        (request("HEAD /v1/sales/s", Value::Null), "400 invalid_request method"),
        with_path("PUT /v1/sales/s/claims/order#1"),
        with_path("PUT /v1/sales/s/claims/order 1"),
        with_path("PUT v1/sales/s/claims/1"),
        with_path("PUT http://localhost/v1/sales/s/claims/1"),
        with_path("GET /v1/sales"),
        with_path("GET /v1/sales/s/claims"),
        with_path("GET /v1/sales/s/events?wait=60"),
        with_path("POST /v1/sales/s/verify"),
        with_path("POST /v1/sales/s/batch"),
        with_path("POST /v1/batch"),
        with_path("GET /metrics"),
        (request("GET /v1/sales/s/items/x?max_age=1", Value::Null), "200"),
        (request("PUT /v1/sales/s/claims/1", buy.clone()), "201"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(summaries(&server, &requests).await, expected);
    assert_eq!(item(&server, "x").await["sold"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_element_needs_its_scope_and_counts_against_the_rate_limits() {
    let store = TestStore::sqlite();
    let file = format!("{}.toml", store.location);
    let keys = r#"keys = [
        { name = "ops", secret = "ops-0123456789abcdef", scopes = ["admin"] },
        { name = "shop", secret = "shop-0123456789abcdef", scopes = ["claim"], rate = 3 },
        { name = "page", secret = "page-0123456789abcdef", scopes = ["read"] }]"#;
    std::fs::write(&file, keys).unwrap();
    let server =
        Server::start(rushlane(&store.location, "serve --user-rate 1 --config").arg(file)).await;
    let [ops, shop, page] = ["ops", "shop", "page"].map(|name| {
        server.with_header("authorization", &format!("Bearer {name}-0123456789abcdef"))
    });
    create(&ops, json!({ "items": [{ "sku": "x", "total": 9 }] })).await;
    let buy =
        |id, user| request(&format!("PUT /v1/sales/s/claims/{id}"), basket(user, &[("x", 1)]));
    let read = request("GET /v1/sales/s/items/x", Value::Null);

    let requests = [buy(1, "a"), read.clone(), buy(2, "a"), buy(3, "b"), buy(4, "c")];
    let expected = ["201", "403 forbidden", "429 rate_limited", "201", "429 rate_limited"];
    assert_eq!(summaries(&shop, &requests).await, expected);
    assert_eq!(summaries(&page, &[buy(5, "d"), read]).await, ["403 forbidden", "200"]);
    assert_eq!(item(&ops, "x").await["sold"], 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_that_waited_for_the_store_says_how_long_it_took() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    create_one_each(&server, 9).await;
    let writer = rusqlite::Connection::open(&store.location).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let unlock = async {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        drop(writer);
    };
    let requests = [json!({}), request("PUT /v1/sales/s/claims/1", basket("u", &[("x", 1)]))];
    let (results, ()) = tokio::join!(send(&server, &requests), unlock);
    let [malformed, claim] = [0, 1].map(|it| results[it]["took_ms"].as_u64());
    assert!(claim > Some(100) && malformed < claim, "{results:?}");
}

async fn serve_with_little_memory(store: &TestStore) -> Server {
    Server::start(&mut rushlane(&store.location, "serve --max-wait 15s --memory 64MiB")).await
}

#[tokio::test(flavor = "multi_thread")]
async fn results_beyond_the_memory_limit_are_dropped_but_never_as_if_nothing_was_done() {
    let store = TestStore::sqlite();
    let server = serve_with_little_memory(&store).await;
    let skus = Vec::from_iter((0..200).map(|it| format!("{it:0128}")));
    let items = Vec::from_iter(skus.iter().map(|sku| json!({ "sku": sku, "total": 1 })));
    create(&server, json!({ "items": items, "hold_seconds": 900 })).await;
    let lines = Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), 1)));
    server.put("/v1/sales/s/claims/1", basket("u", &lines)).await.expect("201");

    // Each result has about 30 KB, and there is room for 16 MiB.
    let confirms = vec![request("POST /v1/sales/s/claims/1/confirm", Value::Null); 1_000];
    let results = summaries(&server, &confirms).await;
    let count = |summary| results.iter().filter(|it| *it == summary).count();
    assert!((400..600).contains(&count("200")), "{}", count("200"));
    assert_eq!(count("200") + count("504 outcome_unknown"), 1_000);
    assert_eq!(summaries(&server, &confirms[..2]).await, ["200", "200"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_for_more_missing_sales_than_there_are_lanes_leave_a_real_sale_open() {
    let store = TestStore::sqlite();
    let server = serve_with_little_memory(&store).await;
    create_one_each(&server, 9).await;
    eventually("an idle sale", async || {
        server.get("/metrics").await.text.contains("checkpoint_lag_ratio 0.0\n").then_some(())
    })
    .await;
    let missing = (0..999).map(|it| request(&format!("GET /v1/sales/no{it}"), Value::Null));
    let claim = request("PUT /v1/sales/s/claims/1", basket("u", &[("x", 1)]));
    let results = summaries(&server, &Vec::from_iter(missing.chain([claim]))).await;
    assert_eq!([&results[0], &results[999]], ["404 not_found", "201"]);
}
