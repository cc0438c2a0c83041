//! Buyers behind a load balancer, which sends the steps of one order to the instances in turn.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rushlane_testkit::{Api, eventually};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::support::{basket, create, stock};

const BUYERS: usize = 16;
/// The pause between a buyer's orders. It lets a webhook, which takes one event at a time, keep up.
const PAUSE: Duration = Duration::from_millis(20);
const LARGE_STOCK: usize = 10_000_000;
const CLAIMS: &str = "/v1/sales/s/claims";
const TRANSFERS: &str = "/v1/ledgers/l/transfers";

/// Each kind of order has a path, a hold in seconds, a verb that settles it, and a final state.
const ORDER_KINDS: [(&str, Option<u32>, Option<&str>, &str); 6] = [
    (CLAIMS, None, None, "confirmed"),
    (CLAIMS, Some(3_600), Some("confirm"), "confirmed"),
    (CLAIMS, Some(3_600), Some("release"), "released"),
    (CLAIMS, Some(1), None, "expired"),
    (TRANSFERS, None, None, "confirmed"),
    (TRANSFERS, Some(3_600), Some("confirm"), "confirmed"),
];

pub struct Load {
    balancer: Arc<Balancer>,
    buyers: JoinSet<()>,
}

#[derive(Default)]
struct Balancer {
    /// A slot is `None` while its instance is being replaced.
    instances: Mutex<[Option<Api>; 2]>,
    orders: AtomicUsize,
    is_stopping: AtomicBool,
    slowest: Mutex<Duration>,
    /// The number of requests that an instance did not answer because it was stopping.
    retries: AtomicUsize,
}

/// Every order below this number was acknowledged in all its steps.
pub struct AcknowledgedOrders(pub usize);

impl Load {
    pub async fn start(instances: [&Api; 2]) -> Self {
        let api = instances[0];
        create(api, json!({ "items": [{ "sku": "x", "total": LARGE_STOCK, "per_user": 1 }] }))
            .await;
        api.put("/v1/ledgers/l", json!({ "currency": "CNY", "scale": 2 })).await.expect("201");
        api.put("/v1/ledgers/l/accounts/bank", json!({ "floor": null })).await.expect("201");
        api.put("/v1/ledgers/l/accounts/shop", json!({})).await.expect("201");
        let instances = Mutex::new(instances.map(|api| Some(api.clone())));
        let balancer = Arc::new(Balancer { instances, ..Balancer::default() });
        let buyers = (0..BUYERS).map(|_| Arc::clone(&balancer).keep_ordering()).collect();
        Self { balancer, buyers }
    }

    /// Puts an instance into rotation, or takes it out.
    pub fn route(&self, slot: usize, instance: Option<&Api>) {
        self.balancer.instances.lock()[slot] = instance.cloned();
    }

    /// Waits for this many more orders.
    pub async fn wait_for_orders(&mut self, orders: usize) {
        let goal = self.balancer.orders.load(Relaxed) + BUYERS + orders;
        eventually("more orders", async || {
            assert!(self.buyers.try_join_next().is_none(), "a buyer got a wrong answer");
            (self.balancer.orders.load(Relaxed) >= goal).then_some(())
        })
        .await;
    }

    pub async fn finish(self) -> AcknowledgedOrders {
        let Balancer { orders, is_stopping, slowest, retries, .. } = &*self.balancer;
        is_stopping.store(true, Relaxed);
        self.buyers.join_all().await;
        println!("{orders:?} orders, {retries:?} retries, slowest step {:.2?}", slowest.lock());
        AcknowledgedOrders(orders.load(Relaxed))
    }
}

impl Balancer {
    async fn keep_ordering(self: Arc<Self>) {
        while !self.is_stopping.load(Relaxed) {
            let number = self.orders.fetch_add(1, Relaxed);
            let (list, hold_seconds, verb, state) = ORDER_KINDS[number % ORDER_KINDS.len()];
            let mut body = match list {
                CLAIMS => basket(&format!("u{number}"), &[("x", 1)]),
                _ => json!({ "from": "bank", "to": "shop", "amount": 1 }),
            };
            body["hold_seconds"] = json!(hold_seconds);
            let (path, slot) = (format!("{list}/{number}"), number / ORDER_KINDS.len());
            self.send(slot, "PUT", &path, &body).await;
            if let Some(verb) = verb {
                let path = format!("{path}/{verb}");
                assert_eq!(self.send(slot + 1, "POST", &path, &json!({})).await.1["state"], state);
            } else {
                assert_eq!(self.send(slot + 1, "PUT", &path, &body).await.0, 200, "no replay");
            }
            sleep(PAUSE).await;
        }
    }

    /// Sends a request, and retries it on the other instance if it fails. Only an instance that was
    /// taken out of rotation meanwhile may fail a request.
    async fn send(&self, slot: usize, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let start = Instant::now();
        for slot in (0..2).cycle().skip(slot % 2) {
            let Some(api) = self.instances.lock()[slot].clone() else { continue };
            match api.try_send(method, path, body.to_string()).await {
                Ok(answer) if answer.status < 300 => {
                    let mut slowest = self.slowest.lock();
                    *slowest = start.elapsed().max(*slowest);
                    return (answer.status, answer.body);
                }
                Ok(answer) if !matches!(answer.status, 503 | 504) => {
                    panic!("{method} {path}: {answer:?}")
                }
                failure => {
                    let is_routed =
                        self.instances.lock()[slot].as_ref().is_some_and(|it| it.url == api.url);
                    assert!(!is_routed, "{method} {path}: {failure:?}");
                    self.retries.fetch_add(1, Relaxed);
                }
            }
        }
        unreachable!("the cycle has no end")
    }
}

impl AcknowledgedOrders {
    /// Asserts that `api` shows every order in its final state, and nothing else.
    pub async fn assert_stored(&self, api: &Api) {
        let [sold, paid] = [CLAIMS, TRANSFERS]
            .map(|list| self.states(list).values().filter(|state| *state == "confirmed").count());
        let expected = format!("{}/0/{sold}", LARGE_STOCK - sold);
        eventually("the last holds to run out", async || {
            (stock(api).await == expected).then_some(())
        })
        .await;
        assert_eq!(api.get("/v1/ledgers/l/accounts/shop").await.expect("200")["balance"], paid);
        for list in [CLAIMS, TRANSFERS] {
            let stored = api.list(&format!("{list}?limit=1000")).await;
            let stored = stored
                .iter()
                .map(|it| (it["id"].as_str().unwrap().to_owned(), it["state"].clone()));
            assert_eq!(stored.collect::<BTreeMap<_, _>>(), self.states(list));
        }
    }

    fn states(&self, list: &str) -> BTreeMap<String, Value> {
        let orders =
            (0..self.0).zip(ORDER_KINDS.iter().cycle()).filter(|(_, order)| order.0 == list);
        orders.map(|(number, order)| (number.to_string(), order.3.into())).collect()
    }
}
