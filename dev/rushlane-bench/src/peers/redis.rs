//! The work on Redis, as one Lua script per operation.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use redis::aio::MultiplexedConnection;
use redis::{Pipeline, cmd, pipe};
use rushlane_testkit::{Redis, eventually};

use super::work::{Work, confirming};
use crate::load::driver::{Client, Plan, closed_loop};
use crate::load::requests::{LONG_HOLD_SECONDS, pick, shuffle};
use crate::load::tally::{Failure, Outcome};
use crate::meter::Meter;
use crate::run::Run;
use crate::sale::LARGE_STOCK;

/// Checks for a repeated user, makes a guarded decrement and adds a stream entry. A win takes three
/// calls, which is the minimum, and a hold takes a fourth for its expiry. Only a claim that loses
/// has to undo anything.
const CLAIM: &str = "
    if redis.call('HSETNX', KEYS[2], ARGV[2], ARGV[1]) == 0 then return 0 end
    if redis.call('DECR', KEYS[1]) < 0 then
        redis.call('INCR', KEYS[1])
        redis.call('HDEL', KEYS[2], ARGV[2])
        return 0
    end
    if KEYS[4] then redis.call('ZADD', KEYS[4], ARGV[3], ARGV[1]) end
    redis.call('XADD', KEYS[3], '*', 'order', ARGV[1], 'user', ARGV[2], 'sku', 'moutai')
    return 1";
/// Ends a hold unless it has expired, and adds a stream entry.
const CONFIRM: &str = "
    local expiry = redis.call('ZSCORE', KEYS[1], ARGV[1])
    if not expiry or tonumber(expiry) <= tonumber(ARGV[2]) then return 0 end
    redis.call('ZREM', KEYS[1], ARGV[1])
    redis.call('XADD', KEYS[2], '*', 'order', ARGV[1], 'state', 'confirmed')
    return 1";
/// Rewriting the append-only file is turned off, because it would slow Redis down during the run.
const FSYNC_ALWAYS: &str = "--appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0 \
                            --repl-diskless-sync-delay 0";
/// The operations in flight when they are pipelined.
pub const BUYERS: u64 = 1_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    None,
    OneDisk,
    /// Three servers with a disk sync for every write. An answer waits for the primary and one
    /// replica, as MongoDB's majority does.
    Majority,
}

/// How the buyers' requests are sent. The number is that of the connections.
#[derive(Clone, Copy)]
pub enum Connections {
    /// Each connection carries one request at a time.
    Plain(u64),
    /// A task per buyer, whose requests the client pipelines.
    Multiplexed(u64),
    /// Each connection sends its share of the buyers as one pipeline.
    Pipelines(u64),
}

#[derive(Clone, Copy)]
enum Operation {
    Claim { sales: u64 },
    Hold,
    Confirm { holds: u64 },
}

struct ScriptClient {
    connection: MultiplexedConnection,
    digest: Arc<str>,
    operation: Operation,
    durability: Durability,
}

/// The primary, and then its replicas.
struct Servers {
    all: Vec<Redis>,
    durability: Durability,
}

pub async fn run(
    work: Work,
    durability: Durability,
    connections: Connections,
    time_limit: Duration,
) -> Run {
    let (connections, plan) = match connections {
        Connections::Plain(count) => (count, work.plan(count, 1, time_limit)),
        Connections::Multiplexed(count) => (count, work.plan(BUYERS, 1, time_limit)),
        Connections::Pipelines(count) => (count, work.plan(count, BUYERS / count, time_limit)),
    };
    let (servers, sales) = (Servers::start(durability).await, work.sales());
    servers.for_each_sale::<()>(sales, "SET", "stock", Some(LARGE_STOCK)).await;
    let is_held = work == Work::PayLater;
    let operation = if is_held { Operation::Hold } else { Operation::Claim { sales } };
    let mut run = servers.run(operation, connections, &plan).await;
    let wins = run.tally.wins;
    if is_held {
        let confirm = Operation::Confirm { holds: wins };
        run = run.followed_by(servers.run(confirm, connections, &confirming(&plan, wins)).await);
    }
    let sum = async |command, key| -> u64 {
        servers.for_each_sale::<Vec<u64>>(sales, command, key, None).await.iter().sum()
    };
    let sold = LARGE_STOCK * sales - sum("GET", "stock").await;
    assert_eq!([sold, sum("HLEN", "buyers").await, run.tally.wins], [wins; 3]);
    assert_eq!(sum("XLEN", "events").await, if is_held { 2 * wins } else { wins });
    assert_eq!(sum("ZCARD", "holds").await, 0);
    run
}

