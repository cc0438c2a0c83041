//! `POST /v1/streams/NAME` writes rows to a collection.

use mongodb::bson::doc;
use rushlane_testkit::Server;
use serde_json::json;

use crate::sandbox::Sandbox;
use crate::support::*;

const STREAMS: &str = r#"streams = [
    { name = "votes", collection = "votes", key = ["k"], mode = "count", event_id = "ballot" },
    { name = "weather", collection = "weather", key = ["k"] }]"#;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn rows_are_answered_one_by_one_and_count_once_on_any_instance() {
    let sandbox = Sandbox::new().await;
    sandbox.save("streams.toml", STREAMS.replace(r#", event_id = "ballot""#, ""));
    let serve =
        || sandbox.command("serve --max-wait 15s --config streams.toml --listen 127.0.0.1:0");
    run(&mut serve()).could_not_run("stream votes: a client's retry would count twice");
    sandbox.save("streams.toml", STREAMS);
    let mut servers = [Server::start(&mut serve()).await, Server::start(&mut serve()).await];

    let vote = |it: usize| {
        servers[it % 2].post("/v1/streams/votes", json!({ "k": "ann", "ballot": it / 2 }))
    };
    assert_eq!(at_once((0..200).map(vote)).await, "200 x 200");
    let lines = servers[0].with_header("content-type", "application/x-ndjson");
    for (body, outcomes) in [
        (
            "{\"k\": 1, \"t\": 5}\r\n{\"k\":\n\n{\"t\": 1}\n{\"k\": 2}\n",
            "inserted rejected rejected inserted",
        ),
        (
            r#"[{"k": 1, "t": 5}, {"k": 2, "at": {"$date": "1970-01-01T00:00:00Z"}}, 7]"#,
            "unchanged updated rejected",
        ),
        ("{\n  \"k\": 3\n}", "inserted"),
    ] {
        let answer = lines.send("POST", "/v1/streams/weather", body).await.expect("200");
        let results = answer["results"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(results.iter().map(|it| it["outcome"].as_str().unwrap())).join(" "),
            outcomes
        );
        assert!(results.iter().all(|it| it["reason"].is_string() == (it["outcome"] == "rejected")));
    }
    for (stream, body, answer) in [
        ("weather", String::new(), "400 invalid_request"),
        ("weather", "{\"k\":".to_owned(), "400 invalid_request"),
        ("weather", "{}\n".repeat(10_001), "413 too_large"),
        ("none", "{}".to_owned(), "404 not_found"),
    ] {
        lines.send("POST", &format!("/v1/streams/{stream}"), body).await.expect(answer);
    }
    let readings = sandbox.count("weather", doc! { "at": { "$type": "date" } }).await;
    sandbox.collection("weather").drop_indexes().await.unwrap();
    lines.send("POST", "/v1/streams/weather", r#"{"k": 3}"#).await.expect("504 outcome_unknown");
    servers.iter_mut().for_each(|server| server.process.kill());
    assert_eq!(sandbox.contents("votes").await, [doc! { "k": "ann", "count": 100 }]);
    assert_eq!((readings, sandbox.count("weather", doc! {}).await), (1, 3));
}
