//! The rate at which a relay delivers one sale's backlog to each broker.

use rushlane_testkit::{Api, Kafka, Process, RabbitMq, Redis, eventually, free_port};

use crate::deployment::Deployment;
use crate::load::driver::Plan;
use crate::load::requests::Claims;
use crate::meter::Usage;
use crate::settings;
use crate::stats::{median, thousands};

/// A sale's events, none of which has been delivered.
struct Backlog {
    deployment: Deployment,
    events: u64,
}

/// Only one broker runs at a time.
pub async fn measure(binary: &str) -> String {
    let (deployment, events) = (Deployment::with_sales(binary, 1).await, settings::count(200_000));
    deployment.complete(&Plan::batches(events), &Claims::ORDERS.over(1)).await;
    let (backlog, mut lines) = (Backlog { deployment, events }, Vec::new());
    {
        let redis = Redis::durable().await;
        let address = async |name: &str| redis.stream(name);
        lines.push(backlog.deliver("redis", &redis.process, address).await);
    }
    {
        let kafka = Kafka::start_with(&[]).await;
        let address = async |name: &str| kafka.topic(name);
        lines.push(backlog.deliver("kafka", &kafka.process, address).await);
    }
    for kind in ["quorum", "classic"] {
        let rabbitmq = RabbitMq::start("").await;
        let address = async |name: &str| {
            rabbitmq.declare(name, kind, &[]).await;
            rabbitmq.queue(name)
        };
        lines.push(backlog.deliver(&format!("rabbitmq-{kind}"), &rabbitmq.process, address).await);
    }
    lines.iter().fold(String::new(), |all, line| all + "\n" + line)
}

impl Backlog {
    /// Delivers the backlog to a new queue in each round, and describes the medians.
    async fn deliver(
        &self,
        label: &str,
        broker: &Process,
        address: impl AsyncFn(&str) -> String,
    ) -> String {
        let mut rounds = Vec::new();
        for round in 0..settings::rounds(3) {
            let name = format!("{label}-{round}");
            rounds.push(self.deliver_once(&name, &address(&name).await, broker).await);
        }
        let events = self.events as f64;
        let rates = Vec::from_iter(rounds.iter().map(|usage| events / usage.seconds));
        let costs = ["relay", "broker", "mongod"].map(|process| {
            let each = rounds.iter().flat_map(|usage| &usage.cpu_seconds);
            let seconds = each.filter(|(name, _)| name == process).map(|(_, seconds)| *seconds);
            format!("{process} {:.0}", median(seconds.collect()) / events * 1e6)
        });
        let rate = thousands(median(rates.clone()));
        format!("{label}: {rate} events/s {rates:.0?}; µs per event: {}", costs.join(", "))
    }

    /// The time runs from the start of the relay's process until the broker has confirmed the last event.
    async fn deliver_once(&self, name: &str, to: &str, broker: &Process) -> Usage {
        let listen = format!("127.0.0.1:{}", free_port());
        let flags = format!("--types claim.* --name {name} --to {to} --metrics-listen {listen}");
        let mut meter = self.deployment.meter();
        let mut relay = Process::spawn(&mut self.deployment.rig.command(&format!("relay {flags}")));
        meter.watch("relay", [&relay]);
        meter.watch("broker", [broker]);
        relay.wait_for_output("serving metrics").await;
        let (monitor, all_delivered) = (
            Api::new(&format!("http://{listen}")),
            format!("rushlane_relay_delivered_total{{relay=\"{name}\"}} {}\n", self.events),
        );
        let is_done =
            async || monitor.get("/metrics").await.text.contains(&all_delivered).then_some(());
        eventually("the backlog", is_done).await;
        meter.lap()
    }
}
