//! `consume` on a Redis stream that is trimmed, deleted or full.

use mongodb::bson::doc;
use rushlane_testkit::{Process, Redis, eventually};

use crate::sandbox::Sandbox;

const ROW: &str = r#"{"k":1}"#;

fn counting(redis: &Redis) -> String {
    format!(
        "consume --from {} -c sums --key k --mode count --group g --takeover 200ms",
        redis.stream("in")
    )
}

/// Runs a consumer until the stream is idle, and returns the count so far.
async fn count(sandbox: &Sandbox, redis: &Redis) -> i32 {
    sandbox.run(&format!("{} --until-idle 300ms --json", counting(redis))).json(0);
    sandbox.contents("sums").await[0].get_i32("count").unwrap()
}

async fn both_versions() -> [Redis; 2] {
    [Redis::start(&[]).await, Redis::start_program("redis-server-6.2", "", &[]).await]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and two versions of Redis: run scripts/test"]
async fn pending_messages_that_were_trimmed_are_cleared_and_reported_also_on_the_oldest_redis() {
    for redis in both_versions().await {
        let sandbox = Sandbox::new().await;
        redis.publish("in", &[ROW; 5]).await;
        redis.run::<()>("XGROUP CREATE in g 0").await;
        redis.run::<redis::Value>("XREADGROUP GROUP g dead STREAMS in >").await;
        redis.run::<()>("XTRIM in MAXLEN 2").await;
        let ran = sandbox.run(&format!("{} --until-idle 300ms --json", counting(&redis)));
        assert_eq!(ran.json(0)["read"], 2);
        assert!(ran.stderr.contains(r#"before they were acknowledged","count":3"#), "{ran:?}");
        assert!(redis.run::<Vec<redis::Value>>("XPENDING in g - + 9").await.is_empty());
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and two versions of Redis: run scripts/test"]
async fn a_first_consumer_starts_at_maxmemory_also_on_the_oldest_redis() {
    for redis in both_versions().await {
        let sandbox = Sandbox::new().await;
        redis.publish("in", &[ROW; 5]).await;
        redis.run::<()>("CONFIG SET maxmemory 1").await;
        let refused =
            redis::cmd("SET").arg("a").arg(1).exec_async(&mut redis.connect().await).await;
        assert_eq!(refused.unwrap_err().code(), Some("OOM"));
        assert_eq!(count(&sandbox, &redis).await, 5);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn a_stream_that_is_deleted_leaves_nothing_and_its_successor_is_another_stream() {
    let (sandbox, redis) = tokio::join!(Sandbox::new(), Redis::start(&[]));
    let mut consumer = Process::spawn(&mut sandbox.command(&counting(&redis)));
    for round in 1..=3 {
        let mut replace = redis::pipe();
        replace.atomic().cmd("DEL").arg("in").cmd("XADD").arg(&["in", "1-1", "data", ROW]);
        if round == 3 {
            // The consumer then gets no error that tells it of the deletion.
            replace.cmd("XGROUP").arg(&["CREATE", "in", "g", "0"]);
        }
        replace.exec_async(&mut redis.connect().await).await.unwrap();
        eventually("the row to be counted and acknowledged", async || {
            consumer.assert_running();
            let is_counted = sandbox.count("sums", doc! { "count": round }).await == 1;
            (is_counted && redis.run::<Vec<redis::Value>>("XPENDING in g - + 1").await.is_empty())
                .then_some(())
        })
        .await;
    }
    assert_eq!(redis.run::<Vec<String>>("KEYS *").await, ["in"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn a_stream_keeps_the_id_that_an_earlier_release_stored_beside_it() {
    let (sandbox, redis) = tokio::join!(Sandbox::new(), Redis::start(&[]));
    redis.publish("in", &[ROW; 5]).await;
    // The groups are created again in each round, so every message is delivered again.
    for (id, expected) in [("00f0", 5), ("00f0", 5), ("00f1", 10)] {
        for command in [
            &format!("SET in.id {}", id.repeat(8)),
            "XGROUP DESTROY in rushlane.id",
            "XGROUP DESTROY in g",
            "XGROUP CREATE in g 0",
        ] {
            redis.run::<()>(command).await;
        }
        assert_eq!(count(&sandbox, &redis).await, expected);
    }
    let groups: Vec<std::collections::HashMap<String, redis::Value>> =
        redis.run("XINFO GROUPS in").await;
    let half = 0x00f1_00f1_00f1_00f1_u64;
    assert_eq!(
        groups[1]["last-delivered-id"],
        redis::Value::BulkString(format!("{half}-{half}").into())
    );
}
