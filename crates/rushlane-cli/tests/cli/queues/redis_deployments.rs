//! Redis as production runs it: with TLS and ACLs, behind Sentinels, or as a cluster.

use std::collections::{HashMap, HashSet};

use mongodb::bson::doc;
use rushlane_testkit::{Authority, Process, Redis, Signal, TestStore, eventually, free_port};
use serde_json::Value;

use super::relaying::{
    Sink, check_delivery_through_kills_and_an_outage, check_refused, check_round_trip,
};
use crate::sandbox::Sandbox;
use crate::support::*;

/// A stream whose primary is killed in the outage. A replica then takes its place.
struct Failover<'a> {
    address: String,
    primary: Redis,
    replicas: [&'a Redis; 2],
    /// A cluster this small has no majority without the primary, so it is told to fail over.
    is_cluster: bool,
    has_failed: bool,
}

impl Failover<'_> {
    async fn current_primary(&self) -> &Redis {
        if !self.has_failed {
            return &self.primary;
        }
        eventually("a new primary", async || {
            let [first, second] = self.replicas;
            [
                (first, has_info(first, "role:master").await),
                (second, has_info(second, "role:master").await),
            ]
            .into_iter()
            .find_map(|(replica, is_primary)| is_primary.then_some(replica))
        })
        .await
    }
}

impl Sink for Failover<'_> {
    fn flags(&self) -> String {
        format!("--to {}", self.address)
    }

    async fn set_available(&mut self, is_up: bool) {
        if !is_up {
            self.primary.process.kill();
            self.has_failed = true;
        } else if self.is_cluster {
            self.replicas[0].run::<()>("CLUSTER FAILOVER TAKEOVER").await;
            let has_slot = async || {
                redis::cmd("XLEN")
                    .arg("events")
                    .exec_async(&mut self.replicas[0].connect().await)
                    .await
                    .ok()
            };
            eventually("the cluster to recover", has_slot).await;
        }
    }

    async fn events(&self) -> Vec<Value> {
        self.current_primary().await.events().await
    }
}

async fn has_info(redis: &Redis, text: &str) -> bool {
    redis.run::<String>("INFO").await.contains(text)
}

/// Relays and consumes through the failover. Every event must be counted exactly once.
async fn check_failover(mut failover: Failover<'_>) {
    let sandbox = Sandbox::new().await;
    eventually("the replicas", async || {
        (failover.primary.run::<String>("INFO").await.matches("state=online").count() == 2)
            .then_some(())
    })
    .await;
    let consume = format!(
        "consume --from {} -c sums --key type --mode count --event-id id --takeover 1s",
        failover.address
    );
    let mut consumer = Process::spawn(&mut sandbox.command(&consume));
    consumer.wait_for_output("consuming").await;
    check_delivery_through_kills_and_an_outage(&mut failover).await;
    eventually("the count", async || {
        consumer.assert_running();
        (sandbox.count("sums", doc! { "type": "claim.confirmed", "count": { "$gte": 800 } }).await
            == 1)
            .then_some(())
    })
    .await;
    sandbox.run(&format!("{consume} --until-idle 300ms --json")).json(0);
    assert_eq!(sandbox.count("sums", doc! { "type": "claim.confirmed", "count": 800 }).await, 1);
}

const REPLICATING: [&str; 4] = ["--masterauth", "s3cret", "--repl-diskless-sync-delay", "0"];

/// Starts a Sentinel, a master and two replicas. The Sentinel has seen both replicas in sync.
async fn start_with_sentinel() -> (Redis, Redis, [Redis; 2]) {
    let start = || Redis::start(&REPLICATING);
    let (master, first, second) = tokio::join!(start(), start(), start());
    for replica in [&first, &second] {
        replica.run::<()>(&format!("REPLICAOF 127.0.0.1 {}", master.port)).await;
        eventually("a replica", async || has_info(replica, "link_status:up").await.then_some(()))
            .await;
    }
    let sentinel = Redis::sentinel(&master).await;
    eventually("the Sentinel to see the replicas", async || {
        let seen: Vec<HashMap<String, String>> = sentinel.run("SENTINEL REPLICAS main").await;
        (seen.iter().filter(|it| it["master-link-status"] == "ok").count() == 2).then_some(())
    })
    .await;
    (sentinel, master, [first, second])
}

