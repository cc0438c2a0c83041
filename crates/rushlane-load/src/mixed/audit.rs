//! The checks after the load: the stored claims, the relay's deliveries and `verify`.

use std::time::Duration;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use rushlane::sale::ClaimState;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::instances::{Call, RetryPolicy, Sale};
use super::orders::History;
use super::problems::Problems;
use super::rules::{check_events, check_stored, lacks_events};
use super::state::Run;
use super::webhook::Deliveries;
use crate::SKU;

const CONCURRENT_SALES: usize = 8;
const POLL_PAUSE: Duration = Duration::from_millis(200);
/// How long the overdue holds may take to expire.
const EXPIRY_WAIT: Duration = Duration::from_secs(60);
/// How long the relay may deliver nothing new. Its longest pause between retries is 15 s.
const RELAY_SILENCE: Duration = Duration::from_secs(30);
/// The server gives `verify` no deadline.
const VERIFY_POLICY: RetryPolicy =
    RetryPolicy { attempt_timeout: Duration::from_secs(600), ..RetryPolicy::REQUIRED };

/// The result of the audit.
#[derive(Default, Serialize)]
pub struct Audit {
    /// Claims that are stored as confirmed.
    pub confirmed: u64,
    /// Claims that are stored as expired.
    pub expired: u64,
    /// Sales in which `verify` found nothing wrong.
    pub verified_sales: u64,
    /// What is wrong.
    #[serde(flatten)]
    pub problems: Problems,
}

#[derive(Deserialize)]
struct Stock {
    held: u64,
    sold: u64,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<StoredClaim>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct StoredClaim {
    id: String,
    user: Option<String>,
    state: ClaimState,
}

#[derive(Deserialize)]
struct Verification {
    ok: bool,
    problems: Vec<String>,
}

/// Audits a run whose holds are all due. If the audit cannot be completed, that is a problem too.
pub async fn audit(run: &Run, deliveries: Option<&Mutex<Deliveries>>) -> Audit {
    let auditor = Auditor { run, audit: Mutex::default() };
    if let Err(error) = auditor.check_all(deliveries).await {
        auditor.add_problem(format!("{error:#}"));
    }
    auditor.audit.into_inner()
}

struct Auditor<'a> {
    run: &'a Run,
    audit: Mutex<Audit>,
}

impl Auditor<'_> {
    async fn check_all(&self, deliveries: Option<&Mutex<Deliveries>>) -> anyhow::Result<()> {
        let (sales, deadline) = (&self.run.sales, Instant::now() + EXPIRY_WAIT);
        let read = |index: usize| async move {
            let sale = &sales[index];
            let context = || format!("cannot audit {}", sale.name);
            self.read_sale(sale, deadline).await.with_context(context)
        };
        let reads = stream::iter(0..sales.len()).map(read).buffer_unordered(CONCURRENT_SALES);
        reads.try_collect::<()>().await?;
        self.check_orders(check_stored);
        if let Some(deliveries) = deliveries {
            self.wait_for_relay(deliveries).await;
            let Problems { count, listed } = std::mem::take(&mut deliveries.lock().problems);
            self.audit.lock().problems.count += count - listed.len() as u64;
            listed.into_iter().for_each(|problem| self.add_problem(problem));
            self.check_orders(check_events);
        }
        // An instance verifies one book at a time.
        for sale in sales {
            self.verify(sale).await.with_context(|| format!("cannot verify {}", sale.name))?;
        }
        Ok(())
    }

    /// Waits for the sale's holds to end, and records the stored state of each of its orders.
    async fn read_sale(&self, sale: &Sale, deadline: Instant) -> anyhow::Result<()> {
        let (run, name) = (self.run, &sale.name);
        // This reads the item and not the claims, because a request about an overdue hold would
        // itself expire it.
        let stock = loop {
            let call = Call::get(format!("/v1/sales/{name}/items/{SKU}"));
            let stock: Stock = run.instances.require(sale, call, RetryPolicy::REQUIRED).await?;
            if stock.held == 0 || Instant::now() >= deadline {
                break stock;
            }
            sleep(POLL_PAUSE).await;
        };
        let (mut confirmed, mut after) = (0, Some(String::new()));
        while let Some(cursor) = after {
            let call = Call::get(format!("/v1/sales/{name}/claims?limit=1000&after={cursor}"));
            let page: Page = run.instances.require(sale, call, RetryPolicy::REQUIRED).await?;
            for StoredClaim { id, user, state } in page.data {
                confirmed += u64::from(state == ClaimState::Confirmed);
                self.audit.lock().expired += u64::from(state == ClaimState::Expired);
                match run.find_order(name, &id).filter(|&number| user == Some(run.user(number))) {
                    Some(number) => run.orders[number].history.lock().stored = Some(state),
                    None => self.add_problem(format!("{id} of {name} is no order of this run")),
                }
            }
            after = page.next;
        }
        self.audit.lock().confirmed += confirmed;
        let Stock { held, sold } = stock;
        if (held, sold) != (0, confirmed) {
            self.add_problem(format!(
                "{name} has {held} units held and {sold} sold, for {confirmed} confirmed claims"
            ));
        }
        Ok(())
    }

    async fn wait_for_relay(&self, deliveries: &Mutex<Deliveries>) {
        let (mut events, mut last_progress) = (0, Instant::now());
        for order in &self.run.orders {
            while lacks_events(&order.history.lock()) {
                sleep(POLL_PAUSE).await;
                let delivered = deliveries.lock().events;
                if delivered > events {
                    (events, last_progress) = (delivered, Instant::now());
                } else if last_progress.elapsed() > RELAY_SILENCE {
                    return;
                }
            }
        }
    }

    async fn verify(&self, sale: &Sale) -> anyhow::Result<()> {
        let call = Call::post(format!("/v1/sales/{}/verify", sale.name));
        let Verification { ok, problems } =
            self.run.instances.require(sale, call, VERIFY_POLICY).await?;
        if ok {
            self.audit.lock().verified_sales += 1;
        } else {
            let first = problems.first().map_or("", String::as_str);
            self.add_problem(format!("verify fails on {}: {first}", sale.name));
        }
        Ok(())
    }

    fn check_orders(&self, rule: fn(&History) -> Result<(), &'static str>) {
        for (number, order) in self.run.orders.iter().enumerate() {
            if let Err(problem) = rule(&order.history.lock()) {
                self.add_problem(format!("{} {problem}", self.run.describe(number)));
            }
        }
    }

    fn add_problem(&self, problem: String) {
        self.audit.lock().problems.add(problem);
    }
}
