//! Redis + Lua: dedup by user, a guarded decrement and a stream entry.

use std::time::Duration;

use redis::{Pipeline, cmd};
use rushlane_testkit::Redis;

use super::load::{BUYERS, WINS, race};

/// A win takes three calls, the fewest that do the work. Only a loser pays for an undo.
const SCRIPT: &str = "
    if redis.call('HSETNX', KEYS[2], ARGV[2], ARGV[1]) == 0 then return 0 end
    if redis.call('DECR', KEYS[1]) < 0 then
        redis.call('INCR', KEYS[1])
        redis.call('HDEL', KEYS[2], ARGV[2])
        return 0
    end
    redis.call('XADD', KEYS[3], '*', 'order', ARGV[1], 'user', ARGV[2], 'sku', 'moutai')
    return 1";

/// How the buyers reach the server, over this many connections.
#[derive(Clone, Copy)]
pub enum Client {
    /// One request at a time on each.
    Plain(u64),
    /// A task per buyer, whose requests the client pipelines.
    Multiplexed(u64),
    /// Each sends its share of the buyers as one pipeline.
    Pipelines(u64),
}

pub async fn run(is_durable: bool, client: Client, longest: Duration) -> f64 {
    // A rewrite of the log in mid-run would only slow it.
    let durable =
        ["--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"];
    let server = Redis::start(if is_durable { &durable } else { &[] }).await;
    server.run::<()>(&format!("SET stock {WINS}")).await;
    let digest: String = cmd("SCRIPT")
        .arg("LOAD")
        .arg(SCRIPT)
        .query_async(&mut server.connect().await)
        .await
        .unwrap();
    let (connections, tasks, depth) = match client {
        Client::Plain(count) => (count, count, 1),
        Client::Multiplexed(count) => (count, BUYERS, 1),
        Client::Pipelines(count) => (count, count, BUYERS / count),
    };
    let mut pool = Vec::new();
    for _ in 0..connections {
        pool.push(server.connect().await);
    }
    let workers =
        pool.iter().cycle().take(tasks as usize).map(|it| (it.clone(), digest.clone())).collect();
    let (wins, rate) = race(workers, longest, move |(mut connection, digest), crowd| async move {
        let mut wins = 0;
        while let Some(buyers) = crowd.take(depth) {
            let mut calls = Pipeline::with_capacity(depth as usize);
            for buyer in buyers {
                let call =
                    calls.cmd("EVALSHA").arg(&digest).arg(3).arg(&["stock", "buyers", "wins"]);
                call.arg(format!("order-{buyer}")).arg(format!("user-{buyer}"));
            }
            wins +=
                calls.query_async::<Vec<u64>>(&mut connection).await.unwrap().iter().sum::<u64>();
        }
        wins
    })
    .await;
    let left: u64 = server.run("GET stock").await;
    assert_eq!(
        [WINS - left, server.run("HLEN buyers").await, server.run("XLEN wins").await],
        [wins; 3]
    );
    rate
}
