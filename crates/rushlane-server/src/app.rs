//! The state that every request shares.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use rushlane::Rushlane;
use rushlane::relay::Relay;
use tokio::sync::{Mutex, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::buffers::BufferSizes;
use crate::collections::Collections;
use crate::keys::{KeyConfig, Keys};
use crate::metrics::HttpMetrics;
use crate::page_memory::PageBudget;
use crate::rate::UserRate;
use crate::response_memory;
use crate::stock_cache::StockCache;
use crate::upload_memory::UploadBudget;

/// The limits that the server enforces itself. The library enforces the others.
pub struct Limits {
    /// Claims a second that one user may send.
    pub user_rate: Option<NonZeroU32>,
    /// Connections beyond this number get 503, except for the health checks.
    pub max_connections: usize,
    /// How long a client may take to send a request's headers or to accept a response.
    pub idle_timeout: Duration,
    /// The time within which every request is answered.
    pub max_wait: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            user_rate: None,
            max_connections: 10_000,
            idle_timeout: Duration::from_secs(75),
            max_wait: Duration::from_secs(2),
        }
    }
}

/// What every request shares.
pub struct App {
    pub(crate) rushlane: Rushlane,
    pub(crate) collections: Collections,
    pub(crate) keys: Keys,
    pub(crate) user_rate: UserRate,
    pub(crate) uploads: UploadBudget,
    pub(crate) pages: PageBudget,
    /// One permit per element of `/v1/batch` that has no answer yet.
    pub(crate) batch_elements: Semaphore,
    pub(crate) stock: StockCache,
    pub(crate) limits: Limits,
    pub(crate) metrics: HttpMetrics,
    pub(crate) relays: Vec<Relay>,
    /// An audit holds a whole book in memory, so only one runs at a time.
    pub(crate) auditing: Mutex<()>,
    /// This is cancelled once the server stops accepting connections.
    pub(crate) draining: CancellationToken,
}

impl App {
    /// `relays` are only reported in the metrics. Without `keys`, any local program may call.
    pub fn new(
        rushlane: Rushlane,
        collections: Collections,
        relays: Vec<Relay>,
        keys: &[KeyConfig],
        limits: Limits,
    ) -> Arc<Self> {
        let sizes = BufferSizes::of(rushlane.memory_bytes());
        response_memory::set_limit(sizes.unsent_responses);
        Arc::new(Self {
            metrics: HttpMetrics::default(),
            relays,
            auditing: Mutex::default(),
            rushlane,
            collections,
            keys: Keys::new(keys),
            user_rate: UserRate::new(limits.user_rate),
            uploads: UploadBudget::new(sizes.uploads),
            pages: PageBudget::new(sizes.pages, limits.max_wait),
            batch_elements: Semaphore::new(sizes.batch_elements),
            stock: StockCache::new(sizes.stock_cache),
            limits,
            draining: CancellationToken::new(),
        })
    }

    /// Replaces all API keys at once, and returns their number.
    pub fn replace_keys(&self, keys: &[KeyConfig]) -> anyhow::Result<usize> {
        self.keys.replace(keys)
    }
}
