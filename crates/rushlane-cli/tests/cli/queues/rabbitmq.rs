//! `relay` and `consume` with RabbitMQ.

use std::cell::RefCell;
use std::collections::HashSet;

use lapin::message::Delivery;
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, ExchangeKind};
use mongodb::bson::doc;
use rushlane_testkit::{Process, RabbitMq, Signal, TestStore, eventually, free_port};
use serde_json::{Value, json};

use super::consuming::{ballots, count_through_kills};
use super::relaying::{
    Sink, check_delivery_through_kills_and_an_outage, check_refused, check_round_trip,
};
use crate::sandbox::Sandbox;
use crate::support::*;

/// Reading a queue empties it, so this keeps what has been read.
struct Recording(RabbitMq, RefCell<Vec<Value>>);

impl Sink for Recording {
    fn flags(&self) -> String {
        format!("--to {}", self.0.queue("events"))
    }

    async fn set_available(&mut self, is_up: bool) {
        if is_up { self.0.restart().await } else { self.0.process.kill() }
    }

    async fn events(&self) -> Vec<Value> {
        let new = self.0.take_all("events").await;
        self.1.borrow_mut().extend(new.iter().map(event_of));
        self.1.borrow().clone()
    }
}

fn event_of(message: &Delivery) -> Value {
    let (event, properties) =
        (serde_json::from_slice::<Value>(&message.data).unwrap(), &message.properties);
    assert_eq!(
        json!([properties.message_id(), properties.kind(), properties.delivery_mode()]),
        json!([event["id"], event["type"], 2])
    );
    event
}

