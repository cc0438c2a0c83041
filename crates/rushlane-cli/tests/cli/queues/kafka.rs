//! `relay` and `consume` with Kafka. These tests use librdkafka's mock cluster, which speaks
//! Kafka's protocol over TCP and supports consumer groups.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Headers, OwnedMessage};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use rushlane_testkit::{TestStore, free_port};
use serde_json::Value;
use tokio::task::block_in_place;

use super::consuming::{ballots, count_through_kills};
use super::relaying::{Sink, check_delivery_through_kills_and_an_outage};
use crate::sandbox::Sandbox;
use crate::support::*;

const PARTITIONS: i32 = 6;
const TIMEOUT: Duration = Duration::from_secs(30);

struct Kafka(MockCluster<'static, DefaultProducerContext>);

impl Kafka {
    fn start() -> Self {
        let cluster = MockCluster::new(1).unwrap();
        ["main", "main.dead"]
            .iter()
            .for_each(|topic| cluster.create_topic(topic, PARTITIONS, 1).unwrap());
        Self(cluster)
    }

    fn address(&self) -> String {
        format!("kafka://{}/main", self.0.bootstrap_servers())
    }

    fn config(&self) -> ClientConfig {
        ClientConfig::new().set("bootstrap.servers", self.0.bootstrap_servers()).clone()
    }

    fn publish(&self, messages: &[String]) {
        let producer: BaseProducer =
            self.config().set("queue.buffering.max.messages", "200000").create().unwrap();
        for (partition, message) in (0..PARTITIONS).cycle().zip(messages) {
            producer
                .send(BaseRecord::<(), _>::to("main").partition(partition).payload(message))
                .unwrap();
        }
        block_in_place(|| producer.flush(TIMEOUT)).unwrap();
    }

    fn messages(&self, topic: &str) -> Vec<OwnedMessage> {
        let mut config = self.config();
        config
            .set("group.id", "test")
            .set("enable.partition.eof", "true")
            .set("fetch.wait.max.ms", "10");
        let consumer: BaseConsumer = config.set("enable.auto.commit", "false").create().unwrap();
        let mut partitions = TopicPartitionList::new();
        (0..PARTITIONS)
            .for_each(|it| partitions.add_partition_offset(topic, it, Offset::Offset(0)).unwrap());
        consumer.assign(&partitions).unwrap();
        let (mut messages, mut ends) = (Vec::new(), 0);
        while ends < PARTITIONS {
            match block_in_place(|| consumer.poll(TIMEOUT)).unwrap() {
                Ok(message) => messages.push(message.detach()),
                Err(_) => ends += 1,
            }
        }
        messages
    }
}

impl Sink for Kafka {
    fn flags(&self) -> String {
        format!("--to {}", self.address())
    }

    async fn set_available(&mut self, is_up: bool) {
        if is_up { self.0.broker_up(1) } else { self.0.broker_down(1) }.unwrap();
    }

    async fn events(&self) -> Vec<Value> {
        let event = |message: &OwnedMessage| {
            let event: Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
            assert_eq!(message.key(), event["book"].as_str().map(str::as_bytes));
            event
        };
        self.messages("main").iter().map(event).collect()
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn every_event_reaches_kafka_in_order_through_kills_and_an_outage() {
    check_delivery_through_kills_and_an_outage(Kafka::start()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn three_consumers_of_kafka_that_are_killed_count_exactly() {
    let (sandbox, kafka) = (Sandbox::new().await, Kafka::start());
    kafka.publish(&ballots());
    count_through_kills(&sandbox, &format!("--from {} --takeover 3s", kafka.address())).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_bad_message_goes_to_the_dead_letter_topic_and_offsets_are_committed() {
    let (sandbox, kafka) = (Sandbox::new().await, Kafka::start());
    kafka.publish(&["[1]".to_owned(), "{}".to_owned()]);
    let consume =
        format!("consume --from {} -c rows --takeover 3s --until-idle 2s --json", kafka.address());
    let counts = sandbox.run(&consume).json(1);
    assert_eq!(
        [&counts["inserted"], &counts["rejected"], &sandbox.run(&consume).json(0)["read"]],
        [1, 1, 0]
    );
    let [letter] = &kafka.messages("main.dead")[..] else { panic!() };
    let reason = letter.headers().unwrap().get(0).value;
    assert_eq!(
        (letter.payload(), reason),
        (Some(&b"[1]"[..]), Some(&b"it is not a JSON object"[..]))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_address_or_setting_gives_a_one_line_error() {
    let (store, nowhere) = (TestStore::sqlite(), format!("kafka://127.0.0.1:{}/t", free_port()));
    for (query, cause) in
        [("", "Connection refused"), ("?acks=1", "cannot set acks"), ("?pasword=s3cret", "pasword")]
    {
        let output = run(&mut rushlane(&store.location, &format!("relay --to {nowhere}{query}")));
        output.could_not_run(cause);
        assert!(!output.stderr.contains("s3cret"), "{output:?}");
    }
}
