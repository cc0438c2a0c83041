//! Follows the instances' checkpoints through their metrics, to tell which confirms found their
//! hold already checkpointed. No response to a confirm says so.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::instances::{Call, Instance, Instances};

const SAMPLE_PAUSE: Duration = Duration::from_millis(500);
const SAMPLE_TIMEOUT: Duration = Duration::from_secs(2);
const LAG_METRIC: &str = "rushlane_checkpoint_lag_seconds ";

/// What the instances' metrics showed about their checkpoints.
#[derive(Clone, Default, Serialize)]
pub struct CheckpointReport {
    /// Successful confirms whose hold was known to be checkpointed when they were sent. This is a
    /// lower bound.
    pub confirms_after_checkpoint: u64,
    /// The largest lag that any instance reported.
    pub max_lag_seconds: Option<f64>,
}

#[derive(Default)]
pub struct Checkpoints {
    /// Everything that was acknowledged before this time is checkpointed.
    complete_before: Mutex<Option<Instant>>,
    pub report: Mutex<CheckpointReport>,
}

impl Checkpoints {
    pub fn covers(&self, acknowledged_at: Instant) -> bool {
        self.complete_before.lock().is_some_and(|time| acknowledged_at < time)
    }

    pub async fn keep_sampling(&self, instances: &Instances) -> Infallible {
        loop {
            sleep(SAMPLE_PAUSE).await;
            let asked_at = Instant::now();
            let lags = join_all(instances.all.iter().map(|it| read_lag(instances, it))).await;
            let Some(&lag) = lags.iter().flatten().max() else { continue };
            let mut report = self.report.lock();
            report.max_lag_seconds =
                Some(lag.as_secs_f64().max(report.max_lag_seconds.unwrap_or_default()));
            // An instance that does not answer may have entries of any age.
            if lags.iter().all(Option::is_some) {
                let mut complete_before = self.complete_before.lock();
                *complete_before = asked_at.checked_sub(lag).max(*complete_before);
            }
        }
    }
}

async fn read_lag(instances: &Instances, instance: &Instance) -> Option<Duration> {
    let call = Call::get("/metrics".to_owned());
    let reply = instances.send_once(instance, &call, SAMPLE_TIMEOUT).await.ok()?;
    let mut lines = str::from_utf8(&reply.body).ok()?.lines();
    let seconds = lines.find_map(|line| line.strip_prefix(LAG_METRIC))?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}
