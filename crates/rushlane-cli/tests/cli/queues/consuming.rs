//! `rushlane consume` writes a queue's messages to a collection. The tests of other brokers reuse the helpers.

use std::time::Duration;

use mongodb::bson::{DateTime, doc};
use rushlane_testkit::{Cluster, Process, Redis, Signal, eventually};
use serde_json::json;

use crate::sandbox::Sandbox;
use crate::support::*;

const BALLOTS: usize = 100_000;
const CANDIDATES: usize = 7;

/// Returns the ballots in a shuffled order. Every tenth ballot appears twice.
pub fn ballots() -> Vec<String> {
    let numbers = (0..BALLOTS).chain((0..BALLOTS).step_by(10));
    let ballot =
        |it: usize| json!({ "id": it, "k": it % CANDIDATES, "weight": it % 3 }).to_string();
    let mut ballots: Vec<_> = numbers.map(ballot).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut ballots);
    ballots
}

/// Counts the ballots with three consumers, and checks the result. Each time that the count has
/// grown enough, one consumer is killed and replaced. Once, the broker is killed and restarted too.
pub async fn count_through_kills(
    sandbox: &Sandbox,
    flags: &str,
    mut restart_broker: impl AsyncFnMut(),
) {
    let arguments = format!("consume {flags} -c votes --key k --mode count --sum weight");
    let start = || Process::spawn(&mut sandbox.command(&arguments));
    let (mut consumers, mut rng) = ([start(), start(), start()], fastrand::Rng::with_seed(2));
    let counted = async || -> i32 {
        sandbox.contents("votes").await.iter().map(|it| it.get_i32("count").unwrap()).sum()
    };
    let (mut kills, mut seen) = (0, 0);
    while seen < BALLOTS as i32 {
        seen = eventually("more votes", async || Some(counted().await).filter(|now| *now > seen))
            .await;
        if seen > kills * 20_000 && seen < BALLOTS as i32 {
            tokio::time::sleep(Duration::from_millis(rng.u64(..100))).await;
            if kills == 1 {
                // A consumer that cannot reach its broker when it starts would exit.
                for consumer in &mut consumers {
                    consumer.wait_for_output("consuming").await;
                }
                restart_broker().await;
            }
            let victim = &mut consumers[rng.usize(..3)];
            victim.assert_running();
            victim.kill();
            (*victim, kills) = (start(), kills + 1);
        }
    }
    consumers.iter_mut().for_each(Process::assert_running);
    drop(consumers);
    // Messages that were left unacknowledged are delivered again, and must change nothing.
    assert_eq!(sandbox.run(&format!("{arguments} --until-idle 1s --json")).json(0)["updated"], 0);
    let expected = (0..CANDIDATES).map(|candidate| {
        let own = (candidate..BALLOTS).step_by(CANDIDATES);
        doc! { "k": candidate as i32, "count": own.len() as i32, "weight": own.map(|it| it as i32 % 3).sum::<i32>() }
    });
    assert_eq!(sandbox.contents("votes").await, Vec::from_iter(expected));
    assert!(kills >= 3, "{kills}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn three_consumers_of_redis_that_are_killed_count_exactly() {
    let (sandbox, mut redis) = tokio::join!(Sandbox::new(), Redis::durable());
    redis.publish("ballots", &ballots()).await;
    let flags = format!("--from {} --group g --takeover 3s --event-id id", redis.stream("ballots"));
    count_through_kills(&sandbox, &flags, async || redis.restart().await).await;
    assert!(redis.run::<Vec<redis::Value>>("XPENDING ballots g - + 1").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn bad_messages_go_to_the_dead_letter_stream_whole_and_redis_may_restart() {
    let (sandbox, mut redis) = tokio::join!(Sandbox::new(), Redis::durable());
    let flags = format!("consume --from {} -c rows --key k --column at=date", redis.stream("in"));
    sandbox.run(&flags.replace("s3cret", "wrong")).could_not_run("refused the login");
    sandbox
        .run(&format!("{flags} --dead-letter {}", redis.stream("in")))
        .could_not_run("must not be the queue itself");
    sandbox.run(&format!("{flags} --group rushlane.id")).could_not_run("is reserved");
    let mut consumer = Process::spawn(&mut sandbox.command(&flags));
    let bad: [(&[u8], _); 4] = [
        (b"{\"k\":", "not valid JSON"),
        (b"\xff", "not UTF-8"),
        (b"{\"other\": 1}", "the key field k is missing"),
        (br#"{"k": 9, "at": "soon"}"#, "not of the type date"),
    ];
    redis.publish("in", &[r#"{"k": 1, "at": "1970-01-01"}"#]).await;
    redis.publish("in", &bad.map(|(bytes, _)| bytes)).await;
    redis.run::<String>("XADD in * name ann").await;
    let dead = eventually("dead letters", async || {
        Some(redis.entries("in.dead").await).filter(|it| it.len() == 5)
    })
    .await;
    for ((bytes, reason), (_, fields)) in bad.iter().zip(&dead) {
        let actual_reason = String::from_utf8_lossy(&fields[3]);
        assert!(
            fields[1] == *bytes && fields[2] == b"reason" && actual_reason.contains(reason),
            "{actual_reason}"
        );
    }
    assert_eq!(dead[4].1[6..], [b"name".to_vec(), b"ann".to_vec()]);

    redis.restart().await;
    redis.publish("in", &[r#"{"k": 2}"#]).await;
    eventually("the next row", async || (sandbox.count("rows", doc! {}).await == 2).then_some(()))
        .await;
    consumer.signal(Signal::SIGTERM);
    assert_eq!(consumer.exit_status().await.code(), Some(1));
    assert!(
        consumer.output().contains("7 read: 2 inserted") && !consumer.output().contains("s3cret"),
        "{}",
        consumer.output()
    );
    assert_eq!(
        sandbox.contents("rows").await,
        [doc! { "k": 1, "at": DateTime::from_millis(0) }, doc! { "k": 2 }]
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn a_redis_message_is_identified_by_its_position_and_stays_pending_until_it_is_written() {
    let (sandbox, redis) = tokio::join!(Sandbox::new(), Redis::start(&[]));
    redis.publish("in", &vec![r#"{"k": 1}"#; 3_000]).await;
    let from = format!("consume --from {} --until-idle 100ms --json", redis.stream("in"));
    for (group, fresh) in [("first", 3_000), ("again", 0)] {
        let plain = sandbox.run(&format!("{from} -c log --group log-{group}")).json(0);
        let counted = sandbox
            .run(&format!("{from} -c sums --key k --mode count --group sums-{group}"))
            .json(0);
        assert_eq!([&plain["inserted"], &counted["duplicate"]], [fresh, 3_000 - fresh]);
    }
    // Messages with the same stream name, id and text in two Redis databases count as two messages.
    for database in [1, 2] {
        let mut add = redis::pipe();
        add.cmd("SELECT").arg(database).cmd("XADD").arg(&["in", "1-1", "data", r#"{"k": 1}"#]);
        add.exec_async(&mut redis.connect().await).await.unwrap();
        sandbox
            .run(&format!(
                "{} -c sums --key k --mode count",
                from.replace("/?", &format!("/{database}?"))
            ))
            .json(0);
    }
    assert_eq!(sandbox.contents("sums").await, [doc! { "k": 1, "count": 3_002 }]);

    let mut consumer = Process::spawn(
        &mut sandbox
            .command(&format!("consume --from {} -c late --key k --group g", redis.stream("late"))),
    );
    eventually("the consumer", async || consumer.output().contains("consuming").then_some(()))
        .await;
    sandbox.collection("late").drop_indexes().await.unwrap();
    redis.publish("late", &[r#"{"k": 1}"#]).await;
    assert_eq!(consumer.exit_status().await.code(), Some(2), "{}", consumer.output());
    assert_eq!(redis.run::<Vec<redis::Value>>("XPENDING late g - + 9").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn a_live_redis_consumer_keeps_its_messages_while_mongodb_stalls() {
    let (cluster, redis) = tokio::join!(Cluster::replica_set(1), Redis::start(&[]));
    let arguments = format!(
        "consume --from {} --uri {} -c rows --key k --takeover 1s",
        redis.stream("in"),
        cluster.uri("shop")
    );
    let mut consumers = [(); 2].map(|()| Process::spawn(&mut rushlane("", &arguments)));
    eventually("the consumers", async || {
        consumers.iter().all(|it| it.output().contains("consuming")).then_some(())
    })
    .await;
    cluster.nodes[0].process.signal(Signal::SIGSTOP);
    redis.publish("in", &[r#"{"k": 1}"#, "bad"]).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    cluster.nodes[0].process.signal(Signal::SIGCONT);
    eventually("the dead letter", async || redis.entries("in.dead").await.pop()).await;
    consumers[0].signal(Signal::SIGTERM);
    consumers[0].exit_status().await;
    redis.run::<()>("SET in text").await;
    assert_eq!(consumers[1].exit_status().await.code(), Some(2), "{}", consumers[1].output());
    assert_eq!(redis.entries("in.dead").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and redis-server: run scripts/test"]
async fn a_stop_gives_up_on_a_message_that_cannot_be_finished_and_leaves_it_in_redis() {
    let (sandbox, redis) = tokio::join!(Sandbox::new(), Redis::start(&[]));
    redis.publish("in", &[format!("{{\"{}\\u0000\": 1}}", "k".repeat(100_000))]).await;
    redis.run::<()>("CONFIG SET maxmemory 1").await;
    let consume = format!("consume --from {} -c rows --group g", redis.stream("in"));
    let mut consumer = Process::spawn(&mut sandbox.command(&consume));
    consumer.wait_for_output("retrying").await;
    consumer.signal(Signal::SIGTERM);
    assert_eq!(consumer.exit_status().await.code(), Some(2), "{}", consumer.output());
    assert!(consumer.output().len() < 10_000, "the reason quotes the whole key");
    assert_eq!(redis.run::<Vec<redis::Value>>("XPENDING in g - + 9").await.len(), 1);
}
