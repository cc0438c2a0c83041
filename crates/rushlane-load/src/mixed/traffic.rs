//! Sends each request when it is due, whether or not earlier ones have been answered.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use tokio::task::{JoinSet, yield_now};
use tokio::time::{Instant, sleep_until};

use super::counts::Counter;
use super::instances::{Attempts, Call, Reply, RetryPolicy, Sale};
use super::orders::{Effect, Popularity};
use super::state::{Run, stock_read};
use crate::tally::{Latency, latency, micros_histogram};

/// A scheduler that is behind lets the responses be read after this many requests.
const REQUESTS_PER_TURN: usize = 64;

#[derive(Clone, Copy)]
enum Kind {
    Claim,
    Confirm,
    Read,
}

/// The requests of one kind, at even intervals.
struct Schedule {
    kind: Kind,
    first_due: Duration,
    per_second: u64,
    next: u64,
    count: u64,
}

impl Schedule {
    fn next_due(&self) -> Option<Duration> {
        let offset = || Duration::from_secs(self.next).div_f64(self.per_second as f64);
        (self.next < self.count).then(|| self.first_due + offset())
    }
}

/// Offers the whole load and waits for its answers. Returns how late the scheduler was.
pub async fn offer(run: &Arc<Run>) -> anyhow::Result<Latency> {
    let plan = &run.plan;
    let schedule = |kind, first_due, per_claim: u64| {
        let (per_second, count) = (plan.rate * per_claim, plan.claims() * per_claim);
        Schedule { kind, first_due, per_second, next: 0, count }
    };
    let mut schedules = [
        schedule(Kind::Claim, Duration::ZERO, 1),
        schedule(Kind::Confirm, plan.pay_after, 1),
        schedule(Kind::Read, Duration::ZERO, plan.reads_per_claim),
    ];
    let (popularity, mut random) = (Popularity::new(plan.sales), Rng::new());
    let (mut in_flight, mut delays) = (JoinSet::new(), micros_histogram()?);
    for turn in 1.. {
        let pending = schedules.iter_mut().filter_map(|it| Some((it.next_due()?, it)));
        let Some((due, schedule)) = pending.min_by_key(|(due, _)| *due) else { break };
        let (kind, number) = (schedule.kind, schedule.next as usize);
        schedule.next += 1;
        if due > run.start.elapsed() {
            sleep_until(run.start + due).await;
        } else if turn % REQUESTS_PER_TURN == 0 {
            yield_now().await;
        }
        delays.saturating_record(run.start.elapsed().saturating_sub(due).as_micros() as u64);
        while let Some(ended) = in_flight.try_join_next() {
            ended?;
        }
        let counter = match kind {
            Kind::Claim => &run.claims,
            Kind::Confirm if note_payment_due(run, number) => &run.confirms,
            Kind::Confirm => continue,
            Kind::Read => &run.reads,
        };
        if in_flight.len() >= plan.max_in_flight {
            counter.lock().record_not_sent();
            continue;
        }
        let run = Arc::clone(run);
        match kind {
            Kind::Claim => in_flight.spawn(async move { claim(&run, number, due).await }),
            Kind::Confirm => in_flight.spawn(async move { confirm(&run, number, due).await }),
            Kind::Read => in_flight.spawn(read(run, popularity.pick(&mut random), due)),
        };
    }
    in_flight.join_all().await;
    Ok(latency(&delays))
}

/// Returns whether the order has a hold to confirm now.
fn note_payment_due(run: &Run, number: usize) -> bool {
    let order = &run.orders[number];
    let mut history = order.history.lock();
    history.is_payment_due = order.pays;
    order.pays && history.claim == Effect::Acknowledged
}

async fn claim(run: &Run, number: usize, due: Duration) {
    let attempts = send(run, run.sale_of(number), &run.claim(number), &run.claims, due).await;
    let effect = effect(&attempts);
    let pays_now = {
        let mut history = run.orders[number].history.lock();
        history.claim = effect;
        history.acknowledged_at = (effect == Effect::Acknowledged).then(Instant::now);
        history.is_payment_due && effect == Effect::Acknowledged
    };
    if pays_now {
        // This is rare, and boxing it keeps every claim's task small.
        Box::pin(confirm(run, number, run.start.elapsed())).await;
    }
}

async fn confirm(run: &Run, number: usize, due: Duration) {
    let history = &run.orders[number].history;
    let was_checkpointed =
        history.lock().acknowledged_at.is_some_and(|at| run.checkpoints.covers(at));
    let attempts = send(run, run.sale_of(number), &run.confirm(number), &run.confirms, due).await;
    let effect = effect(&attempts);
    history.lock().confirm = effect;
    if was_checkpointed && effect == Effect::Acknowledged {
        run.checkpoints.report.lock().confirms_after_checkpoint += 1;
    }
}

async fn read(run: Arc<Run>, sale: usize, due: Duration) {
    let sale = &run.sales[sale];
    send(&run, sale, &stock_read(sale), &run.reads, due).await;
}

async fn send(
    run: &Run,
    sale: &Sale,
    call: &Call,
    counter: &Mutex<Counter>,
    due: Duration,
) -> Attempts {
    let attempts = run.instances.send(sale, call, RetryPolicy::LOAD).await;
    counter.lock().record(&attempts, due, run.start.elapsed());
    attempts
}

fn effect(attempts: &Attempts) -> Effect {
    match attempts.last {
        Ok(Reply { status: 200 | 201, .. }) => Effect::Acknowledged,
        // Even if the last attempt was refused, an earlier one can still reach the store.
        _ if attempts.has_unknown_outcome => Effect::Unknown,
        Ok(Reply { status: 400..500 | 503, .. }) | Err(_) => Effect::Nothing,
        Ok(_) => Effect::Unknown,
    }
}
