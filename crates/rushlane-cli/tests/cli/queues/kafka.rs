//! `relay` and `consume` with Apache Kafka. Only an error that a real broker does not give on demand comes from
//! librdkafka's mock cluster.

use std::time::Duration;

use mongodb::bson::doc;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{Headers, OwnedMessage};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use rushlane_testkit::{Kafka, Process, Server, Signal, TestStore, eventually, free_port};
use serde_json::Value;
use tokio::task::block_in_place;

use super::consuming::{ballots, count_through_kills};
use super::relaying::{
    Sink, check_delivery_through_kills_and_an_outage, check_refused, check_round_trip,
};
use crate::sandbox::Sandbox;
use crate::support::*;

const TIMEOUT: Duration = Duration::from_secs(60);

fn config(host: &str) -> ClientConfig {
    ClientConfig::new().set("bootstrap.servers", host).clone()
}

/// Returns a producer once the topic exists and every partition has a leader.
async fn producer(host: &str, topic: &str, compression: &str) -> BaseProducer {
    let mut config = config(host);
    config.set("queue.buffering.max.messages", "200000").set("enable.idempotence", "true");
    let producer: BaseProducer = config.set("compression.type", compression).create().unwrap();
    let has_leader =
        |partition| producer.client().fetch_watermarks(topic, partition, TIMEOUT).is_ok();
    eventually("the topic", async || {
        let metadata =
            block_in_place(|| producer.client().fetch_metadata(Some(topic), TIMEOUT)).ok()?;
        (metadata.topics()[0].error().is_none()
            && block_in_place(|| (0..Kafka::PARTITIONS).all(has_leader)))
        .then_some(())
    })
    .await;
    producer
}

async fn publish(kafka: &Kafka, topic: &str, compression: &str, messages: &[String]) {
    let producer = producer(&kafka.host, topic, compression).await;
    for (partition, message) in (0..Kafka::PARTITIONS).cycle().zip(messages) {
        producer
            .send(BaseRecord::<(), _>::to(topic).partition(partition).payload(message))
            .unwrap();
    }
    block_in_place(|| producer.flush(TIMEOUT)).unwrap();
}

fn messages(host: &str, topic: &str) -> Vec<OwnedMessage> {
    let mut config = config(host);
    config
        .set("group.id", "test")
        .set("enable.partition.eof", "true")
        .set("fetch.wait.max.ms", "10");
    let consumer: BaseConsumer = config.set("enable.auto.commit", "false").create().unwrap();
    let mut partitions = TopicPartitionList::new();
    (0..Kafka::PARTITIONS)
        .for_each(|it| partitions.add_partition_offset(topic, it, Offset::Offset(0)).unwrap());
    consumer.assign(&partitions).unwrap();
    let (mut messages, mut ends) = (Vec::new(), 0);
    while ends < Kafka::PARTITIONS {
        match block_in_place(|| consumer.poll(TIMEOUT)).unwrap() {
            Ok(message) => messages.push(message.detach()),
            Err(error) => ends += i32::from(matches!(error, KafkaError::PartitionEOF(_))),
        }
    }
    messages
}

impl Sink for Kafka {
    fn flags(&self) -> String {
        format!("--to {}", self.topic("events"))
    }

    async fn set_available(&mut self, is_up: bool) {
        if is_up { self.restart().await } else { self.process.kill() }
    }

