//! Reads of stock with `max_age`.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use rushlane_testkit::{Answer, Api, Server, TestStore, on_both_stores};
use serde_json::json;
use tokio::time::sleep;

use crate::support::*;

on_both_stores!(an_answer_is_as_recent_as_its_caller_asks, an_etag_changes_with_the_content);

const SALE: &str = "/v1/sales/s";
const ITEMS: &str = "/v1/sales/s/items";
const ITEM: &str = "/v1/sales/s/items/x";

async fn read(api: &Api, path: &str, max_age: u32) -> Answer {
    api.get(&format!("{path}?max_age={max_age}")).await
}

fn header<'a>(answer: &'a Answer, name: &str) -> &'a str {
    answer.headers[name].to_str().unwrap()
}

async fn read_unless(api: &Api, path: &str, max_age: u32, tags: &str) -> Answer {
    read(&api.with_header("if-none-match", tags), path, max_age).await
}

async fn an_answer_is_as_recent_as_its_caller_asks(store: TestStore) {
    let [reader, writer] = two_instances(&store).await;
    create_one_each(&writer, 5).await;
    let reads = [(SALE, "/per_user"), (ITEMS, "/data/0/sold"), (ITEM, "/sold")];
    let read_all = async |max_age| {
        let answers = join_all(reads.map(|(path, _)| read(&reader, path, max_age))).await;
        let ages = answers.iter().map(|it| header(it, "age").parse::<u32>().unwrap());
        let values = answers.iter().zip(reads).map(|(it, (_, field))| it.body.pointer(field));
        (json!(Vec::from_iter(values.map(Option::unwrap))), ages.min().unwrap())
    };
    read_all(600).await;
    claim(&writer, "1", "u1").await.expect("201");
    patch(&writer, SALE, "*", json!({ "per_user": 7 })).await.expect("200");
    sleep(Duration::from_secs(1)).await;

    let plain = reader.get(ITEM).await;
    assert!(plain.body["sold"] == 1 && !plain.headers.contains_key("age"));
    let (old, age) = read_all(600).await;
    assert!(old == json!([null, 0, 0]) && age >= 1, "{old} {age}");
    assert_eq!(read_all(1).await.0, json!([7, 1, 1]));
    claim(&writer, "2", "u2").await.expect("201");
    assert_eq!(read_all(600).await.0, json!([7, 1, 1]));
    assert_eq!(read_all(0).await.0, json!([7, 2, 2]));
}

