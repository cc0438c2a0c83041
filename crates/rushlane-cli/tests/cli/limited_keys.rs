//! API keys that are limited to some books.

use std::fs;
use std::process::Command;

use rushlane_testkit::{Server, TestStore, on_both_stores};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::support::*;

on_both_stores!(a_limited_key_sees_and_changes_only_its_books);

fn serve_with(books: &str, store: &TestStore, config: &NamedTempFile) -> Command {
    let key = |name| {
        format!(
            "[[keys]]\nname = '{name}'\nsecret = '{name}-0123456789abcdef'\nscopes = ['admin']\n"
        )
    };
    fs::write(config, format!("{}{}books = {books}", key("ops"), key("team"))).unwrap();
    let mut command =
        rushlane(&store.location, "serve --listen 127.0.0.1:0 --max-wait 15s --config");
    command.arg(config.path());
    command
}

async fn a_limited_key_sees_and_changes_only_its_books(store: TestStore) {
    let (books, config) =
        ("['sales/z', 'sales/b-*', 'sales/b-1', 'sales/c']", NamedTempFile::new().unwrap());
    let server = Server::start(&mut serve_with(books, &store, &config)).await;
    let [ops, team] = ["ops", "team"].map(|name| {
        server.with_header("authorization", &format!("Bearer {name}-0123456789abcdef"))
    });
    let sale = json!({ "items": [{ "sku": "x", "total": 9 }] });
    for name in ["a", "b", "b-", "b-1", "b-2", "b0", "c2", "z", "zz"] {
        ops.put(&format!("/v1/sales/{name}"), sale.clone()).await.expect("201");
    }
    ops.put("/v1/ledgers/z", json!({})).await.expect("201");
    ops.get("/v1/sales/a/items/x?max_age=60").await.expect("200");

    let (mut names, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let page = team.get(&format!("/v1/sales?limit=1&after={cursor}")).await.expect("200");
        names.push(page["data"][0]["name"].clone());
        after = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(names, ["b-", "b-1", "b-2", "z"]);
    assert!(team.list("/v1/ledgers?limit=9").await.is_empty());
    assert_eq!(team.get("/v1/key").await.body["books"][0], "sales/z");

    let description = server.get("/openapi.json").await.expect("200");
    let paths = description["paths"].as_object().unwrap();
    for (route, operations) in paths.iter().filter(|(route, _)| route.contains('{')) {
        let path = route.replace("{sale}", "zz").replace("{ledger}", "z").replace(['{', '}'], "");
        for method in operations.as_object().unwrap().keys() {
            team.send(&method.to_uppercase(), &path, "").await.expect("403 forbidden");
        }
    }
    for path in ["/metrics", "/v1/sales/a/items/x?max_age=60", "/v1/sales/%61"] {
        team.get(path).await.expect("403 forbidden");
    }

    let buy = |path| json!({ "method": "PUT", "path": path, "body": basket("u", &[("x", 1)]) });
    let paths = ["/v1/sales/b-2/claims/1", "/v1/sales/a/claims/1", "/v1/sales/a/claims/%31"];
    let batch = team.post("/v1/batch", json!({ "requests": paths.map(buy) })).await.expect("200");
    assert_eq!([0, 1, 2].map(|it| &batch["results"][it]["status"]), [201, 403, 403]);
    team.put("/v1/sales/b-new", sale).await.expect("201");
}

#[test]
fn a_malformed_or_empty_list_of_books_is_refused() {
    let (store, config) = (TestStore::sqlite(), NamedTempFile::new().unwrap());
    run(&mut serve_with("[]", &store, &config)).could_not_run("leave it out to allow every book");
    for pattern in ["double11", "sale/a", "sales/", "sales/*-a", "sales/a%2*", "*"] {
        let books = format!("['sales/*', '{pattern}']");
        run(&mut serve_with(&books, &store, &config)).could_not_run("key 2: book 2 must be");
    }
}
