//! The load of the fault tests: clients that retry as the documentation asks, and record every
//! answer.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rushlane_testkit::{Api, eventually};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::audit::{self, LARGE_STOCK};
use super::harness::env_setting;
use super::orders::{Attempts, Book, NO_ANSWER, Order, Outcome, Plan, SCARCE_STOCK};
use super::relay::Relay;
use crate::support::{create, verified};

const CLIENTS: usize = 32;
/// The pause between a client's orders. It lets a webhook, which takes one event at a time, keep
/// up.
const PAUSE: Duration = Duration::from_millis(40);
/// The default limit on the time to recover. A busy machine stays below it, but an instance that
/// waits for a frozen server does not.
const DEFAULT_RECOVERY_SECONDS: f64 = 10.0;

pub struct Load {
    shared: Arc<SharedState>,
    clients: JoinSet<Vec<Outcome>>,
    slowest_recovery: Duration,
}

struct SharedState {
    instances: Vec<Api>,
    /// The next order number of each book.
    next_number: [AtomicU64; 2],
    is_stopping: AtomicBool,
    /// For each instance and book, the number of wins (orders answered with 201), and when the
    /// latest winning request was sent.
    wins: Mutex<HashMap<(usize, Book), (u64, Instant)>>,
    acknowledged: Mutex<Vec<(Order, String)>>,
}

impl Load {
    /// Creates a sale and a ledger, and returns once every instance serves both.
    pub async fn start(instances: impl IntoIterator<Item = &Api>) -> Self {
        let instances: Vec<_> = instances.into_iter().cloned().collect();
        create_books(&instances[0]).await;
        let pairs = (0..instances.len()).flat_map(|index| Book::ALL.map(|book| (index, book)));
        let pairs: Vec<_> = pairs.collect();
        let shared = Arc::new(SharedState {
            instances,
            next_number: Default::default(),
            is_stopping: false.into(),
            wins: Mutex::new(pairs.iter().map(|&pair| (pair, (0, Instant::now()))).collect()),
            acknowledged: Mutex::default(),
        });
        let client = |&(instance, book)| Client { shared: Arc::clone(&shared), instance, book };
        let clients = pairs.iter().cycle().take(CLIENTS).map(client).map(Client::run).collect();
        let load = Self { shared, clients, slowest_recovery: Duration::ZERO };
        load.wait_for_more_wins().await;
        load
    }

    /// Waits until the given instance has accepted an order in both books that was sent after
    /// `since`.
    pub async fn wait_for_wins_on(&self, instance: usize, since: Instant) {
        let has_won = |book| self.shared.wins.lock()[&(instance, book)].1 > since;
        eventually("a win", async || Book::ALL.into_iter().all(has_won).then_some(())).await;
    }

    /// Asserts that every instance accepts orders again soon enough after `since`, and then lets
    /// the load run for a while.
    pub async fn assert_recovers(&mut self, since: Instant) {
        for instance in 0..self.shared.instances.len() {
            self.wait_for_wins_on(instance, since).await;
        }
        let took = since.elapsed();
        let limit = env_setting("RUSHLANE_RECOVERY_SECONDS").unwrap_or(DEFAULT_RECOVERY_SECONDS);
        assert!(took.as_secs_f64() <= limit, "recovery took {took:.2?}, more than {limit} s");
        self.slowest_recovery = self.slowest_recovery.max(took);
        self.wait_for_more_wins().await;
    }

    /// Returns each successful request so far, with the state that its answer reported.
    pub fn acknowledged(&self) -> Vec<(Order, String)> {
        self.shared.acknowledged.lock().clone()
    }

    pub async fn wait_for_more_wins(&self) {
        let before = self.shared.wins.lock().clone();
        eventually("more wins", async || {
            let wins = self.shared.wins.lock();
            before.iter().all(|(pair, then)| wins[pair].0 > then.0 + 50).then_some(())
        })
        .await;
    }

