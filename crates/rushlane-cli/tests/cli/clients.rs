//! The example clients and the OpenAPI file, against the real server.

use std::process::Command;

use rushlane_testkit::{Proxy, TestStore};

use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

async fn retries_by_id(program: &str, file: &str) {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    let proxy = Proxy::start(server.url.trim_start_matches("http://")).await;
    create_one_each(&server, 1).await;
    // The server has done the work each time that a reply is lost.
    for (order, user, lost, answer) in
        [("a/1 +", "u\"1", 2, "confirmed"), ("b", "u2", 0, "sold_out"), ("c", "u3", 1, "sold_out")]
    {
        proxy.lose_next(lost);
        let mut client = Command::new(program);
        client.current_dir(ROOT).env("no_proxy", "*").args([
            file,
            &format!("http://{}", proxy.host),
            "s",
            order,
            user,
            "x",
        ]);
        let ran = run(&mut client);
        assert_eq!(ran.stdout.trim(), answer, "{ran:?}");
    }
    let claims = server.list("/v1/sales/s/claims?limit=9").await;
    let claims = Vec::from_iter(claims.iter().map(|it| format!("{} {}", it["id"], it["state"])));
    assert_eq!(
        (claims.join(", ").as_str(), proxy.lost()),
        (r#""a/1 +" "confirmed", "c" "released""#, 3)
    );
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
