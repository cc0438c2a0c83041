//! Clients that behave as the documentation asks, and keep every answer.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rushlane_testkit::{Api, eventually};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::audit::{self, PLENTY};
use super::orders::{Book, Exchange, NO_ANSWER, Order, Outcome, Plan, SCARCE};
use super::relay::Relay;
use super::setting;
use crate::support::{create, verified};

const CLIENTS: usize = 32;
/// Between a client's orders. It lets a webhook, which takes one event at a time, keep up.
const PAUSE: Duration = Duration::from_millis(40);
/// A busy machine stays below this. An instance that waits for a frozen server does not.
const STALL_SECONDS: f64 = 10.0;

pub struct Crowd {
    shared: Arc<Shared>,
    clients: JoinSet<Vec<Outcome>>,
    slowest_recovery: Duration,
}

struct Shared {
    instances: Vec<Api>,
    /// Per book.
    next_number: [AtomicU64; 2],
    is_stopping: AtomicBool,
    /// Per instance and book: its wins, and when the latest winning request was sent.
    wins: Mutex<HashMap<(usize, Book), (u64, Instant)>>,
    acknowledged: Mutex<Vec<(Order, String)>>,
}

impl Crowd {
    /// Creates a sale and a ledger, and returns once every instance serves both.
    pub async fn start(instances: impl IntoIterator<Item = &Api>) -> Self {
        let instances: Vec<_> = instances.into_iter().cloned().collect();
        create_books(&instances[0]).await;
        let pairs = (0..instances.len()).flat_map(|index| Book::ALL.map(|book| (index, book)));
        let pairs: Vec<_> = pairs.collect();
        let shared = Arc::new(Shared {
            instances,
            next_number: Default::default(),
            is_stopping: false.into(),
            wins: Mutex::new(pairs.iter().map(|&pair| (pair, (0, Instant::now()))).collect()),
            acknowledged: Mutex::default(),
        });
        let client = |&(instance, book)| Client { shared: Arc::clone(&shared), instance, book };
        let clients = pairs.iter().cycle().take(CLIENTS).map(client).map(Client::run).collect();
        let crowd = Self { shared, clients, slowest_recovery: Duration::ZERO };
        crowd.sell_more().await;
        crowd
    }

    /// Waits until the given instance wins in both books with requests sent after `since`.
    pub async fn won_on(&self, instance: usize, since: Instant) {
        let has_won = |book| self.shared.wins.lock()[&(instance, book)].1 > since;
        eventually("a win", async || Book::ALL.into_iter().all(has_won).then_some(())).await;
    }

    /// Checks how long after `since` every instance sells again, and lets them sell for a while.
    pub async fn recovers(&mut self, since: Instant) {
        for instance in 0..self.shared.instances.len() {
            self.won_on(instance, since).await;
        }
        let took = since.elapsed();
        let limit = setting("RUSHLANE_RECOVERY_SECONDS").unwrap_or(STALL_SECONDS);
        assert!(took.as_secs_f64() <= limit, "recovery took {took:.2?}, more than {limit} s");
        self.slowest_recovery = self.slowest_recovery.max(took);
        self.sell_more().await;
    }

    /// Each success so far, with the state that it reported.
    pub fn acknowledged(&self) -> Vec<(Order, String)> {
        self.shared.acknowledged.lock().clone()
    }

    pub async fn sell_more(&self) {
        let before = self.shared.wins.lock().clone();
        eventually("more wins", async || {
            let wins = self.shared.wins.lock();
            before.iter().all(|(pair, then)| wins[pair].0 > then.0 + 50).then_some(())
        })
        .await;
    }

    /// Lets every client finish its orders, and returns what they were told.
    pub async fn stop(self) -> Vec<Outcome> {
        self.shared.is_stopping.store(true, Relaxed);
        self.clients.join_all().await.into_iter().flatten().collect()
    }

    /// Stops the clients, and holds their answers against the books and the relay's deliveries.
    /// Returns how often each status came.
    pub async fn audit(self, fault: &str, relay: &Relay) -> BTreeMap<u16, usize> {
        let (api, slowest) = (self.shared.instances[0].clone(), self.slowest_recovery);
        audit::wait_for_sell_out(&api).await;
        let outcomes = self.stop().await;
        let histories = audit::check(&api, &outcomes, relay).await;
        let mut statuses = BTreeMap::new();
        for status in outcomes.iter().flat_map(Outcome::exchanges).flat_map(|it| &it.statuses) {
            *statuses.entry(*status).or_default() += 1;
        }
        println!("{fault}: slowest recovery {slowest:.2?}, answers {statuses:?}, {histories:?}");
        statuses
    }