    async fn events(&self) -> Vec<Value> {
        let event = |message: &OwnedMessage| {
            let event: Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
            assert_eq!(message.key(), event["book"].as_str().map(str::as_bytes));
            event
        };
        producer(&self.host, "events", "none").await;
        messages(&self.host, "events").iter().map(event).collect()
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and Kafka: run scripts/test"]
async fn every_event_arrives_in_order_through_kills_and_an_outage() {
    check_delivery_through_kills_and_an_outage(&mut Kafka::start().await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and Kafka: run scripts/test"]
async fn consumers_count_exactly_through_rebalances_and_a_restart_of_the_broker() {
    let (sandbox, mut kafka) = tokio::join!(Sandbox::new(), Kafka::start());
    publish(&kafka, "ballots", "zstd", &ballots()).await;
    // This takeover is below the broker's minimum.
    let flags = format!("--from {} --takeover 3s --event-id id", kafka.topic("ballots"));
    count_through_kills(&sandbox, &flags, async || kafka.restart().await).await;
    check_that_a_consumer_resumes_after_an_outage(&sandbox, &mut kafka).await;
}

/// The client queues an error for each failed connection. A consumer must not pause for each of them afterwards.
async fn check_that_a_consumer_resumes_after_an_outage(sandbox: &Sandbox, kafka: &mut Kafka) {
    let has_rows = async |count| (sandbox.count("resumed", doc! {}).await == count).then_some(());
    publish(kafka, "outage", "none", &[r#"{"k": 1}"#.to_owned()]).await;
    let consume = format!("consume --from {} -c resumed --key k", kafka.topic("outage"));
    let _consumer = Process::spawn(&mut sandbox.command(&consume));
    eventually("the first row", async || has_rows(1).await).await;
    kafka.process.kill();
    tokio::time::sleep(Duration::from_secs(5)).await;
    kafka.restart().await;
    publish(kafka, "outage", "none", &[r#"{"k": 2}"#.to_owned()]).await;
    eventually("a row after the outage", async || has_rows(2).await).await;
}

/// These share one broker, because starting one takes seconds.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and Kafka: run scripts/test"]
async fn compression_dead_letters_rebalancing_and_security_work() {
    let (sandbox, kafka) = tokio::join!(Sandbox::new(), Kafka::start());
    check_compression_and_dead_letters(&sandbox, &kafka).await;
    check_that_a_member_takes_the_partitions_of_one_that_leaves(&sandbox, &kafka).await;
    check_tls_and_scram(&sandbox, &kafka).await;
    check_a_topic_with_a_low_limit_on_messages(&kafka).await;
    check_that_a_frozen_broker_and_a_deleted_topic_are_noticed(&sandbox, &kafka).await;
}

fn admin(kafka: &Kafka) -> AdminClient<DefaultClientContext> {
    config(&kafka.host).create().unwrap()
}

async fn check_a_topic_with_a_low_limit_on_messages(kafka: &Kafka) {
    let topic = NewTopic::new("low", Kafka::PARTITIONS, TopicReplication::Fixed(1));
    let topic = topic.set("max.message.bytes", "20000");
    admin(kafka).create_topics([&topic], &AdminOptions::new()).await.unwrap();
    producer(&kafka.host, "low", "none").await;
    let store = TestStore::sqlite();
    let api = serve(&store.location).await;
    create_one_each(&api, 2_000).await;
    claim_batch(&api, 0..1_000).await;
    let relay = format!("relay --to {} --types claim.*", kafka.topic("low"));
    let _relay = Process::spawn(&mut rushlane(&store.location, &relay));
    let has_all = async || Some(messages(&kafka.host, "low")).filter(|it| it.len() >= 1_000);
    let id = |message: &OwnedMessage| {
        serde_json::from_slice::<Value>(message.payload().unwrap()).unwrap()["id"].to_string()
    };
    let ids = Vec::from_iter(eventually("the events", has_all).await.iter().map(id));
    assert!(ids.len() == 1_000 && ids.is_sorted_by(|first, second| first < second));
}

async fn check_that_a_frozen_broker_and_a_deleted_topic_are_noticed(
    sandbox: &Sandbox,
    kafka: &Kafka,
) {
    publish(kafka, "brief", "none", &["{}".to_owned()]).await;
    let from = kafka.topic("brief");
    let consume = format!("consume --from {from} -c brief --metrics-listen 127.0.0.1:0");
    let mut consumer = Server::start(&mut sandbox.command(&consume)).await;
    eventually("the row", async || (sandbox.count("brief", doc! {}).await == 1).then_some(()))
        .await;
    // The offset is committed within half a second, and looked at within another second.
    tokio::time::sleep(Duration::from_secs(2)).await;
    for (signal, status) in [(Signal::SIGSTOP, 503), (Signal::SIGCONT, 200)] {
        kafka.process.signal(signal);
        let has_status = async || (consumer.get("/readyz").await.status == status).then_some(());
        eventually("the consumer's readiness", has_status).await;
    }
    admin(kafka).delete_topics(&["brief"], &AdminOptions::new()).await.unwrap();
    assert_eq!(consumer.process.exit_status().await.code(), Some(2));
    assert!(consumer.process.output().contains("was deleted"), "{}", consumer.process.output());
}

async fn check_compression_and_dead_letters(sandbox: &Sandbox, kafka: &Kafka) {
    for compression in ["gzip", "snappy", "lz4", "zstd"] {
        // A message is compressed only if that makes it smaller.
        let row = format!(r#"{{"k": "{compression}", "text": "{}"}}"#, "a".repeat(5_000));
        publish(kafka, "rows", compression, &[row]).await;
    }
    publish(kafka, "rows", "none", &["[1]".to_owned()]).await;
    let consume = format!("consume --from {} -c rows --until-idle 2s --json", kafka.topic("rows"));
    let counts = sandbox.run(&consume).json(1);
    assert_eq!(
        [&counts["inserted"], &counts["rejected"], &sandbox.run(&consume).json(0)["read"]],
        [4, 1, 0]
    );
    let [letter] = &messages(&kafka.host, "rows.dead")[..] else { panic!() };
    let reason = letter.headers().unwrap().get(0).value;
    assert_eq!(
        (letter.payload(), reason),
        (Some(&b"[1]"[..]), Some(&b"it is not a JSON object"[..]))
    );

    let short = sandbox.run(&consume.replace("/rows", "/rows?session.timeout.ms=2000"));
    assert!(short.code == 2 && short.stderr.contains("outside the broker's limits"), "{short:?}");
    sandbox.run(&consume.replace("/rows", "/missing")).could_not_run("the topic does not exist");
}

/// The messages have no id, so only their offsets keep the count exact.
async fn check_that_a_member_takes_the_partitions_of_one_that_leaves(
    sandbox: &Sandbox,
    kafka: &Kafka,
) {
    let rows = vec![r#"{"k": 1}"#.to_owned(); 600];
    let command =
        format!("consume --from {} -c sums --key k --mode count --json", kafka.topic("sums"));
    let has_counted = async |count: i32| {
        (sandbox.count("sums", doc! { "count": { "$gte": count } }).await == 1).then_some(())
    };
    let mut members = Vec::new();
    for round in 1..=3 {
        publish(kafka, "sums", "none", &rows).await;
        if round < 3 {
            members.push(Process::spawn(&mut sandbox.command(&command)));
            members.last_mut().unwrap().wait_for_output("consuming").await;
        }
        eventually("the rows", async || has_counted(round * 600).await).await;
        if round == 2 {
            eventually("the rebalance", async || {
                kafka.process.output().contains("with 2 members").then_some(())
            })
            .await;
            members[0].signal(Signal::SIGTERM);
            assert!(members[0].exit_status().await.success(), "{}", members[0].output());
        }
    }
    assert_eq!(sandbox.contents("sums").await, [doc! { "k": 1, "count": 1_800 }]);
}

async fn check_tls_and_scram(sandbox: &Sandbox, kafka: &Kafka) {
    let login = "security.protocol=sasl_ssl&sasl.mechanism=SCRAM-SHA-512&sasl.username=app&sasl.password=s3cret+";
    let untrusted = format!("kafka://{}/secure?{login}", kafka.secure_host);
    let address = format!("{untrusted}&ssl.ca.location={}", kafka.authority.ca_file);
    check_round_trip(sandbox, &address, &address).await;
    check_refused(&untrusted, "certificate");
    check_refused(&address.replace("s3cret+", "s3cret2"), "refused the login");
    let mut consume =
        sandbox.command(&format!("consume --from {untrusted} -c again --until-idle 2s --json"));
    assert_eq!(run(consume.env("SSL_CERT_FILE", &kafka.authority.ca_file)).json(0)["inserted"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_relay_gets_a_new_client_after_a_fatal_error() {
    let (store, cluster) = (TestStore::sqlite(), MockCluster::new(1).unwrap());
    cluster.create_topic("events", Kafka::PARTITIONS, 1).unwrap();
    cluster.request_errors(
        RDKafkaApiKey::Produce,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER],
    );
    create_one_each(&*serve(&store.location).await, 1).await;
    let host = cluster.bootstrap_servers();
    let mut relay = Process::spawn(&mut rushlane(
        &store.location,
        &format!("relay --to kafka://{host}/events"),
    ));
    relay.wait_for_output("gets a new client").await;
    eventually("the events", async || (messages(&host, "events").len() == 2).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_address_or_setting_gives_a_one_line_error() {
    let nowhere = format!("kafka://127.0.0.1:{}/t", free_port());
    for (query, cause) in
        [("", "Connection refused"), ("?acks=1", "cannot set acks"), ("?pasword=s3cret", "pasword")]
    {
        check_refused(&format!("{nowhere}{query}"), cause);
    }
}