fn address_through(sentinel: &Redis) -> String {
    format!("{}&master=main&sentinel_password=s3cret&replicas=1", sentinel.stream("events"))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn sentinel_fails_over_and_nothing_is_lost() {
    let (sentinel, primary, [first, second]) = start_with_sentinel().await;
    let address = address_through(&sentinel);
    check_refused(&sentinel.stream("events"), "add master=NAME");
    check_refused(&address.replace("=main", "=other"), "no such master");
    check_refused(
        &address.replace("password=s3cret", "password=s3cret2"),
        "a Sentinel refused the login",
    );
    let without_right = format!("{address}&sentinel_user=few");
    sentinel.run::<()>("ACL SETUSER few on >s3cret +sentinel|get-master-addr-by-name").await;
    check_refused(&without_right, "'sentinel|master'");
    let address = address.replace('@', &format!("@127.0.0.1:{},", free_port()));
    check_failover(Failover {
        address,
        primary,
        replicas: [&first, &second],
        is_cluster: false,
        has_failed: false,
    })
    .await;
}

/// The old master accepts writes after a replica has replaced it, and later discards them. Until the Sentinel
/// reconfigures the other replica, that one confirms them. The other Sentinels learn of it later still.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server: run scripts/test"]
async fn a_planned_failover_loses_nothing_while_a_sentinel_is_frozen() {
    let ((sentinel, old, replicas), store) = (start_with_sentinel().await, TestStore::sqlite());
    let (frozen, other, server) =
        tokio::join!(Redis::sentinel(&old), Redis::sentinel(&old), serve(&store.location));
    create_one_each(&server, 100_000).await;
    let others = format!("@127.0.0.1:{},127.0.0.1:{},", frozen.port, other.port);
    let to = address_through(&sentinel).replace('@', &others);
    let relay = format!("relay --to {to} --types claim.confirmed");
    let mut relay = Process::spawn(&mut rushlane(&store.location, &relay));
    let claim_and_await = async |id: &str, redis: &Redis| {
        claim(&server, id, id).await.expect("201");
        eventually(id, async || {
            Some(redis.events().await).filter(|all| all.iter().any(|it| it["data"]["id"] == id))
        })
        .await
    };
    claim_and_await("before-the-freeze", &old).await;
    frozen.process.signal(Signal::SIGSTOP);
    claim_and_await("after-the-freeze", &old).await;
    relay.wait_for_output("going on with the others").await;

    sentinel.run::<()>("SENTINEL FAILOVER main").await;
    let mut count = 2;
    let new = eventually("the new master", async || {
        claim(&server, count, count).await.expect("201");
        count += 1;
        let (_, port): (String, u16) = sentinel.run("SENTINEL GET-MASTER-ADDR-BY-NAME main").await;
        replicas.iter().find(|it| it.port == port)
    })
    .await;
    let events = claim_and_await("after-the-failover", new).await;
    let ids: HashSet<_> = events.iter().map(|it| it["id"].to_string()).collect();
    assert_eq!(ids.len(), count + 1);
}

/// The old master stays writable, as it does for a while after a planned failover.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server: run scripts/test"]
async fn a_relay_follows_the_sentinels_while_the_old_master_still_answers() {
    let (old, new, store) = (Redis::start(&[]).await, Redis::start(&[]).await, TestStore::sqlite());
    let (sentinel, server) = tokio::join!(Redis::sentinel(&old), serve(&store.location));
    create_one_each(&server, 100_000).await;
    let relay =
        format!("relay --to {}&master=main&sentinel_password=s3cret", sentinel.stream("events"));
    let _relay = Process::spawn(&mut rushlane(&store.location, &relay));
    eventually("the first events", async || old.entries("events").await.pop()).await;
    let mut change = redis::pipe();
    change.cmd("SENTINEL").arg(&["REMOVE", "main"]);
    change.cmd("SENTINEL").arg(&["MONITOR", "main", "127.0.0.1"]).arg(new.port).arg(1);
    change.exec_async(&mut sentinel.connect().await).await.unwrap();
    let mut orders = 0..;
    eventually("an event on the new master", async || {
        let order = orders.next().unwrap();
        claim(&server, order, order).await.expect("201");
        new.entries("events").await.pop()
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server: run scripts/test"]
async fn a_relay_names_what_redis_lacks_and_does_not_repeat_its_events_meanwhile() {
    let (redis, store) = (Redis::start(&[]).await, TestStore::sqlite());
    create_one_each(&*serve(&store.location).await, 1).await;
    redis.run::<()>("ACL SETUSER half on >s3cret ~* +xadd +xlen +multi").await;
    let to = redis.stream("other").replace("://:", "://half:");
    let mut relay = Process::spawn(&mut rushlane(&store.location, &format!("relay --to {to}")));
    relay.wait_for_output("allow the user MULTI and EXEC").await;

    let relay = format!("relay --to {}&replicas=1", redis.stream("events"));
    let _relay = Process::spawn(&mut rushlane(&store.location, &relay));
    let has_retried = async || {
        let counts: String = redis.run("INFO commandstats").await;
        (counts.contains("cmdstat_wait:") && !counts.contains("cmdstat_wait:calls=1,"))
            .then_some(())
    };
    eventually("a retry", has_retried).await;
    assert_eq!(redis.entries("events").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn a_cluster_redirects_and_fails_over_and_nothing_is_lost() {
    let start = async || {
        let bus = free_port().to_string();
        let cluster =
            ["--cluster-enabled", "yes", "--cluster-port", &bus, "--cluster-node-timeout", "4000"];
        (Redis::start(&[&cluster[..], &REPLICATING].concat()).await, bus)
    };
    let ((other, bus), (primary, _), (first, _), (second, _)) =
        tokio::join!(start(), start(), start(), start());
    // The primary has only the stream's slot, so the dead-letter stream is on the other node.
    let slot: u16 = other.run("CLUSTER KEYSLOT events").await;
    other.run::<()>(&format!("CLUSTER ADDSLOTSRANGE 0 {} {} 16383", slot - 1, slot + 1)).await;
    primary.run::<()>(&format!("CLUSTER ADDSLOTS {slot}")).await;
    for node in [&primary, &first, &second] {
        node.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {bus}", other.port)).await;
    }
    for node in [&other, &primary, &first, &second] {
        let is_ready = |info: String| {
            info.contains("cluster_state:ok") && info.contains("cluster_known_nodes:4")
        };
        eventually("the cluster", async || is_ready(node.run("CLUSTER INFO").await).then_some(()))
            .await;
    }
    for replica in [&first, &second] {
        replica
            .run::<()>(&format!(
                "CLUSTER REPLICATE {}",
                primary.run::<String>("CLUSTER MYID").await
            ))
            .await;
    }
    check_refused(&other.stream("events").replace("/?", "/1?"), "not allowed in cluster");
    let address = format!("{}&replicas=1", other.stream("events"));
    check_failover(Failover {
        address,
        primary,
        replicas: [&first, &second],
        is_cluster: true,
        has_failed: false,
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn tls_works_with_the_acls_of_the_manual() {
    let (authority, port) = (Authority::generate(), free_port());
    let (server, ca_file) = (&authority.server, &authority.ca_file);
    let tls = format!(
        "tls-port {port}\ntls-cert-file {}\ntls-key-file {}\ntls-ca-cert-file {ca_file}",
        server.cert_file, server.key_file
    );
    let (sandbox, redis) =
        tokio::join!(Sandbox::new(), Redis::start_program("redis-server", &tls, &[]));
    let manual = include_str!("../../../../../docs/queues.md");
    for rule in manual.lines().filter(|line| line.starts_with("ACL SETUSER")) {
        redis.run::<()>(&rule.replace("PASSWORD", "s3cret")).await;
    }
    let untrusted = |user| format!("rediss://{user}:s3cret@127.0.0.1:{port}/?stream=orders");
    let address = |user| format!("{}&{}", untrusted(user), authority.client_options());
    check_round_trip(&sandbox, &address("relay"), &address("consume")).await;

    // Taking over, dead letters and leaving need further commands.
    redis.publish("orders", &["{}", "bad"]).await;
    redis.run::<()>("XGROUP CREATE orders g 0").await;
    redis.run::<redis::Value>("XREADGROUP GROUP g dead STREAMS orders >").await;
    let consume = format!(
        "consume --from {} -c rows --group g --takeover 200ms --until-idle 300ms --json",
        address("consume")
    );
    assert_eq!(sandbox.run(&consume).json(1)["read"], 3);
    let denied: Vec<HashMap<String, redis::Value>> = redis.run("ACL LOG").await;
    let is_optional = |object: &redis::Value| format!("{object:?}").contains("client|setinfo");
    assert!(denied.iter().all(|entry| is_optional(&entry["object"])), "{denied:?}");

    check_refused(&untrusted("relay"), "certificate");
    check_refused(&format!("{}&ca_file={ca_file}", untrusted("relay")), "cannot reach");
    check_refused(
        &format!("{}&ca_file=missing.pem", untrusted("relay")),
        "cannot read missing.pem",
    );
    check_refused(&address("relay").replace("=orders", "=other"), "refused");
}
