//! Benchmarks of the relay and the consumer, on a Redis that syncs to disk once a second.

use std::process::Stdio;
use std::time::{Duration, Instant};

use mongodb::bson::{Document, doc};
use rushlane_testkit::{Process, Redis, Server, eventually, free_port};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::load::wrk::Wrk;
use crate::rig::{Rig, stop};
use crate::sale::{LARGE_STOCK, claim_of, create_sale};
use crate::stats::{median, number};

const ROWS: usize = 200_000;
const ROUNDS: usize = 3;

async fn redis() -> Redis {
    Redis::start(&["--appendonly", "yes"]).await
}

/// A relay delivers a sale's backlog, and then single wins that another process commits.
pub async fn relay(rig: &Rig) -> String {
    let (server, redis) = (rig.serve().await, redis().await);
    create_sale(&server, "s", LARGE_STOCK).await;
    let wins = Wrk::claims(&server, "s", 1_000, 15).finish().per_second(201);
    stop(server).await;
    let server = rig.serve().await;
    let events = 2 + server.get("/v1/sales/s/items/moutai").await.body["sold"].as_u64().unwrap();

    let (start, mut connection) = (Instant::now(), redis.connect().await);
    let _relay =
        Process::spawn(&mut rig.command(&format!("relay --to {}", redis.stream("events"))));
    let mut length = async || {
        redis::cmd("XLEN").arg("events").query_async::<u64>(&mut connection).await.unwrap()
    };
    eventually("the backlog", async || (length().await >= events).then_some(())).await;
    let rate = events as f64 / start.elapsed().as_secs_f64();

    let mut delays = Vec::new();
    for order in 1..=100 {
        sleep(Duration::from_millis(100 + order * 7 % 40)).await;
        server
            .put(&format!("/v1/sales/s/claims/{order}"), claim_of(&order.to_string()))
            .await
            .expect("201");
        let won = Instant::now();
        while length().await < events + order {
            sleep(Duration::from_millis(1)).await;
        }
        delays.push(won.elapsed().as_secs_f64() * 1e3);
    }
    let longest = delays.iter().copied().fold(0.0, f64::max);
    format!(
        "{rate:.0} events/s, {:.1} times the {wins:.0} wins/s that made them; when idle, {:.0} ms \
         from win to delivery, at most {longest:.0} ms",
        rate / wins,
        median(delays)
    )
}

/// Alternates a server without a relay and one whose receiver is dead.
pub async fn dead_receiver(rig: &Rig) -> String {
    let config = tempfile::NamedTempFile::new().unwrap();
    let relay = format!(
        "[[relays]]\nto = 'http://127.0.0.1:{}'\nsecrets = ['{}']",
        free_port(),
        "A".repeat(32)
    );
    let (mut ratios, mut memory) = (Vec::new(), [0.0_f64; 2]);
    for round in 0..ROUNDS {
        let mut rates = [0.0; 2];
        for (index, text) in ["", &relay].into_iter().enumerate() {
            std::fs::write(&config, text).unwrap();
            let server = Server::start(rig.command("serve --config").arg(config.path())).await;
            let sale = format!("s{round}-{index}");
            create_sale(&server, &sale, LARGE_STOCK).await;
            rates[index] = Wrk::claims(&server, &sale, 1_000, 4).finish().per_second(201);
            memory[index] = memory[index].max(server.process.peak_memory_mb().unwrap());
            stop(server).await;
        }
        ratios.push(rates[1] / rates[0]);
    }
    format!(
        "wins {:.2} of those without a relay {ratios:.2?}; {:.0} MB against {:.0} MB",
        median(ratios.clone()),
        memory[1],
        memory[0]
    )
}

/// Loads the same rows from a JSON Lines file and from a stream, and times each process from start
/// to exit.
pub async fn consume(rig: &Rig) -> String {
    let (redis, file) = (redis().await, tempfile::NamedTempFile::new().unwrap());
    let row = |it: usize| json!({ "station": format!("S{:04}", it % 400), "hour": it / 400, "temperature": 21.5, "sky": "clear" });
    let rows = Vec::from_iter((0..ROWS).map(|it| row(it).to_string()));
    std::fs::write(&file, rows.join("\n")).unwrap();
    redis.publish("rows", &rows).await;
    let (uri, database) = (rig.cluster.uri("rows"), rig.cluster.database("rows").await);
    let mut seconds = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        let import = format!("import {}", file.path().display());
        let consume = format!("consume --from {} --until-idle 1ms", redis.stream("rows"));
        for (index, start) in [import, consume].iter().enumerate() {
            let (name, began) = (format!("c{round}{index}"), Instant::now());
            let mut command =
                rig.command(&format!("{start} --uri {uri} -c {name} --key station,hour --json"));
            let tally: Value =
                serde_json::from_slice(&command.stderr(Stdio::null()).output().unwrap().stdout)
                    .unwrap();
            seconds[index].push(began.elapsed().as_secs_f64());
            let stored =
                database.collection::<Document>(&name).count_documents(doc! {}).await.unwrap();
            assert_eq!([number(&tally["inserted"]), stored as f64], [ROWS as f64; 2]);
        }
    }
    let [import, consume] = seconds.map(|seconds| ROWS as f64 / median(seconds));
    format!("{consume:.0} rows/s, {:.2} of import's {import:.0}", consume / import)
}
