//! Checks the OpenAPI file against the real server.

use std::process::Command;

use rushlane_testkit::TestStore;
use serde_json::json;

use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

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
