//! Checks the example clients and the OpenAPI file against the real server.

use std::process::Command;

use rushlane_testkit::{Proxy, Server, TestStore, eventually};
use serde_json::json;

use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

async fn check_retries_by_id(program: &str, file: &str) {
    let store = TestStore::sqlite();
    let keys = "ops:admin:admin-secret-0123,shop:claim+settle:buyer-secret-0123";
    let server =
        Server::start(rushlane(&store.location, "serve --max-wait 15s").env("RUSHLANE_KEYS", keys))
            .await;
    let admin = server.with_header("authorization", "Bearer admin-secret-0123");
    let proxy = Proxy::start(server.url.trim_start_matches("http://")).await;
    create_one_each(&admin, 1).await;
    let client = |proxy: &Proxy, arguments: &[&str]| {
        let mut client = Command::new(program);
        client.current_dir(ROOT).env("no_proxy", "*").env("RUSHLANE_KEY", "buyer-secret-0123");
        client.args([file, &format!("http://{}", proxy.host), "s"]).args(arguments);
        client
    };
    // The proxy drops only replies, so the server has already handled each request that is retried.
    for (arguments, lost, answer) in [
        (&["a/1 +", "u\"1", "x"][..], 2, "confirmed"),
        (&["b", "u2", "x"], 0, "sold_out"),
        (&["c", "u3", "x"], 1, "sold_out"),
        (&["d", "u4", "x", "resumed"], 0, "sold_out"),
    ] {
        proxy.lose_next(lost);
        let output = run(&mut client(&proxy, arguments));
        assert_eq!(output.stdout.trim(), answer, "{output:?}");
    }
    let claims = admin.list("/v1/sales/s/claims?limit=9").await;
    let claims = Vec::from_iter(claims.iter().map(|it| format!("{} {}", it["id"], it["state"])));
    assert_eq!(claims.join(", "), r#""a/1 +" "confirmed", "c" "released", "d" "released""#);
    assert_eq!(proxy.lost(), 3);

    // An earlier, delayed attempt succeeds after the client was refused and before it releases the
    // id.
    let proxy = Proxy::start(server.url.trim_start_matches("http://")).await;
    let (held, mut late) =
        (proxy.hold_replies().await, client(&proxy, &["e", "u5", "x", "resumed"]));
    let late = tokio::task::spawn_blocking(move || run(&mut late));
    eventually("the refusal", async || (proxy.replies() > 0).then_some(())).await;
    let restock = json!({ "items": [{ "sku": "x", "delta": 1 }] });
    admin.put("/v1/sales/s/adjustments/more", restock).await.expect("201");
    claim(&admin, "e", "u5").await.expect("201");
    drop(held);
    assert_eq!(late.await.unwrap().stdout.trim(), "confirmed");
    let releases = r#"rushlane_http_requests_total{route="settle",status="409"} 1"#;
    assert!(admin.get("/metrics").await.text.contains(releases));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs java: run scripts/test"]
async fn the_java_client_retries_by_id() {
    check_retries_by_id("java", "clients/Claim.java").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node: run scripts/test"]
async fn the_node_client_retries_by_id() {
    check_retries_by_id("node", "clients/claim.js").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3: run scripts/test"]
async fn the_python_client_retries_by_id() {
    check_retries_by_id("python3", "clients/claim.py").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs schemathesis: run scripts/test"]
async fn schemathesis_finds_that_the_server_matches_its_openapi_file() {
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
    // These parameters name things that exist, so that requests are not all answered with 404.
    let settings = "
        parameters = { sale = 's', ledger = 'l', id = 'known', account = 'known', 'path.sku' = 'x', wait = '0' }
        [checks]
        enabled = false
        not_a_server_error.enabled = true
        status_code_conformance.enabled = true
        content_type_conformance.enabled = true
        response_headers_conformance.enabled = true
        response_schema_conformance.enabled = true
        negative_data_rejection.enabled = true
        # Its usual refusals, and 413 for a list that is too long.
        negative_data_rejection.expected-statuses = [400, 401, 403, 404, 405, 406, 409, 413, 415, 422, 428, 429]
        # A batch with a malformed element gets 200, and that element 400.
        [[operations]]
        include-path-regex = '/batch$'
        checks.negative_data_rejection.enabled = false";
    std::fs::write(folder.path().join("schemathesis.toml"), settings).unwrap();
    let mut command = Command::new("schemathesis");
    command.current_dir(&folder).env("no_proxy", "*").args([
        "run",
        &format!("{ROOT}/docs/openapi.json"),
        "--url",
        &server.url,
    ]);
    let output =
        run(command
            .args("--phases coverage,fuzzing --max-examples 10 --seed 1 --no-color".split(' ')));
    assert!(output.code == 0, "{}{}", output.stdout, output.stderr);
}
