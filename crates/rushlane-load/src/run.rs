//! Running the buyers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::shop::{Attempt, Shop};
use crate::tally::{Outcome, Tally};

/// Five retries, whose pauses double from between 25 and 50 ms.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(25))
    .with_max_times(5)
    .with_jitter();
const PROGRESS_STEPS: u64 = 1_000;

/// The load of one run.
#[derive(Clone)]
pub struct Plan {
    /// Shown beside the progress bar.
    pub label: String,
    /// Requests in flight.
    pub buyers: usize,
    /// How long the run lasts.
    pub duration: Duration,
    /// Stop after this many attempts, if that comes first.
    pub attempts: Option<u64>,
    /// Attempts per second. Without it, each buyer sends again as soon as it has an answer.
    pub rate: Option<u64>,
    /// Attempts per request.
    pub batch: u64,
    /// Builds the attempt with a given number.
    pub attempt: fn(u64) -> Attempt,
}

struct Run {
    plan: Plan,
    start: Instant,
    next_attempt: AtomicU64,
    tally: Mutex<Tally>,
}

/// Runs the plan against a shop, with a progress bar if standard error is a terminal.
pub async fn run(plan: &Plan, shop: impl Shop) -> anyhow::Result<Tally> {
    let tally = Mutex::new(Tally::new()?);
    let start = Instant::now();
    let run = Arc::new(Run { plan: plan.clone(), start, next_attempt: AtomicU64::new(0), tally });
    let mut buyers = JoinSet::new();
    for _ in 0..plan.buyers {
        buyers.spawn(keep_buying(Arc::clone(&run), shop.clone()));
    }
    let finish = async {
        while let Some(ended) = buyers.join_next().await {
            ended??;
        }
        Ok(run.tally.lock().clone())
    };
    tokio::select! {
        tally = finish => tally,
        Err(error) = show_progress(&run) => Err(error),
    }
}

async fn keep_buying(run: Arc<Run>, shop: impl Shop) -> anyhow::Result<()> {
    let Plan { duration, attempts, rate, batch, .. } = run.plan;
    loop {
        let first = run.next_attempt.fetch_add(batch, Relaxed);
        let now = Instant::now();
        // At a fixed rate, latency is measured from when an attempt was due, so that stalls show up
        // in it.
        let due = rate
            .map_or(now, |rate| run.start + Duration::from_secs_f64(first as f64 / rate as f64));
        if due.max(now) >= run.start + duration || attempts.is_some_and(|last| first >= last) {
            return Ok(());
        }
        if due > now {
            sleep_until(due).await;
        }
        let mut numbers: Vec<_> = (first..first + batch).collect();
        let mut pauses = None;
        loop {
            let is_retry = pauses.is_some();
            let outcomes =
                shop.buy(numbers.iter().copied().map(run.plan.attempt).collect()).await?;
            let now = Instant::now();
            let needs_retry =
                outcomes.len() < numbers.len() || outcomes.contains(&Outcome::TryAgain);
            let pause =
                needs_retry.then(|| pauses.get_or_insert_with(|| BACKOFF.build()).next()).flatten();
            {
                let (mut tally, mut outcomes) = (run.tally.lock(), outcomes.into_iter());
                numbers.retain(|_| match outcomes.next().unwrap_or(Outcome::TryAgain) {
                    Outcome::TryAgain if pause.is_some() => true,
                    outcome => {
                        // If a retry is replayed, the first attempt had won and its answer was
                        // lost.
                        let had_won = is_retry && outcome == Outcome::Replayed;
                        let outcome = if had_won { Outcome::Won } else { outcome };
                        tally.record(outcome, now - run.start, now - due);
                        false
                    }
                });
            }
            let Some(pause) = pause else { break };
            sleep(pause).await;
        }
    }
}

/// Draws a progress bar on standard error, if that is a terminal.
async fn show_progress(run: &Run) -> anyhow::Result<std::convert::Infallible> {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {msg}")?;
    let bar =
        ProgressBar::new(PROGRESS_STEPS).with_style(style).with_prefix(run.plan.label.clone());
    loop {
        sleep(Duration::from_millis(60)).await;
        let tally = run.tally.lock();
        let (won, refused, answers) = (tally.won, tally.refused(), tally.answers());
        drop(tally);
        let done = match run.plan.attempts {
            Some(attempts) => answers as f64 / attempts as f64,
            None => run.start.elapsed().div_duration_f64(run.plan.duration),
        };
        bar.set_position((done * PROGRESS_STEPS as f64) as u64);
        bar.set_message(format!("{} won, {} refused", HumanCount(won), HumanCount(refused)));
    }
}
