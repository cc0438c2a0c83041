//! Benchmarks of several instances, many quiet books, and a store that does not answer.

use std::time::{Duration, Instant};

use mongodb::bson::{Document, doc};
use rushlane_testkit::{Server, Signal};
use tokio::time::sleep;

use crate::deployment::SET_UP_CLIENTS;
use crate::load::driver::{Plan, closed_loop};
use crate::load::http::HttpClient;
use crate::load::requests::new_sales;
use crate::load::wrk::{Summary, Wrk};
use crate::rig::{Rig, stop};
use crate::sale::{LARGE_STOCK, create_sale};

const QUIET_BOOKS: u64 = 5_000;
const KILLS: usize = 5;

/// Compares three instances with one. The runs are long enough to spend most of their time at the
/// checkpoint's maximum lag.
pub async fn instances(rig: &Rig) -> String {
    let one = saturate(rig, "one", 1).await[0].per_second(201);
    let three = saturate(rig, "three", 3).await;
    rig.verify();
    let total: f64 = three.iter().map(|it| it.per_second(201)).sum();
    let shares = three.iter().map(|it| format!("{:.0}%", it.per_second(201) / total * 100.0));
    format!(
        "shares {}, longest wait {:.2} s, {} other answers, {total:.0} wins/s in all, {:.2} of one \
         instance's {one:.0}",
        shares.collect::<Vec<_>>().join(" / "),
        three.iter().map(|it| it.max_seconds).fold(0.0, f64::max),
        three.iter().map(|it| it.count_other_than(201)).sum::<u64>(),
        total / one
    )
}

async fn saturate(rig: &Rig, sale: &str, instances: usize) -> Vec<Summary> {
    let servers = start(rig, sale, instances).await;
    let loads: Vec<_> = servers.iter().map(|it| Wrk::claims(it, sale, 1_000, 30)).collect();
    let summaries = loads.into_iter().map(Wrk::finish).collect();
    for server in servers {
        stop(server).await;
    }
    summaries
}

async fn start(rig: &Rig, sale: &str, instances: usize) -> Vec<Server> {
    let mut servers = Vec::new();
    for _ in 0..instances {
        servers.push(rig.serve().await);
    }
    create_sale(&servers[0], sale, LARGE_STOCK).await;
    servers
}

/// Kills one of three instances. A saturated instance nearly always holds a ticket (its place in
/// the queue to append), so the others have to wait for it. The entries' times show the longest
/// pause.
pub async fn killed_ticket_holder(rig: &Rig) -> String {
    let journal = rig.cluster.database("rushlane").await.collection::<Document>("rushlane_journal");
    let mut pauses = Vec::new();
    for round in 0..KILLS {
        let sale = format!("round{round}");
        let mut servers = start(rig, &sale, 3).await;
        let mut loads: Vec<_> = servers.iter().map(|it| Wrk::claims(it, &sale, 1_000, 4)).collect();
        sleep(Duration::from_secs(2)).await;
        let since = mongodb::bson::DateTime::now().timestamp_millis() - 200;
        servers[0].process.kill();
        loads.remove(0).kill();
        loads.into_iter().for_each(|load| _ = load.finish());

        let book = doc! { "book": format!("sales/{sale}") };
        let mut entries =
            journal.find(book).sort(doc! { "n": 1 }).projection(doc! { "at": 1 }).await.unwrap();
        let mut times = Vec::new();
        while entries.advance().await.unwrap() {
            times.push(entries.current().get_datetime("at").unwrap().timestamp_millis());
        }
        let gaps = times.windows(2).filter(|pair| pair[1] >= since).map(|pair| pair[1] - pair[0]);
        pauses.push(gaps.max().unwrap());
        for server in servers.drain(1..) {
            stop(server).await;
        }
    }
    rig.verify();
    format!("the longest pause of the book after each of {KILLS} kills: {pauses:?} ms")
}

pub async fn quiet_books(rig: &Rig) -> String {
    let mut rates = Vec::new();
    for (sale, books) in [("before", 0), ("beside", QUIET_BOOKS)] {
        let server = start(rig, sale, 1).await.remove(0);
        let plan = Plan { clients: SET_UP_CLIENTS, ..Plan::singles(books) };
        let clients = HttpClient::pool(&server, plan.clients, &new_sales(1)).await;
        assert_eq!(closed_loop(clients, &plan).await.wins, books);
        sleep(Duration::from_secs(3)).await;
        rates.push(Wrk::claims(&server, sale, 1_000, 5).finish().per_second(201));
        stop(server).await;
    }
    let (without_books, with_books) = (rates[0], rates[1]);
    format!(
        "{with_books:.0} wins/s beside {QUIET_BOOKS} open books, {:.2} of {without_books:.0}",
        with_books / without_books
    )
}

pub async fn frozen_store(rig: &Rig) -> String {
    let server = start(rig, "frozen", 1).await.remove(0);
    let store = &rig.cluster.nodes[0].process;
    let load = Wrk::claims(&server, "frozen", 5_000, 40);
    sleep(Duration::from_secs(5)).await;
    store.signal(Signal::SIGSTOP);
    let (frozen, mut slowest_health) = (Instant::now(), Duration::ZERO);
    while frozen.elapsed() < Duration::from_secs(30) {
        let sent_at = Instant::now();
        server.get("/healthz").await.expect("200");
        slowest_health = slowest_health.max(sent_at.elapsed());
        sleep(Duration::from_millis(100)).await;
    }
    store.signal(Signal::SIGCONT);
    let summary = load.finish();
    rig.verify();
    format!(
        "longest wait {:.3} s, answers {:?}, {} lost, {:.0} MB, slowest /healthz {slowest_health:.0?}",
        summary.max_seconds,
        summary.statuses,
        summary.lost,
        server.process.peak_memory_mb().unwrap()
    )
}
