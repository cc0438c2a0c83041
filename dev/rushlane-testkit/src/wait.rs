//! Waiting for a condition.

use std::time::{Duration, Instant};

/// Polls until `check` gives a value, and panics with `what` after three minutes. Sharding a
/// new store's collections alone can take one on a busy machine.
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
