//! `[[stocks]]`: takes from a shop's own product documents.

use std::fs;
use std::process::Command;

use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Document, doc};
use mongodb::{Collection, Database};
use rushlane_testkit::{Answer, Api, Server, TestStore};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::*;

struct Shop {
    store: TestStore,
    database: Database,
    config: NamedTempFile,
}

impl Shop {
    async fn with_products(products: &[Document]) -> Self {
        let store = TestStore::mongodb().await;
        let database = store.database().await.unwrap();
        database.collection::<Document>("products").insert_many(products).await.unwrap();
        Self { store, database, config: NamedTempFile::new().unwrap() }
    }

    fn serve(&self, settings: &str) -> Command {
        let stock = "[[stocks]]\nname = 'p'\ncollection = 'products'\nrecords = 'orders'\n";
        fs::write(&self.config, format!("{stock}{settings}")).unwrap();
        let mut command = rushlane(&self.store.location, "serve --max-wait 15s --config");
        command.arg(self.config.path());
        command
    }

    fn collection(&self, name: &str) -> Collection<Document> {
        self.database.collection(name)
    }
}

async fn take(api: &Api, id: impl ToString, key: impl ToString, body: Value) -> Answer {
    api.put(&format!("/v1/stocks/p/{}/takes/{}", id.to_string(), key.to_string()), body).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_take_wins_once_and_each_refusal_names_its_cause() {
    let shop = Shop::with_products(&[
        doc! { "_id": 1, "on": true, "left": { "units": 3.0 }, "v": 7, "cost": "private" },
        doc! { "_id": 2, "on": false, "left": { "units": 3 } },
        doc! { "_id": 3, "on": true, "left": { "units": "many" } },
    ])
    .await;
    let settings = "id_type = 'integer'\nstock_field = 'left.units'\nversion_field = 'v'\n\
                    filter = { on = { '$ne' = false } }\nkey_field = 'user'";
    let server = Server::start(&mut shop.serve(settings)).await;
    let record = json!({ "_id": "o1", "at": { "$date": "2026-11-11T00:00:00Z" }, "user": "other" });
    let first = json!({ "quantity": 2, "expected_version": 7, "record": record });

    let won = take(&server, 1, "$u1", first.clone()).await.expect("201");
    assert_eq!(won, json!({ "id": "1", "key": "$u1", "quantity": 2, "stock": 1, "version": 8 }));
    let replay = take(&server, 1, "$u1", first).await;
    assert_eq!(replay.headers["idempotent-replayed"], "true");
    assert_eq!(replay.expect("200"), json!({ "id": "1", "key": "$u1", "quantity": 2 }));
    let sold_out = take(&server, 1, "u2", json!({ "quantity": 2 })).await.expect("409 sold_out");
    assert_eq!(sold_out["available"], 1);
    for (id, key, body, expected) in [
        ("1", "$u1", json!({}), "422 id_reused"),
        ("1", "u2", json!({ "expected_version": 7 }), "412 version_mismatch"),
        ("1", "u2", json!({ "record": { "_id": "o1" } }), "409 record_refused"),
        ("1", "u2", json!({ "record": [] }), "400 invalid_request"),
        ("1", "u2", json!({ "record": { "x": "y".repeat(20_000) } }), "413 too_large"),
        ("1", "u2", json!({ "quantity": 0 }), "400 invalid_request"),
        ("1", "u2", json!({ "quantity": 4_294_967_297_u64 }), "400 invalid_request"),
        ("one", "u2", json!({}), "400 invalid_request"),
        ("2", "u2", json!({}), "404 not_found"),
        ("3", "u2", json!({}), "409 unsuitable_document"),
        ("4", "u2", json!({}), "404 not_found"),
    ] {
        take(&server, id, key, body).await.expect(expected);
    }
    server.put("/v1/stocks/other/1/takes/u", json!({})).await.expect("404 not_found");

    let order = shop.collection("orders").find_one(doc! {}).await.unwrap().unwrap();
    assert_eq!((order.get_str("user").unwrap(), order.get_i32("quantity").unwrap()), ("$u1", 2));
    assert!(order.get_datetime("at").is_ok());
    let left = doc! { "_id": 1, "left.units": 1 };
    assert_eq!(shop.collection("products").count_documents(left).await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn single_and_batched_takes_on_two_instances_sell_exactly_the_stock() {
    let id = ObjectId::new();
    let shop = Shop::with_products(&[doc! { "_id": id, "stock": 150 }]).await;
    let (a, b) =
        (Server::start(&mut shop.serve("")).await, Server::start(&mut shop.serve("")).await);
    let element = |it| json!({ "method": "PUT", "path": format!("/v1/stocks/p/{id}/takes/b{it}") });
    let batch = b.post("/v1/batch", json!({ "requests": Vec::from_iter((0..100).map(element)) }));
    let singles = futures_util::future::join_all((0..100).map(|it| take(&a, id, it, json!({}))));
    let (batch, singles) = tokio::join!(batch, singles);

    let results = batch.expect("200")["results"].as_array().unwrap().clone();
    let batched = Vec::from_iter(results.iter().map(|it| it["status"].as_u64().unwrap() as u16));
    assert!(batched.is_sorted(), "{batched:?}");
    let statuses = Vec::from_iter(singles.iter().map(|it| it.status).chain(batched));
    let count = |status| statuses.iter().filter(|it| **it == status).count();
    assert_eq!([count(201), count(409)], [150, 50]);
    assert_eq!(shop.collection("orders").count_documents(doc! {}).await.unwrap(), 150);
    assert_eq!(shop.collection("products").count_documents(doc! { "stock": 0 }).await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn settings_that_would_fail_every_take_are_refused_at_start_up() {
    let shop = Shop::with_products(&[doc! { "_id": "moutai", "stock": 1 }]).await;
    for (settings, cause) in [
        ("", "stock p: no _id in products is of the type objectId"),
        ("id_type = 'uuid'", "expected one of `object_id`"),
        ("id_type = 'string'\nfilter = { on = { '$is' = 1 } }", "its filter cannot be used"),
    ] {
        run(shop.serve(settings).args(["--listen", "127.0.0.1:0"])).could_not_run(cause);
    }
}
