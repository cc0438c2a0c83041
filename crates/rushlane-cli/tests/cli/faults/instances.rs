//! A Rushlane instance is killed or paused under load.

use std::time::Instant;

use rushlane_testkit::{Signal, TestStore, on_both_stores};
use tokio::time::sleep;

use super::harness::{Instance, OUTAGE, lock_machine, rounds};
use super::load::Load;
use super::relay::Relay;

on_both_stores!(an_instance_is_killed);

async fn an_instance_is_killed(store: TestStore) {
    let (_lock, relay) = (lock_machine().await, Relay::start().await);
    let mut instances = Instance::pair(&store.location, &relay).await;
    let mut load = Load::start(instances.iter().map(|it| &*it.server)).await;
    for round in rounds() {
        // One instance is killed while the other keeps serving, and then both are down at once.
        let (first, second) = (round % 2, 1 - round % 2);
        instances[first].server.process.kill();
        load.wait_for_wins_on(second, Instant::now()).await;
        instances[second].server.process.kill();
        let restarted = Instant::now();
        for instance in &mut instances {
            instance.restart().await;
        }
        load.assert_recovers(restarted).await;
    }
    let statuses = load.audit_and_verify("kill -9 of instances", &relay, &store.location).await;
    assert!(statuses.contains_key(&0), "no request was cut off");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn an_instance_is_paused() {
    let (_lock, relay) = (lock_machine().await, Relay::start().await);
    let store = TestStore::mongodb().await;
    let instances = Instance::pair(&store.location, &relay).await;
    let mut load = Load::start(instances.iter().map(|it| &*it.server)).await;
    for round in rounds() {
        let paused = &instances[round % 2].server.process;
        paused.signal(Signal::SIGSTOP);
        sleep(OUTAGE).await;
        load.wait_for_wins_on(1 - round % 2, Instant::now()).await;
        paused.signal(Signal::SIGCONT);
        load.assert_recovers(Instant::now()).await;
    }
    load.audit_and_verify("SIGSTOP of an instance", &relay, &store.location).await;
}