    /// Lets every client finish its orders, and returns the answers that they received.
    pub async fn stop(self) -> Vec<Outcome> {
        self.shared.is_stopping.store(true, Relaxed);
        self.clients.join_all().await.into_iter().flatten().collect()
    }

    /// Stops the clients, and compares their answers with the books and the relay's deliveries.
    /// Returns how often each HTTP status occurred.
    pub async fn audit(self, fault: &str, relay: &Relay) -> BTreeMap<u16, usize> {
        let (api, slowest) = (self.shared.instances[0].clone(), self.slowest_recovery);
        audit::wait_for_sell_out(&api).await;
        let outcomes = self.stop().await;
        let histories = audit::check(&api, &outcomes, relay).await;
        let mut statuses = BTreeMap::new();
        for status in outcomes.iter().flat_map(Outcome::all_attempts).flat_map(|it| &it.statuses) {
            *statuses.entry(*status).or_default() += 1;
        }
        println!("{fault}: slowest recovery {slowest:.2?}, answers {statuses:?}, {histories:?}");
        statuses
    }

    /// Runs [`Load::audit`], and then `rushlane verify`.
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
    let items = json!([{ "sku": "x", "total": LARGE_STOCK, "per_user": 1 }, { "sku": "scarce", "total": SCARCE_STOCK }]);
    create(api, json!({ "items": items })).await;
    for (path, body) in [
        ("", json!({})),
        ("/accounts/bank", json!({ "floor": null })),
        ("/accounts/scarce", json!({})),
        ("/accounts/shop", json!({})),
        ("/transfers/top-up", json!({ "from": "bank", "to": "scarce", "amount": SCARCE_STOCK })),
    ] {
        api.put(&format!("/v1/ledgers/l{path}"), body).await.expect("201");
    }
}

#[derive(Clone)]
struct Client {
    shared: Arc<SharedState>,
    /// The instance that gets the first attempt of each request.
    instance: usize,
    book: Book,
}

impl Client {
    async fn run(self) -> Vec<Outcome> {
        let mut settling = JoinSet::new();
        while !self.shared.is_stopping.load(Relaxed) {
            let number = self.shared.next_number[self.book as usize].fetch_add(1, Relaxed);
            let order = Order { book: self.book, number };
            let placed = self.send_with_retries(order, None, true).await;
            settling.spawn(self.clone().settle(order, placed));
            sleep(PAUSE).await;
        }
        settling.join_all().await
    }

    async fn settle(mut self, order: Order, placed: Attempts) -> Outcome {
        let verb = match order.plan() {
            // If an earlier attempt has an unknown outcome, a sale's refusal is final only once the
            // id is released. A ledger stores its refusals, so it needs no release.
            _ if !placed.has_succeeded() => {
                (placed.has_unknown_outcome() && order.book == Book::Sale).then_some("release")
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
        // Every other hold is settled on a different instance from the one that made it.
        self.instance += (order.number % 2) as usize;
        let settled = self.send_with_retries(order, Some(verb), placed.has_succeeded()).await;
        Outcome { order, placed, settled: Some((verb, settled)) }
    }

    /// Places the order or, with a verb, settles it. With `may_give_up`, a 503 on the first attempt
    /// is not retried, so that the audit can check that the attempt had no effect.
    async fn send_with_retries(
        &self,
        order: Order,
        verb: Option<&str>,
        may_give_up: bool,
    ) -> Attempts {
        let (method, path, request) = match verb {
            None => ("PUT", order.path(), order.request()),
            Some(verb) => ("POST", format!("{}/{verb}", order.path()), json!({})),
        };
        let SharedState { instances, wins, acknowledged, .. } = &*self.shared;
        let mut statuses = Vec::new();
        loop {
            // Each retry goes to the next instance, as it might behind a load balancer.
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
                return Attempts { statuses, body };
            }
            sleep(Duration::from_millis(30)).await;
        }
    }
}
