//! The claim on Redis: a Lua script that checks for a repeated user, makes a guarded decrement and
//! adds a stream entry.

use std::time::Duration;

use redis::{Pipeline, cmd};
use rushlane_testkit::Redis;

use super::load::{BUYERS, WINS, run_workers};

/// A win takes three calls, which is the minimum. Only a claim that loses has to undo anything.
const SCRIPT: &str = "
    if redis.call('HSETNX', KEYS[2], ARGV[2], ARGV[1]) == 0 then return 0 end
    if redis.call('DECR', KEYS[1]) < 0 then
        redis.call('INCR', KEYS[1])
        redis.call('HDEL', KEYS[2], ARGV[2])
        return 0
    end
    redis.call('XADD', KEYS[3], '*', 'order', ARGV[1], 'user', ARGV[2], 'sku', 'moutai')
    return 1";

/// How the buyers' requests are sent. The number is that of the connections.
#[derive(Clone, Copy)]
pub enum Client {
    /// Each connection carries one request at a time.
    Plain(u64),
    /// A task per buyer, whose requests the client pipelines.
    Multiplexed(u64),
    /// Each connection sends its share of the buyers as one pipeline.
    Pipelines(u64),
}

pub async fn run(is_durable: bool, client: Client, time_limit: Duration) -> f64 {
    // Rewriting the append-only file is turned off, because it would slow Redis down during the
    // run.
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
    let (wins, rate) =
        run_workers(workers, time_limit, move |(mut connection, digest), queue| async move {
            let mut wins = 0;
            while let Some(buyers) = queue.take(depth) {
                let mut calls = Pipeline::with_capacity(depth as usize);
                for buyer in buyers {
                    let call =
                        calls.cmd("EVALSHA").arg(&digest).arg(3).arg(&["stock", "buyers", "wins"]);
                    call.arg(format!("order-{buyer}")).arg(format!("user-{buyer}"));
                }
                wins += calls
                    .query_async::<Vec<u64>>(&mut connection)
                    .await
                    .unwrap()
                    .iter()
                    .sum::<u64>();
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
