//! The example clients and the OpenAPI file, against the real server.

use std::process::Command;

use rushlane_testkit::{Proxy, Server, TestStore};
use serde_json::json;

use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

async fn retries_by_id(program: &str, file: &str) {
    let store = TestStore::sqlite();
    let keys = "ops:admin:admin-secret-0123,shop:claim+settle:buyer-secret-0123";
    let server =
        Server::start(rushlane(&store.location, "serve --max-wait 15s").env("RUSHLANE_KEYS", keys))
            .await;
    let admin = server.with_header("authorization", "Bearer admin-secret-0123");
    let proxy = Proxy::start(server.url.trim_start_matches("http://")).await;
    create_one_each(&admin, 1).await;
    // The server has done the work each time that a reply is lost.
    for (arguments, lost, answer) in [
        (&["a/1 +", "u\"1", "x"][..], 2, "confirmed"),
        (&["b", "u2", "x"], 0, "sold_out"),
        (&["c", "u3", "x"], 1, "sold_out"),
        (&["d", "u4", "x", "resumed"], 0, "sold_out"),
    ] {
        proxy.lose_next(lost);
        let mut client = Command::new(program);
        client.current_dir(ROOT).env("no_proxy", "*").env("RUSHLANE_KEY", "buyer-secret-0123");
        let ran = run(client.args([file, &format!("http://{}", proxy.host), "s"]).args(arguments));
        assert_eq!(ran.stdout.trim(), answer, "{ran:?}");
    }
    let claims = admin.list("/v1/sales/s/claims?limit=9").await;
    let claims = Vec::from_iter(claims.iter().map(|it| format!("{} {}", it["id"], it["state"])));
    assert_eq!(claims.join(", "), r#""a/1 +" "confirmed", "c" "released", "d" "released""#);
    assert_eq!(proxy.lost(), 3);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs java: run scripts/test"]
async fn the_java_client_retries_by_id() {
    retries_by_id("java", "clients/Claim.java").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node: run scripts/test"]
async fn the_node_client_retries_by_id() {
    retries_by_id("node", "clients/claim.js").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3: run scripts/test"]
async fn the_python_client_retries_by_id() {
    retries_by_id("python3", "clients/claim.py").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs schemathesis: run scripts/test"]
async fn schemathesis_finds_the_server_true_to_its_openapi_file() {
    let (store, folder) = (TestStore::sqlite(), tempfile::tempdir().unwrap());
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 999 }], "hold_seconds": 999 })).await;
    claim(&server, "known", "known").await.expect("201");
    server.put("/v1/ledgers/l", json!({})).await.expect("201");
    for account in ["known", "other"] {
        server
            .put(&format!("/v1/ledgers/l/accounts/{account}"), json!({ "floor": null }))
            .await
            .expect("201");
    }
    let transfer = json!({ "from": "known", "to": "other", "amount": 5, "hold_seconds": 999 });
    server.put("/v1/ledgers/l/transfers/known", transfer).await.expect("201");
    // With names that exist, requests get past the 404.
    let settings = "[parameters]\nsale = 's'\nledger = 'l'\nid = 'known'\naccount = 'known'\n'path.sku' = 'x'\nwait = '0'";
    std::fs::write(folder.path().join("schemathesis.toml"), settings).unwrap();
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,\
                  response_schema_conformance,negative_data_rejection";
    let mut command = Command::new("schemathesis");
    command.current_dir(&folder).env("no_proxy", "*").args([
        "run",
        &format!("{ROOT}/docs/openapi.json"),
        "--url",
        &server.url,
    ]);
    let ran = run(command
        .args(["--checks", checks])
        .args("--phases coverage,fuzzing --max-examples 10 --seed 1 --no-color".split(' ')));
    assert!(ran.code == 0, "{}{}", ran.stdout, ran.stderr);
}
