//! The rate at which a relay delivers one sale's backlog to a slow webhook, and to a collection.

use std::time::{Duration, Instant};

use mongodb::bson::{Document, doc};
use rushlane_testkit::{Process, Receiver, eventually};

use crate::deployment::Deployment;
use crate::load::driver::Plan;
use crate::load::requests::Claims;
use crate::settings;
use crate::stats::thousands;

const RECEIVER_LATENCY: Duration = Duration::from_millis(20);
/// One webhook at a time would need minutes for the whole backlog.
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// Each rate counts from the start of the relay's process.
pub async fn measure(binary: &str) -> String {
    let (deployment, count) = (Deployment::with_sales(binary, 1).await, settings::count(50_000));
    deployment.complete(&Plan::batches(count), &Claims::ORDERS.over(1)).await;
    let relay = |flags: String| {
        let command = format!("relay --types claim.* {flags}");
        (Instant::now(), Process::spawn(&mut deployment.rig.command(&command)))
    };
    let rate =
        |events: u64, start: Instant| thousands(events as f64 / start.elapsed().as_secs_f64());

    let mut rates = Vec::new();
    for (mode, per_request) in
        [("--concurrency 1", 1), ("--concurrency 100", 1), ("--batch 500", 500)]
    {
        let receiver = Receiver::start().await;
        receiver.delay(RECEIVER_LATENCY);
        let (start, _relay) =
            relay(format!("--to {} --secret {} {mode}", receiver.url, "A".repeat(32)));
        eventually("the webhooks", async || {
            let may_be_done = receiver.request_count() as u64 * per_request >= count;
            (may_be_done || start.elapsed() >= TIME_LIMIT).then_some(())
        })
        .await;
        let (seconds, bodies) = (start.elapsed().as_secs_f64(), receiver.accepted());
        let events: usize =
            bodies.iter().map(|it| it["events"].as_array().map_or(1, Vec::len)).sum();
        rates.push(format!("{} events/s with {mode}", thousands(events as f64 / seconds)));
    }

    let cluster = &deployment.rig.cluster;
    let orders = cluster.database("shop").await.collection::<Document>("orders");
    let (start, _relay) = relay(format!("--to {}&collection=orders", cluster.uri("shop")));
    let is_done =
        async || (orders.estimated_document_count().await.unwrap() >= count).then_some(());
    eventually("the orders", is_done).await;
    rates.push(format!("{} events/s into a collection", rate(count, start)));
    assert_eq!(orders.count_documents(doc! { "state": "confirmed" }).await.unwrap(), count);
    rates.join("; ")
}
