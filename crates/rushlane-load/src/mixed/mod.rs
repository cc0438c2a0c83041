//! A mixed workload over HTTP: many sales of skewed popularity, holds that are paid later or
//! expire, returning buyers, stock reads and a relay. It is open-loop, and ends with an audit.

mod audit;
mod checkpoints;
mod counts;
mod instances;
mod orders;
mod plan;
mod problems;
mod rules;
mod setup;
mod state;
mod traffic;
mod webhook;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::Latency;
pub use audit::Audit;
pub use checkpoints::CheckpointReport;
use counts::Counter;
pub use counts::Requests;
use instances::Instances;
pub use plan::Plan;
pub use problems::Problems;
use state::Run;
use webhook::Deliveries;
pub use webhook::RelayReport;

const PROGRESS_PAUSE: Duration = Duration::from_millis(200);

/// Where the load goes.
pub struct Deployment {
    /// The base URLs of instances that share one store.
    pub servers: Vec<String>,
    /// An API key with the admin scope.
    pub key: Option<String>,
    /// The socket to which a relay sends webhooks. Without it, events are not checked.
    pub webhooks: Option<std::net::TcpListener>,
}

/// The results of one run.
#[derive(Serialize)]
pub struct Results {
    /// The start of every sale's name. The sale's rank follows it.
    pub sale_prefix: String,
    /// The claims.
    pub claims: Requests,
    /// The confirms.
    pub confirms: Requests,
    /// The stock reads.
    pub reads: Requests,
    /// The offered claims whose buyer had an earlier order in the same sale.
    pub returning_claims: u64,
    /// How long after their due time the generator got to its requests. Every latency includes it.
    pub schedule_delay: Latency,
    /// What is known about the checkpoint.
    pub checkpoint: CheckpointReport,
    /// What the relay delivered, if there was one.
    pub relay: Option<RelayReport>,
    /// The comparison of the store and the events with the responses.
    pub audit: Audit,
}

/// Runs the plan, and shows its progress if standard error is a terminal.
pub async fn run(plan: Plan, deployment: Deployment) -> anyhow::Result<Results> {
    plan.check()?;
    let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(PROGRESS_PAUSE);
    progress.set_message("creating the sales");
    let sale_prefix = format!("bench-{:08x}-", fastrand::u32(..));
    let run = Arc::new(prepare(plan, &deployment, &sale_prefix).await?);

    let (mut receiver, mut deliveries) = (JoinSet::new(), None);
    if let Some(listener) = deployment.webhooks {
        listener.set_nonblocking(true)?;
        let shared = Arc::clone(deliveries.insert(Arc::new(Mutex::new(Deliveries::new()?))));
        receiver.spawn(webhook::receive(TcpListener::from_std(listener)?, run.clone(), shared));
    }
    let schedule_delay = tokio::select! {
        delay = traffic::offer(&run) => delay?,
        never = run.checkpoints.keep_sampling(&run.instances) => match never {},
        never = show_progress(&run, &progress) => match never {},
    };
    progress.set_message("waiting for the unpaid holds to expire");
    let last_claim = run.claims.lock().last_answer;
    sleep_until(run.start + last_claim + run.plan.hold()).await;
    progress.set_message("auditing");
    let audit = audit::audit(&run, deliveries.as_deref()).await;

    let [claims, confirms, reads] =
        [&run.claims, &run.confirms, &run.reads].map(|it| it.lock().summary(run.plan.duration));
    let returning = (0..).zip(&run.orders).filter(|(number, order)| order.buyer != *number);
    Ok(Results {
        sale_prefix,
        claims,
        confirms,
        reads,
        returning_claims: returning.count() as u64,
        schedule_delay,
        checkpoint: run.checkpoints.report.lock().clone(),
        relay: deliveries.map(|it| it.lock().report()),
        audit,
    })
}

async fn prepare(plan: Plan, deployment: &Deployment, sale_prefix: &str) -> anyhow::Result<Run> {
    let instances = Instances::new(&deployment.servers, deployment.key.as_deref())?;
    let sales = setup::create_sales(&instances, &plan, sale_prefix).await?;
    let orders = orders::generate(plan.claims() as u32, plan.sales, &mut fastrand::Rng::new());
    Ok(Run {
        claims: Mutex::new(Counter::new(Duration::ZERO)?),
        confirms: Mutex::new(Counter::new(plan.pay_after)?),
        reads: Mutex::new(Counter::new(Duration::ZERO)?),
        checkpoints: Default::default(),
        start: Instant::now(),
        plan,
        instances,
        sales,
        orders,
    })
}

async fn show_progress(run: &Run, progress: &ProgressBar) -> Infallible {
    let total = (run.plan.duration + run.plan.pay_after).as_secs();
    loop {
        let [won, paid] = [&run.claims, &run.confirms].map(|it| HumanCount(it.lock().ok()));
        let seconds = run.start.elapsed().as_secs();
        progress.set_message(format!("{seconds} of {total} s: {won} won, {paid} paid"));
        sleep(PROGRESS_PAUSE).await;
    }
}
