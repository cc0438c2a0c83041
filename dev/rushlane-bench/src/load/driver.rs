//! Sends numbered operations to any system, in a closed or an open loop.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::tally::{Failure, Outcome, Sample, Tally};
use crate::settings;

const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// A load of a fixed size ends after this time, even if the system has stopped working.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// One connection.
pub trait Client: Send + 'static {
    /// Sends these operations together. The same numbers must always give the same request.
    fn send(&mut self, numbers: Range<u64>) -> impl Future<Output = Outcome> + Send;
}

/// The size of a closed-loop load. It ends with its numbers or its time, whichever runs out first.
#[derive(Clone)]
pub struct Plan {
    pub numbers: Range<u64>,
    pub time_limit: Duration,
    /// Requests in flight.
    pub clients: u64,
    /// Operations per request.
    pub batch: u64,
}

impl Plan {
    pub fn singles(count: u64) -> Self {
        let clients = settings::connections();
        Self { numbers: 0..count, time_limit: TIME_LIMIT, clients, batch: 1 }
    }

    /// Keeps 1,000 operations in flight.
    pub fn batches(count: u64) -> Self {
        Self { clients: 4, batch: 250, ..Self::singles(count) }
    }

    pub fn timed(time_limit: Duration) -> Self {
        Self { time_limit, ..Self::singles(u32::MAX.into()) }
    }
}

/// Each client sends its next request when it has the answer to the last. It repeats a request
/// after a temporary failure, and the tally counts that failure too.
pub async fn closed_loop(clients: Vec<impl Client>, plan: &Plan) -> Tally {
    let (start, next) = (Instant::now(), Arc::new(AtomicU64::new(plan.numbers.start)));
    let spawn = |client| keep_sending(client, plan.clone(), Arc::clone(&next), start);
    let samples = clients.into_iter().map(spawn).collect::<JoinSet<_>>().join_all().await;
    Tally::of(samples.iter().flatten())
}

async fn keep_sending(
    mut client: impl Client,
    plan: Plan,
    next: Arc<AtomicU64>,
    start: Instant,
) -> Vec<Sample> {
    let mut samples = Vec::new();
    loop {
        let (first, due) = (next.fetch_add(plan.batch, Relaxed), start.elapsed());
        if first >= plan.numbers.end || due >= plan.time_limit {
            return samples;
        }
        let numbers = first..plan.numbers.end.min(first + plan.batch);
        let mut failures = Vec::new();
        let wins = loop {
            let outcome = client.send(numbers.clone()).await;
            let may_retry = outcome.failures.iter().any(|it| it.is_temporary());
            failures.extend(outcome.failures);
            if !may_retry || start.elapsed() >= plan.time_limit {
                break outcome.wins;
            }
            sleep(RETRY_PAUSE).await;
        };
        samples.push(Sample { due, ended: start.elapsed(), outcome: Outcome { wins, failures } });
    }
}

/// Sends a request of `batch` operations at each time of the schedule, whatever became of the
/// earlier ones, and never repeats one. A request that finds every client busy is dropped, because
/// a queue here would prolong the load beyond its schedule.
pub async fn open_loop(
    mut idle: Vec<impl Client>,
    batch: u64,
    schedule: impl Iterator<Item = Duration>,
) -> Vec<Sample> {
    let (start, mut busy, mut samples) = (Instant::now(), JoinSet::new(), Vec::new());
    for (index, due) in (0..).zip(schedule) {
        if due > start.elapsed() {
            sleep_until(start + due).await;
        }
        while let Some(done) = busy.try_join_next() {
            let (client, sample) = done.unwrap();
            idle.push(client);
            samples.push(sample);
        }
        let Some(mut client) = idle.pop() else {
            let outcome = Outcome::failed(Failure::NotSent, batch);
            samples.push(Sample { due, ended: due, outcome });
            continue;
        };
        busy.spawn(async move {
            let outcome = client.send(index * batch..(index + 1) * batch).await;
            (client, Sample { due, ended: start.elapsed(), outcome })
        });
    }
    samples.extend(busy.join_all().await.into_iter().map(|(_, sample)| sample));
    samples
}

/// Evenly spaced times for [`open_loop`].
pub fn steady(per_second: f64, period: Range<Duration>) -> impl Iterator<Item = Duration> {
    let Range { start, end } = period;
    let time = move |index: u64| start + Duration::from_secs_f64(index as f64 / per_second);
    (0..).map(time).take_while(move |time| *time < end)
}
