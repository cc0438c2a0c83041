//! `rushlane relay` delivers every event in order, to each kind of target.

use std::collections::HashSet;
use std::time::Duration;

use mongodb::bson::doc;
use rushlane_testkit::{Process, Receiver, Redis, TestStore, eventually, free_port};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::SECRET;
use crate::sandbox::Sandbox;
use crate::support::*;

/// Something that a relay delivers to.
pub trait Sink {
    fn flags(&self) -> String;
    async fn set_available(&mut self, is_up: bool);
    /// Returns every event so far, in the order of arrival within each book.
    async fn events(&self) -> Vec<Value>;
}

impl Sink for Receiver {
    fn flags(&self) -> String {
        format!("--to {} --secret {SECRET}", self.url)
    }

    async fn set_available(&mut self, is_up: bool) {
        if is_up { self.listen().await } else { self.stop().await }
    }

    async fn events(&self) -> Vec<Value> {
        self.accepted()
    }
}

impl Sink for Redis {
    fn flags(&self) -> String {
        format!("--to {}", self.stream("events"))
    }

    async fn set_available(&mut self, is_up: bool) {
        if is_up { self.restart().await } else { self.process.kill() }
    }

    async fn events(&self) -> Vec<Value> {
        let entries = self.entries("events").await;
        entries.iter().map(|(_, fields)| serde_json::from_slice(&fields[1]).unwrap()).collect()
    }
}

/// Relays a traced claim to a new queue and consumes it. The trace must reach the consumer's log and its row.
pub async fn check_round_trip(sandbox: &Sandbox, to: &str, from: &str) {
    let (store, trace) = (TestStore::sqlite(), traceparent(7));
    let server = serve(&store.location).await;
    create_one_each(&server, 9).await;
    claim(&server.with_header("traceparent", &trace), "order-1", "u1").await.expect("201");
    let relay = format!("relay --to {to} --types claim.confirmed --log-traces");
    let mut relay = Process::spawn(&mut rushlane(&store.location, &relay));
    relay.wait_for_output(&trace[3..35]).await;
    let consume = format!("consume --from {from} -c round_trip --key id --log-traces");
    let mut consumer = Process::spawn(&mut sandbox.command(&consume));
    consumer.wait_for_output(&trace[3..35]).await;
    assert_eq!(
        sandbox.count("round_trip", doc! { "data.id": "order-1", "traceparent": trace }).await,
        1
    );
    assert!(![relay.output(), consumer.output()].concat().contains("s3cret"));
}

/// A new relay to `address` must not start, and must say why without the password.
#[track_caller]
pub fn check_refused(address: &str, cause: &str) {
    let store = TestStore::sqlite();
    let output = run(&mut rushlane(&store.location, &format!("relay --to {address}")));
    output.could_not_run(cause);
    assert!(!output.stderr.contains("s3cret"), "{output:?}");
}

/// Runs two copies of a relay and kills them repeatedly, also while the sink is down. Every event
/// must still arrive, in order.
pub async fn check_delivery_through_kills_and_an_outage(sink: &mut impl Sink) {
    let store = TestStore::mongodb().await;
    let (server, arguments) = (serve(&store.location).await, format!("relay {}", sink.flags()));
    let start = || Process::spawn(&mut rushlane(&store.location, &arguments));
    let (mut copies, mut rng) = ([start(), start()], fastrand::Rng::with_seed(6));
    create_one_each(&server, 10_000).await;
    for round in 0..8 {
        let before = if (3..6).contains(&round) { None } else { Some(sink.events().await.len()) };
        assert_eq!(claim_batch(&server, round * 100..(round + 1) * 100).await, "100 x 201");
        match before {
            Some(before) => {
                eventually("a delivery", async || {
                    (sink.events().await.len() > before).then_some(())
                })
                .await
            }
            None => sleep(Duration::from_millis(1_200)).await,
        }
        match round {
            1 => _ = server.put("/v1/ledgers/later", json!({})).await.expect("201"),
            2 | 5 => sink.set_available(round == 5).await,
            _ => {}
        }
        sleep(Duration::from_millis(rng.u64(..30))).await;
        for copy in &mut copies {
            copy.assert_running();
            // The copy that is delivering is killed, so the other must take over in the next round.
            if round == 4 || copy.output().contains("this copy delivers") {
                copy.kill();
                *copy = start();
            }
        }
    }

    for (book, count) in [("sales/s", 802), ("ledgers/later", 1)] {
        let mut expected =
            server.get(&format!("/v1/{book}/events?limit=1000")).await.body["data"].take();
        let expected = expected.as_array_mut().unwrap();
        let arrived = eventually("the last event", async || {
            Some(sink.events().await)
                .filter(|all| all.iter().any(|it| it["id"] == expected[count - 1]["id"]))
        });
        let mut seen = HashSet::new();
        let first_deliveries = arrived
            .await
            .into_iter()
            .filter(|it| it["book"] == book && seen.insert(it["id"].to_string()));
        let key_fields = |it: &Value| json!([it["id"], it["type"], it["at"], it["data"]]);
        assert_eq!(
            Vec::from_iter(first_deliveries.map(|it| key_fields(&it))),
            Vec::from_iter(expected.iter().map(key_fields))
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn every_event_reaches_a_webhook_in_order_through_kills_and_an_outage() {
    check_delivery_through_kills_and_an_outage(&mut Receiver::start().await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn every_event_reaches_redis_in_order_through_kills_and_an_outage() {
    check_delivery_through_kills_and_an_outage(&mut Redis::durable().await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server: run scripts/test"]
async fn a_wrong_address_or_password_of_redis_gives_a_one_line_error() {
    let redis = Redis::start(&[]).await;
    redis.run::<()>("SET text 1").await;
    for (flags, cause) in [
        (redis.stream("a").replace("s3cret", "s3cret2"), "refused the login"),
        (redis.stream("a").replace(":s3cret@", ""), "refused the login"),
        (redis.stream("text"), "is not a stream"),
        (format!("redis://:s3cret@127.0.0.1:{}/?stream=a", free_port()), "Connection refused"),
        (redis.url.clone(), "?stream=NAME"),
        ("localhost:6379".to_owned(), "a target must be"),
        ("http://127.0.0.1/s3cret".to_owned(), "needs a secret"),
        ("http://127.0.0.1/ --secret s3cret".to_owned(), "at least 24 bytes"),
        (redis.stream("a") + " s3cret", "must be sales/NAME"),
    ] {
        check_refused(&flags, cause);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server: run scripts/test"]
async fn a_transaction_that_redis_will_not_begin_is_reported_as_a_refusal() {
    let (store, redis) = (TestStore::sqlite(), Redis::start(&[]).await);
    create_one_each(&*serve(&store.location).await, 1).await;
    redis.run::<()>("ACL SETUSER default -multi").await;
    let flags = format!("relay --to {}", redis.stream("a"));
    let relay = Process::spawn(&mut rushlane(&store.location, &flags));
    let log = eventually("the relay to fail", async || {
        Some(relay.output()).filter(|log| log.contains("'multi'") || log.contains("panicked"))
    })
    .await;
    assert!(log.contains("refused") && !log.contains("panicked"), "{log}");
}
