//! An instance's metrics. Lanes update them once per batch, not once per request.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Distribution, Fault};

const BATCH_BOUNDS: &[f64] = &[1.0, 4.0, 16.0, 64.0, 256.0, 1_024.0, 4_096.0];

/// An instance's counters since it opened, and the current values of its gauges.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metrics {
    /// Claims and transfers, by the family of their book and their outcome: `won`, `replayed`, or
    /// the code of their error.
    pub outcomes: BTreeMap<(&'static str, &'static str), u64>,
    /// Requests per journal entry.
    pub batch_size: Distribution,
    /// Seconds until an entry was durable.
    pub append_seconds: Distribution,
    /// Seconds spent waiting for a connection to MongoDB.
    pub pool_wait_seconds: Distribution,
    /// Entries whose number another instance took first.
    pub conflicts: u64,
    /// Calls to the store that were made again.
    pub store_retries: u64,
    /// Books with an open lane.
    pub open_books: u64,
    /// Requests that wait for a lane, each counted by the records that it touches.
    pub queued: u64,
    /// The age of the oldest entry that is not checkpointed.
    pub checkpoint_lag: Duration,
    /// The share of the memory for such entries (`Options::checkpoint_lag_bytes`) that is in use.
    pub checkpoint_lag_share: f64,
    /// How long a hold may be overdue and not yet ended.
    pub expiry_lag: Duration,
    /// Up to 100 faults that need an operator. Each is listed until it is resolved or has not
    /// occurred for five minutes.
    pub faults: Vec<Fault>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            outcomes: BTreeMap::new(),
            batch_size: Distribution::new(BATCH_BOUNDS),
            append_seconds: Distribution::default(),
            pool_wait_seconds: Distribution::default(),
            conflicts: 0,
            store_retries: 0,
            open_books: 0,
            queued: 0,
            checkpoint_lag: Duration::ZERO,
            checkpoint_lag_share: 0.0,
            expiry_lag: Duration::ZERO,
            faults: Vec::new(),
        }
    }
}
