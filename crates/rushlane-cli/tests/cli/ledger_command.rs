//! `rushlane ledger`.

use rushlane_testkit::{TestStore, on_both_stores};
use serde_json::json;

use crate::support::*;

on_both_stores!(tables_show_amounts_in_their_currency_and_json_keeps_every_digit);

async fn tables_show_amounts_in_their_currency_and_json_keeps_every_digit(store: TestStore) {
    let server = serve(&store.location).await;
    let direct =
        |arguments: &str| run(&mut rushlane(&store.location, &format!("ledger {arguments}")));
    let remote = |arguments: &str| direct(&format!("{arguments} --server {}", server.url));
    let existed = [direct, direct]
        .map(|run| run("create w --currency CNY --scale 2 --json").json(0)["existed"].take());
    assert_eq!(existed, [false, true]);
    remote("create w --currency USD").could_not_run("already exists");
    server.put("/v1/ledgers/w/accounts/bank", json!({ "floor": null })).await.expect("201");
    let metadata = r#"{"id":123456789012345678901234567890}"#;
    server
        .send("PUT", "/v1/ledgers/w/accounts/u1", format!(r#"{{"metadata":{metadata}}}"#))
        .await
        .expect("201");
    let transfer =
        |id: u64| json!({ "id": format!("t{id}"), "from": "bank", "to": "u1", "amount": 12_345 });
    for first in [0, 600] {
        server
            .post(
                "/v1/ledgers/w/batch",
                json!({ "transfers": Vec::from_iter((first..first + 600).map(transfer)) }),
            )
            .await
            .expect("200");
    }

    assert!(words(&remote("list").stdout)[1].starts_with("w CNY 2 20"));
    assert_eq!(
        words(&direct("accounts w --prefix u").stdout)[1..],
        ["u1 open 148140.00 0.00 148140.00 0.00 - CNY"]
    );
    assert_eq!(remote("accounts w --state frozen --json").json(0), json!([]));
    assert!(remote("show w u1 --json").stdout.contains(metadata));
    let lines = words(&remote("statement w u1 --timezone +08:00").stdout);
    assert!(lines[1].ends_with("+08:00 transfer t0 bank 123.45 123.45"), "{}", lines[1]);
    assert_eq!(lines[1_201..], ["", "Opening balance 0.00 CNY, closing balance 148140.00 CNY"]);
    let latest = direct("statement w bank --latest 2 --json").json(0);
    assert_eq!(
        Vec::from_iter(latest["data"].as_array().unwrap().iter().map(|it| it["transfer"].clone())),
        ["t1199", "t1198"]
    );
    let later = direct("statement w u1 --from 2099-01-01 --json").json(0);
    assert_eq!(
        later,
        json!({ "opening_balance": 14_814_000, "closing_balance": 14_814_000, "data": [] })
    );
    remote("statement w nobody").could_not_run("there is no account");
}
