//! An instance fails.

use std::time::Instant;

use rushlane_testkit::{Signal, TestStore, on_both_stores};
use tokio::time::sleep;

use super::crowd::Crowd;
use super::relay::Relay;
use super::{Instance, OUTAGE, alone, rounds};

on_both_stores!(an_instance_is_killed);

async fn an_instance_is_killed(store: TestStore) {
    let (_alone, relay) = (alone().await, Relay::start().await);
    let mut instances = Instance::pair(&store.location, &relay).await;
    let mut crowd = Crowd::start(instances.iter().map(|it| &*it.server)).await;
    for round in rounds() {
        // One dies while the other carries on, and then both are down at once.
        let (first, second) = (round % 2, 1 - round % 2);
        instances[first].server.process.kill();
        crowd.won_on(second, Instant::now()).await;
        instances[second].server.process.kill();
        let restarted = Instant::now();
        for instance in &mut instances {
            instance.restart().await;
        }
        crowd.recovers(restarted).await;
    }
    let statuses = crowd.audit_and_verify("kill -9 of instances", &relay, &store.location).await;
    assert!(statuses.contains_key(&0), "no request was cut off");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn an_instance_is_paused() {
    let (_alone, relay) = (alone().await, Relay::start().await);
    let store = TestStore::mongodb().await;
    let instances = Instance::pair(&store.location, &relay).await;
    let mut crowd = Crowd::start(instances.iter().map(|it| &*it.server)).await;
    for round in rounds() {
        let paused = &instances[round % 2].server.process;
        paused.signal(Signal::SIGSTOP);
        sleep(OUTAGE).await;
        crowd.won_on(1 - round % 2, Instant::now()).await;
        paused.signal(Signal::SIGCONT);
        crowd.recovers(Instant::now()).await;
    }
    crowd.audit_and_verify("SIGSTOP of an instance", &relay, &store.location).await;
}