async fn an_etag_changes_with_the_content(store: TestStore) {
    let [a, b] = two_instances(&store).await;
    create_one_each(&a, 5).await;
    for (number, path) in [SALE, ITEMS, ITEM].into_iter().enumerate() {
        let first = read(&a, path, 0).await;
        let tag = header(&first, "etag");
        let listed = format!(r#""other", W/{}"#, tag.trim_start_matches("W/"));
        for (server, max_age, tags) in
            [(&a, 600, tag), (&b, 0, tag), (&a, 0, &*listed), (&a, 600, "*")]
        {
            let same = read_unless(server, path, max_age, tags).await;
            assert_eq!((same.status, &*same.text, header(&same, "etag")), (304, "", tag));
            assert!(same.headers.contains_key("age"));
        }
        a.with_header("if-none-match", "*").get(path).await.expect("200");
        match path {
            SALE => patch(&b, SALE, tag, json!({ "per_user": 7 })).await.expect("200"),
            _ => claim(&b, number, number).await.expect("201"),
        };
        let changed = read_unless(&a, path, 0, tag).await;
        assert!(changed.status == 200 && header(&changed, "etag") != tag, "{changed:?}");
    }
    let item = read(&a, ITEM, 0).await;
    let edit = async |tag| patch(&a, ITEM, tag, json!({ "total": 9 })).await;
    edit(header(&item, "etag")).await.expect("200");
    edit(header(&item, "etag")).await.expect("412 version_mismatch");
    edit(header(&read(&a, ITEMS, 0).await, "etag")).await.expect("400 invalid_request");
}

/// The two stores stand for one store before and after a restore.
#[tokio::test(flavor = "multi_thread")]
async fn other_stock_under_the_same_version_gets_no_304() {
    let stores = [(); 2].map(|()| TestStore::sqlite());
    let (before, after) = tokio::join!(serve(&stores[0].location), serve(&stores[1].location));
    tokio::join!(create_one_each(&before, 5), create_one_each(&after, 6));
    for known in [before.get(ITEM).await, read(&before, ITEM, 0).await] {
        let item = read_unless(&after, ITEM, 600, header(&known, "etag")).await.expect("200");
        assert_eq!(item["version"], known.body["version"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn callers_share_one_read_and_each_page_has_its_own() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    let items = ["a", "b/%", "c"].map(|sku| json!({ "sku": sku, "total": 1 }));
    create(&server, json!({ "items": items })).await;
    let sales = join_all((0..50).map(|_| read(&server, SALE, 600))).await;
    let times = sales.into_iter().map(|it| it.expect("200")["now"].to_string());
    assert_eq!(BTreeSet::from_iter(times).len(), 1);

    for _ in 0..2 {
        for limit in [1, 2, 3] {
            let listed = server.list(&format!("{ITEMS}?max_age=600&limit={limit}")).await;
            assert_eq!(listed, server.list(&format!("{ITEMS}?limit=9")).await);
        }
        assert_eq!(read(&server, &format!("{ITEMS}/b%2F%25"), 600).await.body["sku"], "b/%");
        read(&server, &format!("{ITEMS}/a"), 600).await.expect("200");
        read(&server, "/v1/sales/s%2Fitems%2Fa", 600).await.expect("400 invalid_request");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_sale_is_remembered_for_max_age_and_a_bad_query_is_refused() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    let missing = server.get(ITEM).await;
    read(&server, ITEM, 600).await.expect("404 not_found");
    create_one_each(&server, 5).await;
    let cached = read_unless(&server, ITEM, 600, "*").await;
    assert_eq!((cached.status, &cached.text), (404, &missing.text));
    assert_eq!(header(&cached, "content-type"), header(&missing, "content-type"));

    for path in [SALE, ITEMS, ITEM] {
        read(&server, path, 0).await.expect("200");
        for bad in ["", "-1", "+1", "1.5", "1s", "86401", "99999999999999999999"] {
            let error = server.get(&format!("{path}?max_age={bad}")).await;
            let detail = error.expect("400 invalid_request")["detail"].to_string();
            assert!(detail.contains("max_age") && detail.contains("0 to 86400"), "{detail}");
        }
    }
    for (path, expected) in [(SALE, "200"), (ITEM, "200"), (ITEMS, "400 invalid_request")] {
        server.get(&format!("{path}?_=1")).await.expect(expected);
    }
    server
        .send("DELETE", &format!("{ITEM}?max_age=600"), "")
        .await
        .expect("405 method_not_allowed");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_from_memory_needs_a_key_and_counts_towards_its_rate() {
    let store = TestStore::sqlite();
    let file = format!("{}.toml", store.location);
    let key = "name = 'page'\nsecret = 'reader-secret-0123'\nscopes = ['read']\nrate = 1";
    std::fs::write(&file, format!("[[keys]]\n{key}")).unwrap();
    let mut command = rushlane(&store.location, "serve --max-wait 15s --config");
    let keys = "ops:admin:admin-secret-0123,shop:claim:buyer-secret-0123";
    let server = Server::start(command.arg(&file).env("RUSHLANE_KEYS", keys)).await;
    let with_key =
        |name| server.with_header("authorization", &format!("Bearer {name}-secret-0123"));
    let (admin, reader) = (with_key("admin"), with_key("reader"));
    create_one_each(&admin, 5).await;
    for path in [SALE, ITEMS, ITEM] {
        read(&admin, path, 600).await.expect("200");
        read_unless(&server, path, 600, "*").await.expect("401 unauthorized");
        read(&with_key("buyer"), path, 600).await.expect("403 forbidden");
    }
    let statuses = at_once((0..20).map(|_| read(&reader, ITEM, 600))).await;
    assert!(statuses.contains("x 200") && statuses.contains("x 429 rate_limited"), "{statuses}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_cache_is_bounded_by_the_memory_size() {
    let store = TestStore::sqlite();
    let server =
        Server::start(&mut rushlane(&store.location, "serve --max-wait 15s --memory 64MiB")).await;
    let metadata = json!({ "note": "n".repeat(4_000) });
    let item = |sku| json!({ "sku": sku, "total": 5, "metadata": metadata });
    let skus = (0..149).map(|number| format!("y{number}")).chain(["x".to_owned()]);
    create(&server, json!({ "items": Vec::from_iter(skus.map(item)) })).await;
    let sold = async |limit| {
        let page = server.get(&format!("{ITEMS}?max_age=600&limit={limit}")).await.expect("200");
        page["data"][0]["sold"].as_u64().unwrap()
    };
    // The cache has 2 MiB, which is four pages of about 110 items. One of 150 is too large to keep.
    for limit in [110, 111, 112, 113, 114, 150] {
        assert_eq!(sold(limit).await, 0);
    }
    claim(&server, "1", "u").await.expect("201");
    assert_eq!([sold(114).await, sold(111).await, sold(110).await, sold(150).await], [0, 0, 1, 1]);
}