    /// [`Crowd::audit`], then `rushlane verify`.
    pub async fn audit_and_verify(
        self,
        fault: &str,
        relay: &Relay,
        store: &str,
    ) -> BTreeMap<u16, usize> {
        let statuses = self.audit(fault, relay).await;
        verified(store);
        statuses
    }
}

async fn create_books(api: &Api) {
    let items = json!([{ "sku": "x", "total": PLENTY, "per_user": 1 }, { "sku": "scarce", "total": SCARCE }]);
    create(api, json!({ "items": items })).await;
    for (path, body) in [
        ("", json!({})),
        ("/accounts/bank", json!({ "floor": null })),
        ("/accounts/scarce", json!({})),
        ("/accounts/shop", json!({})),
        ("/transfers/top-up", json!({ "from": "bank", "to": "scarce", "amount": SCARCE })),
    ] {
        api.put(&format!("/v1/ledgers/l{path}"), body).await.expect("201");
    }
}

#[derive(Clone)]
struct Client {
    shared: Arc<Shared>,
    /// Where its first attempts go.
    instance: usize,
    book: Book,
}

impl Client {
    async fn run(self) -> Vec<Outcome> {
        let mut settling = JoinSet::new();
        while !self.shared.is_stopping.load(Relaxed) {
            let number = self.shared.next_number[self.book as usize].fetch_add(1, Relaxed);
            let order = Order { book: self.book, number };
            let placed = self.exchange(order, None, true).await;
            settling.spawn(self.clone().settle(order, placed));
            sleep(PAUSE).await;
        }
        settling.join_all().await
    }

    async fn settle(mut self, order: Order, placed: Exchange) -> Outcome {
        let verb = match order.plan() {
            // Such a refusal is final only once the id is released. A ledger's is remembered.
            _ if !placed.has_succeeded() => {
                (placed.is_in_doubt() && order.book == Book::Sale).then_some("release")
            }
            Plan::Immediate | Plan::Abandon => None,
            Plan::Confirm => Some("confirm"),
            Plan::Release => Some("release"),
            Plan::ConfirmLate(pause) => {
                sleep(pause).await;
                Some("confirm")
            }
        };
        let Some(verb) = verb else { return Outcome { order, placed, settled: None } };
        // A hold is settled on any instance, and not only where it was made.
        self.instance += (order.number % 2) as usize;
        let settled = self.exchange(order, Some(verb), placed.has_succeeded()).await;
        Outcome { order, placed, settled: Some((verb, settled)) }
    }

    /// Places the order or, with a verb, settles it. Giving up after a first 503 is what lets the
    /// audit see whether that attempt took effect.
    async fn exchange(&self, order: Order, verb: Option<&str>, may_give_up: bool) -> Exchange {
        let (method, path, request) = match verb {
            None => ("PUT", order.path(), order.request()),
            Some(verb) => ("POST", format!("{}/{verb}", order.path()), json!({})),
        };
        let Shared { instances, wins, acknowledged, .. } = &*self.shared;
        let mut statuses = Vec::new();
        loop {
            // A load balancer would send a retry anywhere.
            let (instance, sent) =
                ((self.instance + statuses.len()) % instances.len(), Instant::now());
            let answer = instances[instance].try_send(method, &path, request.to_string()).await;
            let (status, body) = answer.map_or((NO_ANSWER, Value::Null), |it| (it.status, it.body));
            statuses.push(status);
            assert!(matches!(status, NO_ANSWER | 200 | 201 | 409 | 503 | 504), "{path}: {body}");
            assert!(statuses.len() < 2_000, "{path} never got an answer");
            if status == 201 {
                let count = |it: &mut (u64, Instant)| *it = (it.0 + 1, it.1.max(sent));
                wins.lock().entry((instance, order.book)).and_modify(count);
            }
            if matches!(status, 200 | 201) {
                acknowledged.lock().push((order, body["state"].as_str().unwrap().to_owned()));
            }
            if matches!(status, 200 | 201 | 409) || may_give_up && statuses == [503] {
                return Exchange { statuses, body };
            }
            sleep(Duration::from_millis(30)).await;
        }
    }
}
