//! Waiting for a condition.

use std::time::{Duration, Instant};

/// Polls until `check` returns a value, and panics with `what` after three minutes. The limit is
/// generous because sharding a new store's collections can take a minute on a busy machine.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check().await {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
