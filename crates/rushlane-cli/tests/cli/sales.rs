//! The routes of a sale.

use rushlane_testkit::{TestStore, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(
    a_sale_is_created_read_and_listed,
    lists_join_checkpointed_and_recent_records,
    a_batch_decides_each_claim_alone_and_in_order,
    user_text_is_stored_and_returned_unchanged,
    the_largest_requests_fit,
);

fn column(rows: &[Value], field: &str) -> Vec<String> {
    rows.iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}

async fn a_sale_is_created_read_and_listed(store: TestStore) {
    let server = serve(&store.location).await;
    let sale = json!({ "items": [{ "sku": "x", "total": 9, "low_stock": 1 }], "per_user": 2 });
    for name in ["s", "b", "a"] {
        server.put(&format!("/v1/sales/{name}"), sale.clone()).await.expect("201");
    }
    let won = claim(&server, "1", "u").await.expect("201");
    assert_eq!(won["items"], json!([{ "sku": "x", "quantity": 1, "available": 8, "version": 2 }]));
    let defaults_left_out = json!({ "user": "u", "items": [{ "sku": "x" }], "metadata": null });
    server.put("/v1/sales/s/claims/1", defaults_left_out).await.expect("200");
    claim(&server, "1", "other").await.expect("422 id_reused");
    server.put("/v1/sales/s", sale).await.expect("200");
    server.put("/v1/sales/s", json!({ "items": [] })).await.expect("409 already_exists");

    let read = server.get("/v1/sales/s").await;
    assert_eq!(
        (&read.headers["etag"], &read.body["per_user"]),
        (&"\"1\"".parse().unwrap(), &json!(2))
    );
    let more = json!({ "items": [{ "sku": "x", "total": 1_000 }, { "sku": "y", "total": 2 }] });
    let added = server.post("/v1/sales/s/items", more).await.expect("200");
    assert_eq!(added, json!({ "added": 1, "existing": 1 }));
    assert_eq!(item(&server, "x").await["total"], 9);

    for path in
        ["none", "none/items", "none/claims", "none/claims?user=u", "s/items/z", "s/claims/2"]
    {
        server.get(&format!("/v1/sales/{path}")).await.expect("404 not_found");
    }
    server.put("/v1/sales/none/claims/1", basket("u", &[("x", 1)])).await.expect("404 not_found");
    assert_eq!(column(&server.list("/v1/sales?limit=2").await, "name"), ["a", "b", "s"]);
}

async fn lists_join_checkpointed_and_recent_records(store: TestStore) {
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 100 }, { "sku": "z", "total": 1 }] }))
        .await;
    let ids: Vec<_> = (0..70).map(|number| format!("{:02}", number * 37 % 70)).collect();
    for id in &ids[..40] {
        claim(&server, id, "u").await.expect("201");
    }
    stop(server).await;

    let (writer, reader) = tokio::join!(serve(&store.location), serve(&store.location));
    assert_eq!(reader.list("/v1/sales/s/claims?limit=1000").await.len(), 40);
    for id in &ids[40..] {
        claim(&writer, id, "u").await.expect("201");
    }
    writer
        .post("/v1/sales/s/items", json!({ "items": [{ "sku": "y", "total": 1 }] }))
        .await
        .expect("200");
    let items = reader.list("/v1/sales/s/items?limit=2").await;
    assert_eq!((column(&items, "sku").concat(), &items[0]["sold"]), ("xyz".to_owned(), &json!(70)));
    let mut by_id = ids.clone();
    by_id.sort();
    assert_eq!(
        column(&reader.list("/v1/sales/s/claims?state=confirmed&limit=7").await, "id"),
        by_id
    );
    assert_eq!(column(&reader.list("/v1/sales/s/claims?user=u&limit=9").await, "id"), ids);
    assert_eq!(
        reader.get("/v1/sales/s/claims?user=v").await.body,
        json!({ "data": [], "next": null })
    );
}

async fn a_batch_decides_each_claim_alone_and_in_order(store: TestStore) {
    let server = serve(&store.location).await;
    create_one_each(&server, 2).await;
    let claim_of = |id: Value, user| json!({ "id": id, "user": user, "items": [{ "sku": "x" }], "metadata": { "a": 1 } });
    let cases = [
        (claim_of(json!("1"), "a"), json!([201, null])),
        (claim_of(json!("1"), "a"), json!([200, null])),
        (claim_of(json!(7), "b"), json!([400, "invalid_request"])),
        (claim_of(json!("1"), "b"), json!([422, "id_reused"])),
        (json!("nonsense"), json!([400, "invalid_request"])),
        (claim_of(json!("2"), "a"), json!([409, "limit_reached"])),
        (claim_of(json!("2"), ""), json!([400, "invalid_request"])),
        (claim_of(json!("2"), "b"), json!([201, null])),
        (claim_of(json!("3"), "c"), json!([409, "sold_out"])),
    ];
    let (claims, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let answer = server.post("/v1/sales/s/batch", json!({ "claims": claims })).await.expect("200");
    let results = answer["results"].as_array().unwrap().iter();
    assert_eq!(
        results.map(|it| json!([it["status"], it["body"]["code"]])).collect::<Vec<_>>(),
        expected
    );
}

async fn user_text_is_stored_and_returned_unchanged(store: TestStore) {
    let server = serve(&store.location).await;
    let (sku, user) = ("$茅台/53°.'\"", "{\"$ne\":null}");
    let metadata = json!({ "$where": "1", "a.b": { "备注": "急\n" } });
    create(&server, json!({ "items": [{ "sku": sku, "total": 2, "metadata": metadata }] })).await;
    let mut order = basket(user, &[(sku, 1)]);
    order["metadata"] = metadata.clone();
    let path = "/v1/sales/s/claims/%E8%AE%A2%E5%8D%95%2F1%20%25";
    server.put(path, order.clone()).await.expect("201");
    stop(server).await;

    let server = serve(&store.location).await;
    let replay = server.put(path, order).await.expect("200");
    assert_eq!(
        json!([replay["id"], replay["user"], replay["metadata"]]),
        json!(["订单/1 %", user, metadata])
    );
    assert_eq!(server.list("/v1/sales/s/items?limit=1").await[0]["sku"], sku);
    assert_eq!(verified(&store.location)["records"], 4);
}

async fn the_largest_requests_fit(store: TestStore) {
    let server = serve(&store.location).await;
    let skus: Vec<_> = (0..1_000).map(|number| format!("{number:0128}")).collect();
    let metadata = json!({ "m": "m".repeat(4_096 - 8) });
    let items = skus.iter().map(|sku| json!({ "sku": sku, "total": 2_000, "metadata": metadata }));
    create(&server, json!({ "items": items.collect::<Vec<_>>() })).await;
    let everything: Vec<_> = skus.iter().map(|sku| (sku.as_str(), 1)).collect();
    server.put("/v1/sales/s/claims/all", basket("u", &everything)).await.expect("201");

    // These claims are too large for one entry, so the batch is split.
    let claim =
        |sku| json!({ "id": sku, "user": sku, "items": [{ "sku": sku }], "metadata": metadata });
    let claims = json!({ "claims": skus.iter().map(claim).collect::<Vec<_>>() });
    let answer = server.post("/v1/sales/s/batch", claims).await.expect("200");
    assert!(answer["results"].as_array().unwrap().iter().all(|result| result["status"] == 201));
    stop(server).await;
    let report = verified(&store.location);
    assert_eq!(report["totals"]["sold"], 2_000);
    assert!(report["entries"].as_u64().unwrap() >= 5, "{report}");
}
