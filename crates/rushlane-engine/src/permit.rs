//! Permits that slow work gives up, so that it cannot hold up other work for long.

use std::time::Duration;

use tokio::time::timeout;

/// Runs `work`, and returns `permit` with its result unless that took longer than `limit`.
pub async fn hold_for<P, T>(
    permit: P,
    limit: Duration,
    mut work: impl Future<Output = T> + Unpin,
) -> (T, Option<P>) {
    if let Ok(output) = timeout(limit, &mut work).await {
        return (output, Some(permit));
    }
    drop(permit);
    (work.await, None)
}
