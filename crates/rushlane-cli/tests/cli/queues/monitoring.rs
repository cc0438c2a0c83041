//! The metrics and health checks of `relay` and `consume`, and a resend that the console asks for.

use rushlane_testkit::{
    Api, Cluster, Process, Receiver, Redis, Server, Signal, TestStore, eventually,
};
use serde_json::json;

use super::SECRET;
use crate::metrics::scrape;
use crate::support::*;

async fn monitored(store: &str, arguments: &str) -> Server {
    Server::start(&mut rushlane(store, &format!("{arguments} --metrics-listen 127.0.0.1:0"))).await
}

async fn wait_for_metric(api: &Api, name: &str, is_wanted: impl Fn(f64) -> bool) {
    eventually(name, async || is_wanted(scrape(api).await[name]).then_some(())).await;
}

async fn wait_for_readiness(api: &Api, status: u16, detail: &str) {
    eventually(detail, async || {
        Some(api.get("/readyz").await).filter(|it| it.status == status && it.text.contains(detail))
    })
    .await;
    api.get("/healthz").await.expect("200");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn a_relay_and_a_consumer_report_their_work_and_their_outages() {
    let (cluster, mut redis) = tokio::join!(Cluster::replica_set(1), Redis::durable());
    let (uri, stream) = (cluster.uri("shop"), redis.stream("events"));
    create_one_each(&*serve(&uri).await, 1).await;
    let relay = monitored(&uri, &format!("relay --to {stream} --name r")).await;
    let consumer =
        monitored("", &format!("consume --from {stream} --uri {uri} -c rows --key id")).await;
    redis.publish("events", &["bad"]).await;
    wait_for_metric(&relay, r#"relay_delivered_total{relay="r"}"#, |it| it == 2.0).await;
    wait_for_metric(&consumer, r#"consume_messages_total{outcome="inserted"}"#, |it| it == 2.0)
        .await;
    wait_for_metric(&consumer, r#"consume_messages_total{outcome="rejected"}"#, |it| it == 1.0)
        .await;
    wait_for_readiness(&relay, 200, "ok").await;
    wait_for_readiness(&consumer, 200, "ok").await;

    redis.process.kill();
    wait_for_readiness(&consumer, 503, "the queue is unavailable").await;
    let metrics = scrape(&consumer).await;
    assert!(
        metrics["consume_queue_up"] == 0.0 && metrics["consume_failures_total"] >= 1.0,
        "{metrics:?}"
    );
    redis.restart().await;
    wait_for_metric(&consumer, "consume_queue_up", |it| it == 1.0).await;

    cluster.nodes[0].process.signal(Signal::SIGSTOP);
    redis.publish("events", &[r#"{"id": 1}"#]).await;
    wait_for_metric(&consumer, "consume_lag_seconds", |it| it > 1.0).await;
    assert_eq!(scrape(&consumer).await["consume_unacknowledged"], 1.0);
    wait_for_readiness(&consumer, 503, "MongoDB is unavailable").await;
    wait_for_readiness(&relay, 503, "the store is unavailable").await;
    cluster.nodes[0].process.signal(Signal::SIGCONT);
    wait_for_metric(&consumer, "consume_lag_seconds", |it| it == 0.0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_console_sees_a_relay_of_another_process_and_has_it_resend() {
    let store = TestStore::sqlite();
    let (server, receiver) = tokio::join!(serve(&store.location), Receiver::start());
    receiver.answer(|event, _| (if event["type"] == "item.created" { 500 } else { 200 }, &[]));
    create_one_each(&server, 1).await;
    let arguments =
        format!("relay --to {} --secret {SECRET} --name hooks --set-aside-after 1ms", receiver.url);
    let _relay = Process::spawn(&mut rushlane(&store.location, &arguments));
    let wait_for = async |expected| {
        eventually("the relay's health", async || {
            let relay = server.get("/console/api/health").await.expect("200")["relays"][0].clone();
            (json!([
                relay["name"],
                relay["set_aside_count"],
                relay["is_resending"],
                relay["books_behind"]
            ]) == expected)
                .then_some(())
        })
        .await;
    };
    wait_for(json!(["hooks", 1, false, 0])).await;
    receiver.answer(|_, _| (200, &[]));
    server.send("POST", "/console/api/relays/other/resend", "").await.expect("404 not_found");
    server.send("POST", "/console/api/relays/hooks/resend", "").await.expect("202");
    wait_for(json!(["hooks", 0, false, 0])).await;
    assert_eq!(
        Vec::from_iter(receiver.accepted().iter().map(|it| it["type"].clone())),
        ["sale.created", "item.created"]
    );
}
