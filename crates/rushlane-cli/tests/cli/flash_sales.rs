//! Bugs that are common in flash sales. Wherever there is a race, it is between two instances.

use jiff::{SignedDuration, Timestamp};
use rushlane_testkit::{TestStore, eventually, on_both_stores};
use serde_json::json;

use crate::support::*;

on_both_stores!(
    simultaneous_claims_of_one_user_make_one_claim,
    repeated_clicks_change_no_stock,
    a_win_and_its_event_survive_a_crash,
    a_winner_is_replayed_after_sell_out_and_end,
    lines_of_one_sku_are_refused_together,
    baskets_with_items_in_opposite_order_do_not_deadlock,
    nothing_is_taken_before_the_start,
    bad_numbers_are_refused_with_the_name_of_the_field,
);

async fn simultaneous_claims_of_one_user_make_one_claim(store: TestStore) {
    let servers = two_instances(&store).await;
    create_one_each(&servers[0], 100).await;
    let answers = at_once((0..64).map(|id| claim(&servers[id % 2], id, "u"))).await;
    assert_eq!(answers, "1 x 201, 63 x 409 limit_reached");

    let claims = servers[1].list("/v1/sales/s/claims?user=u").await;
    let refusal = claim(&servers[0], "again", "u").await.expect("409 limit_reached");
    assert_eq!(refusal["claims"], json!([claims[0]["id"]]));
    assert_eq!((claims.len(), &verified(&store.location)["totals"]["sold"]), (1, &json!(1)));
}

async fn repeated_clicks_change_no_stock(store: TestStore) {
    let servers = two_instances(&store).await;
    create_one_each(&servers[0], 10).await;
    claim(&servers[0], "first", "eager").await.expect("201");
    let before = item(&servers[0], "x").await;
    let id = |click| if click < 50 { "first".to_owned() } else { format!("click{click}") };
    let answers =
        at_once((0..100).map(|click| claim(&servers[click % 2], id(click), "eager"))).await;
    assert_eq!(answers, "50 x 200, 50 x 409 limit_reached");
    assert_eq!(item(&servers[1], "x").await, before);

    let answers = at_once((0..40).map(|user| claim(&servers[user % 2], user, user))).await;
    assert_eq!(answers, "9 x 201, 31 x 409 sold_out");
    assert_eq!(verified(&store.location)["totals"]["buyers"], 10);
}

async fn a_win_and_its_event_survive_a_crash(store: TestStore) {
    let mut server = serve(&store.location).await;
    create_one_each(&server, 5).await;
    claim(&server, "order-1", "u").await.expect("201");
    server.process.kill();

    let server = serve(&store.location).await;
    assert_eq!(server.get("/v1/sales/s/claims/order-1").await.expect("200")["state"], "confirmed");
    assert_eq!(item(&server, "x").await["available"], 4);
    let events = server.get("/v1/sales/s/events").await.expect("200");
    let last = events["data"].as_array().unwrap().last().unwrap();
    assert_eq!(json!([last["type"], last["data"]["id"]]), json!(["claim.confirmed", "order-1"]));
}

async fn a_winner_is_replayed_after_sell_out_and_end(store: TestStore) {
    let server = serve(&store.location).await;
    let ends_at = Timestamp::now() + SignedDuration::from_secs(4);
    create(&server, json!({ "items": [{ "sku": "x", "total": 1 }], "ends_at": ends_at })).await;
    let won = claim(&server, "winner", "a").await.expect("201");
    for refusal in ["409 sold_out", "409 ended"] {
        eventually(refusal, async || {
            (claim(&server, "late", "b").await.summary() == refusal).then_some(())
        })
        .await;
        let replay = claim(&server, "winner", "a").await;
        assert_eq!(replay.headers["idempotent-replayed"], "true");
        assert_eq!(replay.expect("200")["created_at"], won["created_at"]);
    }
}

async fn lines_of_one_sku_are_refused_together(store: TestStore) {
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 3 }, { "sku": "y", "total": 3 }] }))
        .await;
    let too_much = basket("u", &[("y", 1), ("x", 2), ("x", 2)]);
    let refusal = server.put("/v1/sales/s/claims/1", too_much).await.expect("409 sold_out");
    let figures = ["sku", "requested", "available", "held"].map(|field| refusal[field].clone());
    assert_eq!(json!(figures), json!(["x", 4, 3, 0]));
    for sku in ["x", "y"] {
        assert_eq!(item(&server, sku).await["available"], 3);
    }
}

async fn baskets_with_items_in_opposite_order_do_not_deadlock(store: TestStore) {
    let servers = two_instances(&store).await;
    create(
        &servers[0],
        json!({ "items": [{ "sku": "x", "total": 90 }, { "sku": "y", "total": 90 }] }),
    )
    .await;
    let orders = [[("x", 1), ("y", 1)], [("y", 1), ("x", 1)]];
    let buy = async |id: usize| {
        let path = format!("/v1/sales/s/claims/{id}");
        servers[id % 2].put(&path, basket("u", &orders[id % 2])).await
    };
    assert_eq!(at_once((0..100).map(buy)).await, "90 x 201, 10 x 409 sold_out");
    assert_eq!(verified(&store.location)["totals"]["sold"], 180);
}

async fn nothing_is_taken_before_the_start(store: TestStore) {
    let server = serve(&store.location).await;
    let items = json!([{ "sku": "x", "total": 5 }]);
    create(&server, json!({ "items": items, "starts_at": "2126-11-11T00:00:00+08:00" })).await;
    assert_eq!(at_once((0..20).map(|id| claim(&server, id, id))).await, "20 x 409 not_started");
    assert_eq!(item(&server, "x").await["version"], 1);
    assert_eq!(server.get("/v1/sales/s").await.body["starts_at"], "2126-11-10T16:00:00Z");

    let start =
        (Timestamp::now() + SignedDuration::from_secs(1)).round(jiff::Unit::Second).unwrap();
    let in_beijing = start.display_with_offset(jiff::tz::offset(8)).to_string();
    server
        .put("/v1/sales/soon", json!({ "items": items, "starts_at": in_beijing }))
        .await
        .expect("201");
    let won = eventually("the sale to open", async || {
        let answer = server.put("/v1/sales/soon/claims/1", basket("u", &[("x", 1)])).await;
        (answer.summary() != "409 not_started").then(|| answer.expect("201"))
    });
    assert!(won.await["created_at"].as_str().unwrap().parse::<Timestamp>().unwrap() >= start);
}

async fn bad_numbers_are_refused_with_the_name_of_the_field(store: TestStore) {
    let server = serve(&store.location).await;
    create_one_each(&server, 5).await;
    let quantities = ["0", "-1", "1.5", "9223372036854775808", "1e400", "\"1\"", "null"];
    let cases = quantities.map(|quantity| ("\"u\"", quantity, "items[0].quantity"));
    for (user, quantity, field) in cases.into_iter().chain([("123456789012345678", "1", "user")]) {
        let body =
            format!(r#"{{"user": {user}, "items": [{{"sku": "x", "quantity": {quantity}}}]}}"#);
        let problem =
            server.send("PUT", "/v1/sales/s/claims/1", body).await.expect("400 invalid_request");
        assert!(problem["detail"].as_str().unwrap().starts_with(field), "{problem}");
    }
    assert_eq!(item(&server, "x").await["available"], 5);
}
