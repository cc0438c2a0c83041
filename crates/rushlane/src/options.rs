//! Settings of one instance.

use std::time::Duration;

use rushlane_engine::Config;
use rushlane_stores::StoreOptions;

/// How to open a store. The pool settings apply to MongoDB, and override those in the URI.
///
/// ```
/// use std::time::Duration;
///
/// let options = rushlane::Options::default().max_wait(Duration::from_secs(1)).pool_size(16);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) engine: Config,
    pub(crate) store: StoreOptions,
}

impl Options {
    /// The time within which every request is answered: from 50 ms to an hour, by default 2 s.
    #[must_use]
    pub fn max_wait(mut self, max_wait: Duration) -> Self {
        self.engine.max_wait = max_wait;
        self
    }

    /// The memory for records that are durable in the journal but not checkpointed yet. Writes
    /// run at the journal's speed until it is used up, and then at the checkpoint's. The default
    /// of 128 MiB holds about 300,000 simple claims, and the checkpoint starts at three quarters.
    /// Only claims and transfers wait at this bound: confirms and other writes may use as much again.
    #[must_use]
    pub fn checkpoint_lag_bytes(mut self, bytes: usize) -> Self {
        self.engine.lag_bytes = bytes;
        self
    }

    /// For tools: creates nothing, fails if there is no store, and implies
    /// [`Options::without_upkeep`]. A book that is read is still checkpointed if it is behind.
    #[must_use]
    pub fn existing_only(mut self) -> Self {
        self.store.existing_only = true;
        self.without_upkeep()
    }

    /// For a process that only runs relays. It expires no hold and finishes no checkpoint unless a
    /// request names that hold or that book, so other instances must do that work.
    #[must_use]
    pub fn without_upkeep(mut self) -> Self {
        self.engine.sweep = false;
        self
    }

    /// Uses this MongoDB database instead of the URI's, which is still the one to log in to.
    #[must_use]
    pub fn database(mut self, name: impl Into<String>) -> Self {
        self.store.database = Some(name.into());
        self
    }

    /// The most connections per server (`maxPoolSize`), by default 32.
    #[must_use]
    pub fn pool_size(mut self, connections: u32) -> Self {
        self.store.pool_size = Some(connections);
        self
    }

    /// The connections per server that stay open when idle (`minPoolSize`), by default none.
    #[must_use]
    pub fn pool_min(mut self, connections: u32) -> Self {
        self.store.pool_min = Some(connections);
        self
    }

    /// Closes a connection that has been idle this long (`maxIdleTimeMS`). By default, never.
    #[must_use]
    pub fn pool_idle(mut self, idle: Duration) -> Self {
        self.store.pool_idle = Some(idle);
        self
    }

    /// Fails an attempt that has waited this long for a connection (`waitQueueTimeoutMS`). It is
    /// then retried like any other. By default only [`Options::max_wait`] limits the wait.
    /// It applies to books alone, because the driver has no such limit.
    #[must_use]
    pub fn pool_wait(mut self, wait: Duration) -> Self {
        self.store.pool_wait = Some(wait);
        self
    }
}