impl Servers {
    async fn start(durability: Durability) -> Self {
        let flags = if durability == Durability::None { "" } else { FSYNC_ALWAYS };
        let mut flags: Vec<_> = flags.split_whitespace().collect();
        let mut all = vec![Redis::start(&flags).await];
        if durability == Durability::Majority {
            let [_, port]: [String; 2] = all[0].run("CONFIG GET port").await;
            let [_, password]: [String; 2] = all[0].run("CONFIG GET requirepass").await;
            flags.extend(["--replicaof", "127.0.0.1", &port, "--masterauth", &password]);
            all.extend([Redis::start(&flags).await, Redis::start(&flags).await]);
            for replica in &all[1..] {
                // After its first copy, a replica has to write a new append-only file.
                let ready = ["link_status:up", "rewrite_in_progress:0", "rewrite_scheduled:0"];
                eventually("a Redis replica", async || {
                    let info: String = replica.run("INFO").await;
                    ready.iter().all(|it| info.contains(it)).then_some(())
                })
                .await;
            }
            // The primary streams to a replica only after that replica's first acknowledgement.
            let mut connection = all[0].connect().await;
            let mut both = pipe();
            both.cmd("SET").arg("ready").arg(1).cmd("WAIT").arg(2).arg(10_000);
            let (_, replicas): (String, u64) = both.query_async(&mut connection).await.unwrap();
            assert_eq!(replicas, 2);
        }
        Self { all, durability }
    }

    async fn for_each_sale<T: redis::FromRedisValue>(
        &self,
        sales: u64,
        command: &str,
        key: &str,
        value: Option<u64>,
    ) -> T {
        let mut calls = pipe();
        for sale in 0..sales {
            calls.cmd(command).arg(format!("{key}:{sale}")).arg(value);
        }
        calls.query_async(&mut self.all[0].connect().await).await.unwrap()
    }

    async fn run(&self, operation: Operation, connections: u64, plan: &Plan) -> Run {
        let mut pool = Vec::new();
        for _ in 0..connections {
            pool.push(self.all[0].connect().await);
        }
        let script = if matches!(operation, Operation::Confirm { .. }) { CONFIRM } else { CLAIM };
        let digest: String =
            cmd("SCRIPT").arg("LOAD").arg(script).query_async(&mut pool[0]).await.unwrap();
        let (digest, durability) = (Arc::<str>::from(digest), self.durability);
        let client =
            |connection| ScriptClient { connection, digest: digest.clone(), operation, durability };
        let clients = pool.into_iter().cycle().take(plan.clients as usize).map(client).collect();
        let mut meter = Meter::start();
        meter.watch("redis", self.all.iter().map(|it| &it.process));
        let tally = closed_loop(clients, plan).await;
        Run { tally, usage: meter.lap() }
    }
}

impl Client for ScriptClient {
    async fn send(&mut self, numbers: Range<u64>) -> Outcome {
        let operations = numbers.end - numbers.start;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let mut calls = Pipeline::with_capacity(operations as usize + 1);
        for number in numbers {
            let call = calls.cmd("EVALSHA").arg(&*self.digest);
            let buyer = || [format!("order-{number}"), format!("user-{number}")];
            match self.operation {
                Operation::Claim { sales } => {
                    let sale = pick(number, sales);
                    let keys = ["stock", "buyers", "events"].map(|key| format!("{key}:{sale}"));
                    call.arg(3).arg(&keys).arg(&buyer())
                }
                Operation::Hold => {
                    let keys = ["stock:0", "buyers:0", "events:0", "holds:0"];
                    call.arg(4).arg(&keys).arg(&buyer()).arg(now + LONG_HOLD_SECONDS)
                }
                Operation::Confirm { holds } => {
                    let order = format!("order-{}", shuffle(number, holds));
                    call.arg(2).arg(&["holds:0", "events:0"]).arg(order).arg(now)
                }
            };
        }
        if self.durability == Durability::Majority {
            calls.cmd("WAIT").arg(1).arg(60_000);
        }
        let results: Vec<u64> = calls.query_async(&mut self.connection).await.unwrap();
        let (results, replicas) = results.split_at(operations as usize);
        assert!(!replicas.contains(&0), "no Redis replica acknowledged a write");
        let wins = results.iter().sum();
        Outcome { wins, ..Outcome::failed(Failure::Refused, operations - wins) }
    }
}
