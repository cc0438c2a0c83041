//! The size of the load, and the tasks that send it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

pub const WINS: u64 = 200_000;
pub const BUYERS: u64 = 1_000;

/// Hands out the numbers of the buyers, until all have won or the time is up.
pub struct BuyerQueue {
    next: AtomicU64,
    end: Instant,
}

impl BuyerQueue {
    pub fn take(&self, count: u64) -> Option<std::ops::Range<u64>> {
        let first = self.next.fetch_add(count, Relaxed);
        (first < WINS && Instant::now() < self.end).then_some(first..first + count)
    }
}

/// Runs each worker as a task. Returns the wins that they report, and their rate.
pub async fn run_workers<W, F>(
    workers: Vec<W>,
    time_limit: Duration,
    work: impl Fn(W, Arc<BuyerQueue>) -> F,
) -> (u64, f64)
where
    F: Future<Output = u64> + Send + 'static,
{
    let start = Instant::now();
    let queue = Arc::new(BuyerQueue { next: AtomicU64::new(0), end: start + time_limit });
    let tasks: JoinSet<_> =
        workers.into_iter().map(|worker| work(worker, Arc::clone(&queue))).collect();
    let wins = tasks.join_all().await.iter().sum();
    (wins, wins as f64 / start.elapsed().as_secs_f64())
}
