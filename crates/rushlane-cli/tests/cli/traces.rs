//! A request's W3C `traceparent` reaches its events, its webhooks and the log.

use rushlane_testkit::{Process, Receiver, Server, TestStore, eventually, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(
    an_order_can_be_followed_to_its_event,
    only_the_events_that_a_call_causes_have_its_trace
);

/// The id in each event's data, its type, and the number of its trace.
async fn traces(server: &Server, book: &str) -> Vec<String> {
    let page = server.get(&format!("/v1/{book}/events")).await.expect("200");
    let describe = |event: &Value| {
        let trace = event["traceparent"].as_str().map_or("-", |it| &it[34..35]);
        Some(format!("{} {} {trace}", event["data"]["id"].as_str()?, event["type"].as_str()?))
    };
    page["data"].as_array().unwrap().iter().filter_map(describe).collect()
}

async fn an_order_can_be_followed_to_its_event(store: TestStore) {
    let server =
        Server::start(&mut rushlane(&store.location, "serve --max-wait 15s --log-traces")).await;
    let receiver = Receiver::start().await;
    create_one_each(&server, 9).await;
    let (sampled, unsampled) = (traceparent(1), traceparent(2).replace("-01", "-00"));
    for (id, trace) in [("a", &*sampled), ("b", &unsampled), ("c", "00-not-a-trace")] {
        claim(&server.with_header("traceparent", trace), id, id).await.expect("201");
    }
    let element = |id: &str| json!({ "method": "PUT", "path": format!("/v1/sales/s/claims/{id}"), "body": basket(id, &[("x", 1)]) });
    let mut elements = ["d", "e", "f"].map(element);
    (elements[0]["traceparent"], elements[1]["traceparent"]) =
        (traceparent(3).into(), "invalid".into());
    server
        .with_header("traceparent", &traceparent(4))
        .post("/v1/batch", json!({ "requests": elements }))
        .await
        .expect("200");
    let expected = [("a", "1"), ("b", "2"), ("c", "-"), ("d", "3"), ("e", "-"), ("f", "4")];
    assert_eq!(
        traces(&server, "sales/s").await,
        expected.map(|(id, trace)| format!("{id} claim.confirmed {trace}"))
    );

    let mut relay = Process::spawn(relay_to(&store.location, &receiver).args([
        "--log-traces",
        "--types",
        "claim.*",
    ]));
    relay.wait_for_output(&traceparent(4)[3..35]).await;
    let deliveries = receiver.deliveries();
    assert_eq!(deliveries[0].headers["traceparent"], sampled);
    assert!(!deliveries[2].headers.contains_key("traceparent"));
    let logs = server.process.output() + &relay.output();
    let lines_of = |trace: &str| {
        let lines = logs.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        Vec::from_iter(
            lines
                .filter(|it| it["trace_id"] == trace[3..35])
                .map(|it| json!([it["message"], it["path"], it["event"]])),
        )
    };
    let event = &deliveries[0].event["id"];
    assert_eq!(
        lines_of(&sampled),
        [json!(["answered", "/v1/sales/s/claims/a", null]), json!(["delivered", null, event])]
    );
    assert_eq!([lines_of(&unsampled).len(), lines_of(&traceparent(3)).len()], [0, 2]);
    stop(server).await;
    verified(&store.location);
}

async fn only_the_events_that_a_call_causes_have_its_trace(store: TestStore) {
    let server = serve(&store.location).await;
    let traced = |number| server.with_header("traceparent", &traceparent(number));
    create(&server, json!({ "items": [{ "sku": "x", "total": 1 }], "hold_seconds": 1 })).await;
    claim(&traced(1), "a", "a").await.expect("201");
    claim(&traced(2), "a", "a").await.expect("200");
    eventually("the expiry", async || (traces(&server, "sales/s").await.len() == 2).then_some(()))
        .await;
    assert_eq!(traces(&server, "sales/s").await, ["a claim.held 1", "a claim.expired -"]);

    server.put("/v1/ledgers/w", json!({})).await.expect("201");
    traced(3).put("/v1/ledgers/w/accounts/u", json!({})).await.expect("201");
    assert_eq!(traces(&server, "ledgers/w").await, ["u account.created 3"]);
    assert!(!server.process.output().contains("trace_id"));
}
