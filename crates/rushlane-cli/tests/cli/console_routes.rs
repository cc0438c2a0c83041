//! The routes that only the console uses. Its pages are tested in `tests/browser/`.

use rushlane_testkit::{Server, TestStore};

use crate::support::*;

const KEYS: &str = r#"
keys = [
  { name = "all", secret = "secret-of-the-key-all", scopes = ["admin"] },
  { name = "read", secret = "secret-of-the-key-read", scopes = ["read"] },
  { name = "one", secret = "secret-of-the-key-one", scopes = ["admin"], books = ["sales/s"] },
]"#;

#[tokio::test(flavor = "multi_thread")]
async fn each_route_needs_its_scope_and_its_book() {
    let (store, config) = (TestStore::sqlite(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&config, KEYS).unwrap();
    let server = Server::start(
        rushlane(&store.location, "serve --max-wait 15s --config").arg(config.path()),
    )
    .await;
    let apis = ["wrong", "read", "one", "all"].map(|name| {
        server.with_header("authorization", &format!("Bearer secret-of-the-key-{name}"))
    });
    create_one_each(&apis[3], 1).await;
    for (method, route, expected) in [
        ("GET", "health", [401, 200, 403, 200]),
        ("POST", "relays/r/resend", [401, 403, 403, 404]),
        ("POST", "spreadsheets/items", [401, 403, 200, 200]),
        ("POST", "spreadsheets/codes?column=sku", [401, 403, 200, 200]),
        ("GET", "archives/sales/s", [401, 403, 200, 200]),
        ("GET", "archives/sales/t", [401, 403, 403, 404]),
        ("GET", "archives/ledgers/s", [401, 403, 403, 404]),
    ] {
        for (api, status) in apis.iter().zip(expected) {
            let body = if route.starts_with("spreadsheets") { "sku,total\na,1\n" } else { "" };
            assert_eq!(
                api.send(method, &format!("/console/api/{route}"), body).await.status,
                status,
                "{route}"
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_downloaded_archive_restores_and_an_unreadable_upload_is_named() {
    let (store, other, file) =
        (TestStore::sqlite(), TestStore::sqlite(), tempfile::NamedTempFile::new().unwrap());
    let server = serve(&store.location).await;
    create_one_each(&server, 3).await;
    claim(&server, 1, 1).await.expect("201");
    let archive =
        reqwest::get(format!("{}/console/api/archives/sales/s", server.url)).await.unwrap();
    std::fs::write(&file, archive.bytes().await.unwrap()).unwrap();
    let restored = run(rushlane(&other.location, "restore").arg(file.path()));
    assert_eq!(restored.code, 0, "{restored:?}");
    assert_eq!(stock(&*serve(&other.location).await).await, "2/0/1");

    let uploader = server.with_header("content-type", "application/octet-stream");
    let refused = uploader
        .send("POST", "/console/api/spreadsheets/items?name=a.csv", "name,price\ntea,1\n")
        .await;
    let detail = refused.expect("400 invalid_request")["detail"].to_string();
    assert!(detail.contains("cannot read a.csv: it has no column sku"), "{detail}");
}
