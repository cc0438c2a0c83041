//! Clients that behave as the documentation asks, and an audit of what they were told.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rushlane_testkit::{Api, eventually};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::long_form;
use crate::support::{basket, create, item, verified};

const CLIENTS: usize = 32;
const PLENTY: u64 = 10_000_000;
/// One order in eight also wants one of these, so they sell out during the test.
const SCARCE: u64 = 60;
const RECOVERY_TARGET: Duration = Duration::from_secs(2);
/// In place of a status.
const NO_ANSWER: u16 = 0;

pub struct Crowd {
    shared: Arc<Shared>,
    clients: JoinSet<Vec<Order>>,
    recoveries: Vec<Duration>,
}

struct Shared {
    instances: Vec<Api>,
    next_order: AtomicU64,
    is_stopping: AtomicBool,
    /// Per instance: its wins, and when the latest winning request was sent.
    wins: Mutex<Vec<(u64, Instant)>>,
}

#[derive(Debug)]
struct Order {
    number: u64,
    statuses: Vec<u16>,
}

impl Crowd {
    /// Creates the sale, and returns once every instance is selling.
    pub async fn start(instances: impl IntoIterator<Item = &Api>) -> Self {
        let instances: Vec<_> = instances.into_iter().cloned().collect();
        let items = json!([{ "sku": "x", "total": PLENTY, "per_user": 1 }, { "sku": "scarce", "total": SCARCE }]);
        create(&instances[0], json!({ "items": items })).await;
        let wins = Mutex::new(vec![(0, Instant::now()); instances.len()]);
        let shared =
            Arc::new(Shared { instances, next_order: 0.into(), is_stopping: false.into(), wins });
        let clients =
            (0..CLIENTS).map(|client| keep_ordering(Arc::clone(&shared), client)).collect();
        let crowd = Self { shared, clients, recoveries: Vec::new() };
        crowd.sell_more().await;
        crowd
    }

    /// Waits until the given instance wins with a request that was sent after `since`.
    pub async fn won_on(&self, instance: usize, since: Instant) {
        eventually("a win", async || (self.shared.wins.lock()[instance].1 > since).then_some(()))
            .await;
    }

    /// Notes how long after `since` every instance sells again, and lets them sell for a while.
    pub async fn recovers(&mut self, since: Instant) {
        for instance in 0..self.shared.instances.len() {
            self.won_on(instance, since).await;
        }
        self.recoveries.push(since.elapsed());
        self.sell_more().await;
    }

    pub fn wins(&self) -> u64 {
        self.shared.wins.lock().iter().map(|(wins, _)| wins).sum()
    }

    pub async fn sell_more(&self) {
        let before = self.shared.wins.lock().clone();
        eventually("more wins", async || {
            self.shared
                .wins
                .lock()
                .iter()
                .zip(&before)
                .all(|(now, then)| now.0 > then.0 + 100)
                .then_some(())
        })
        .await;
    }

    /// Stops the clients and checks the sale against their answers. Returns how often each status came.
    pub async fn audit(self, fault: &str) -> BTreeMap<u16, usize> {
        let api = &self.shared.instances[0];
        let is_sold_out = async || api.get("/v1/sales/s/items/scarce").await.body["available"] == 0;
        eventually("the sell-out", async || is_sold_out().await.then_some(())).await;
        self.shared.is_stopping.store(true, Relaxed);
        let orders: Vec<_> = self.clients.join_all().await.into_iter().flatten().collect();

        let claims = api.list("/v1/sales/s/claims?limit=1000").await;
        let by_id: HashMap<_, _> =
            claims.iter().map(|it| (it["id"].as_str().unwrap(), it)).collect();
        let (mut statuses, mut wins_by_user) = (BTreeMap::new(), HashMap::<_, u32>::new());
        let mut scarce_sold = 0;
        for order in &orders {
            order.statuses.iter().for_each(|&status| *statuses.entry(status).or_default() += 1);
            let has_won = matches!(order.statuses.last(), Some(200 | 201));
            // An acknowledged win is there. A refusal, or a 503, has left nothing.
            let stored = by_id.get(order.number.to_string().as_str());
            assert_eq!(stored.is_some(), has_won, "{order:?}");
            if let Some(stored) = stored {
                assert_eq!(stored["user"], user_of(order.number));
                *wins_by_user.entry(user_of(order.number)).or_default() += 1;
                scarce_sold += u64::from(wants_scarce(order.number));
            }
            assert_ne!(order.statuses, [200], "a replay of nothing");
        }
        assert!(wins_by_user.values().all(|&wins| wins == 1));
        assert_eq!((claims.len(), scarce_sold), (wins_by_user.len(), SCARCE));
        assert_eq!(item(api, "x").await["available"], PLENTY - claims.len() as u64);

        let slowest = self.recoveries.iter().max().unwrap();
        println!(
            "{fault}: {} wins, answers {statuses:?}, slowest recovery {slowest:.2?}",
            claims.len()
        );
        assert!(long_form().is_none() || *slowest <= RECOVERY_TARGET, "{:?}", self.recoveries);
        statuses
    }

    /// [`Crowd::audit`], then `rushlane verify`.
    pub async fn audit_and_verify(self, fault: &str, store: &str) -> BTreeMap<u16, usize> {
        let statuses = self.audit(fault).await;
        verified(store);
        statuses
    }
}

/// Every fifth order comes from the buyer before, who may have only one.
fn user_of(order: u64) -> String {
    format!("u{}", order - u64::from(order % 5 == 4))
}

fn wants_scarce(order: u64) -> bool {
    order.is_multiple_of(8)
}

async fn keep_ordering(shared: Arc<Shared>, client: usize) -> Vec<Order> {
    let mut orders = Vec::new();
    while !shared.is_stopping.load(Relaxed) {
        let number = shared.next_order.fetch_add(1, Relaxed);
        let lines = [("x", 1), ("scarce", 1)];
        let body =
            basket(&user_of(number), &lines[..1 + usize::from(wants_scarce(number))]).to_string();
        let (path, mut statuses) = (format!("/v1/sales/s/claims/{number}"), Vec::new());
        // A load balancer would send a retry anywhere.
        for instance in (0..shared.instances.len()).cycle().skip(client) {
            let sent = Instant::now();
            let answer = shared.instances[instance].try_send("PUT", &path, body.clone()).await;
            let status = answer.map_or(NO_ANSWER, |answer| answer.status);
            statuses.push(status);
            assert!(matches!(status, NO_ANSWER | 200 | 201 | 409 | 503 | 504), "{statuses:?}");
            assert!(statuses.len() < 2_000, "order {number} never got an answer");
            if status == 201 {
                let wins = &mut shared.wins.lock()[instance];
                *wins = (wins.0 + 1, wins.1.max(sent));
            }
            // Giving up after a first 503 is what lets the audit see whether it took effect.
            if matches!(statuses[..], [503] | [.., 200 | 201 | 409]) {
                break;
            }
            sleep(Duration::from_millis(30)).await;
        }
        orders.push(Order { number, statuses });
    }
    orders
}