/// Takes messages until there are `count`, and returns each one's type and the id in its data.
async fn take_events(server: &RabbitMq, queue: &str, count: usize) -> Vec<String> {
    let mut all = Vec::new();
    eventually("the events", async || {
        let describe = |it: Value| {
            format!("{} {}", it["type"].as_str().unwrap(), it["data"]["id"].as_str().unwrap_or("-"))
        };
        all.extend(server.take_all(queue).await.iter().map(event_of).map(describe));
        (all.len() >= count).then_some(())
    })
    .await;
    all
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and RabbitMQ: run scripts/test"]
async fn every_event_arrives_in_order_through_kills_and_an_outage() {
    let server = RabbitMq::start("").await;
    check_delivery_through_kills_and_an_outage(&mut Recording(server, RefCell::default())).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and RabbitMQ: run scripts/test"]
async fn consumers_count_exactly_by_message_id_through_kills_and_a_restart_of_the_broker() {
    let (sandbox, mut server) = tokio::join!(Sandbox::new(), RabbitMq::start(""));
    let ballots = ballots();
    let id =
        |index: usize| serde_json::from_str::<Value>(&ballots[index]).unwrap()["id"].to_string();
    server.declare("ballots", "quorum", &[]).await;
    server
        .publish("ballots", &ballots, |index| {
            BasicProperties::default().with_message_id(id(index).into())
        })
        .await;
    let flags = format!("--from {}", server.queue("ballots"));
    count_through_kills(&sandbox, &flags, async || server.restart().await).await;
    assert!(server.take_all("ballots").await.is_empty());
}

/// These share one server, because starting one takes seconds.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and RabbitMQ: run scripts/test"]
async fn routing_limits_dead_letters_and_security_work() {
    let (sandbox, server) =
        tokio::join!(Sandbox::new(), RabbitMq::start("max_message_size = 2048"));
    check_that_an_unroutable_event_waits_for_a_binding(&server).await;
    check_a_full_queue_and_an_event_that_is_too_large(&server).await;
    check_that_a_short_queue_gets_a_backlog_with_few_repeats(&server).await;
    check_that_only_what_is_written_or_dead_is_acknowledged(&sandbox, &server).await;

    let secure = format!("{}?queue=secure", server.tls_url);
    let first_is_down = secure.replace('@', &format!("@127.0.0.1:{},", free_port()));
    let [to, from] =
        [&secure, &first_is_down].map(|it| format!("{it}&{}", server.authority.client_options()));
    check_round_trip(&sandbox, &to, &from).await;
    for (address, cause) in [
        (format!("{secure}&ca_file={}", server.authority.ca_file), "cannot reach"),
        (secure, "certificate"),
        (
            format!("{}&ca_file={}", server.queue("q"), server.authority.ca_file),
            "need an address with TLS",
        ),
        (server.queue("q").replace("s3cret", "s3cret2"), "refused the login"),
        (format!("{}other?queue=q", server.url), "vhost other not found"),
        (format!("{}?exchange=missing", server.url), "no exchange 'missing'"),
        (format!("amqp://app:s3cret@127.0.0.1:{}/?queue=q", free_port()), "Connection refused"),
    ] {
        check_refused(&address, cause);
    }
}

async fn check_that_an_unroutable_event_waits_for_a_binding(server: &RabbitMq) {
    let (store, channel) = (TestStore::sqlite(), server.channel().await);
    let api = serve(&store.location).await;
    create_one_each(&api, 9).await;
    claim(&api, "a", "a").await.expect("201");
    channel
        .exchange_declare(
            "shop".into(),
            ExchangeKind::Topic,
            Default::default(),
            FieldTable::default(),
        )
        .await
        .unwrap();
    server.declare("bound", "classic", &[]).await;
    let bind = async |key: &str| {
        channel
            .queue_bind(
                "bound".into(),
                "shop".into(),
                key.into(),
                Default::default(),
                FieldTable::default(),
            )
            .await
            .unwrap();
    };
    bind("sale.*").await;
    bind("claim.*").await;
    let mut relay = Process::spawn(&mut rushlane(
        &store.location,
        &format!("relay --to {}?exchange=shop", server.url),
    ));
    relay.wait_for_output("has no queue for the routing key").await;
    bind("item.*").await;
    assert_eq!(
        take_events(server, "bound", 3).await,
        ["sale.created -", "item.created -", "claim.confirmed a"]
    );
}

async fn check_a_full_queue_and_an_event_that_is_too_large(server: &RabbitMq) {
    let store = TestStore::sqlite();
    let api = serve(&store.location).await;
    create_one_each(&api, 9).await;
    let limit = [
        ("x-max-length", AMQPValue::LongInt(1)),
        ("x-overflow", AMQPValue::LongString("reject-publish".into())),
    ];
    server.declare("short", "classic", &limit).await;
    for (id, text) in [("a", 1), ("b", 1), ("large", 3_000), ("c", 1)] {
        let body = json!({ "user": id, "items": [{ "sku": "x" }], "metadata": { "text": "x".repeat(text) } });
        api.put(&format!("/v1/sales/s/claims/{id}"), body).await.expect("201");
    }
    let relay =
        format!("relay --to {} --types claim.* --set-aside-after 200ms", server.queue("short"));
    let mut relay = Process::spawn(&mut rushlane(&store.location, &relay));
    relay.wait_for_output("the queue may be full").await;
    let mut events = Vec::new();
    while !events.contains(&"claim.confirmed c".to_owned()) {
        events.extend(take_events(server, "short", 1).await);
    }
    events.dedup();
    assert_eq!(events, ["claim.confirmed a", "claim.confirmed b", "claim.confirmed c"]);
    let status = run(&mut rushlane(&store.location, "relay --status --json")).json(1);
    assert!(
        status["relays"][0]["set_aside"][0]["cause"].as_str().unwrap().contains("larger than"),
        "{status}"
    );
}

async fn check_that_a_short_queue_gets_a_backlog_with_few_repeats(server: &RabbitMq) {
    let store = TestStore::sqlite();
    let api = serve(&store.location).await;
    create_one_each(&api, 1_000).await;
    claim_batch(&api, 0..600).await;
    let limit = [
        ("x-max-length", AMQPValue::LongInt(50)),
        ("x-overflow", AMQPValue::LongString("reject-publish".into())),
    ];
    server.declare("bounded", "classic", &limit).await;
    let relay = format!("relay --to {} --types claim.*", server.queue("bounded"));
    let _relay = Process::spawn(&mut rushlane(&store.location, &relay));
    let mut events = Vec::new();
    while HashSet::<_>::from_iter(&events).len() < 600 {
        events.extend(take_events(server, "bounded", 1).await);
        assert!(events.len() < 1_500, "most messages are repeats");
    }
}

async fn check_that_only_what_is_written_or_dead_is_acknowledged(
    sandbox: &Sandbox,
    server: &RabbitMq,
) {
    let consume = format!("consume --from {} -c rows --key k", server.queue("in"));
    let mut consumer = Process::spawn(&mut sandbox.command(&consume));
    consumer.wait_for_output("consuming").await;
    let mut headers = FieldTable::default();
    headers.insert("attempt".into(), AMQPValue::LongInt(3));
    headers.insert("x-tenant".into(), AMQPValue::LongString("tea".into()));
    // As text, these flags would not fit in a frame.
    let flags = vec![AMQPValue::Boolean(true); 12_000];
    headers.insert("flags".into(), AMQPValue::FieldArray(flags.into()));
    let original = BasicProperties::default()
        .with_message_id("m1".into())
        .with_correlation_id("c1".into())
        .with_expiration("600000".into());
    let properties = |_| original.clone().with_headers(headers.clone());
    server.publish("in", &[r#"{"k": 1}"#, "[1]"], properties).await;
    let letter =
        eventually("the dead letter", async || server.take_all("in.dead").await.pop()).await;
    let header = |name| {
        letter.properties.headers().as_ref().unwrap().inner()[name]
            .as_long_string()
            .unwrap()
            .to_string()
    };
    assert_eq!(
        (&letter.data[..], header("reason"), header("x-tenant")),
        (&b"[1]"[..], "it is not a JSON object".into(), "tea".into())
    );
    let kept = &letter.properties;
    assert_eq!(kept.headers().as_ref().unwrap().inner()["attempt"], AMQPValue::LongInt(3));
    assert_eq!((kept.correlation_id(), kept.expiration()), (original.correlation_id(), &None));
    assert!(header("origin").ends_with("?queue=in m1"), "{}", header("origin"));
    consumer.signal(Signal::SIGTERM);
    assert_eq!(consumer.exit_status().await.code(), Some(1), "{}", consumer.output());
    assert!(server.take_all("in").await.is_empty());

    let mut consumer = Process::spawn(&mut sandbox.command(&consume));
    consumer.wait_for_output("consuming").await;
    sandbox.collection("rows").drop_indexes().await.unwrap();
    server.publish("in", &[r#"{"k": 2}"#], |_| BasicProperties::default()).await;
    assert_eq!(consumer.exit_status().await.code(), Some(2), "{}", consumer.output());

    // Messages without an id are not taken for each other.
    server.publish("in", &[r#"{"k": 2}"#; 2], |_| BasicProperties::default()).await;
    let counted = sandbox.run(&format!(
        "consume --from {} -c sums --key k --mode count --until-idle 2s",
        server.queue("in")
    ));
    assert!(
        counted.code == 0 && counted.stderr.contains("without a message_id was delivered again"),
        "{counted:?}"
    );
    assert_eq!(sandbox.contents("sums").await, [doc! { "k": 2, "count": 3 }]);
}
