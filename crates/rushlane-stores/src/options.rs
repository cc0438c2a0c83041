//! How to open a store.

use std::time::Duration;

/// The part of `rushlane::Options` that concerns the store. Each field is documented there.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the library's setters document the fields")]
pub struct StoreOptions {
    pub existing_only: bool,
    pub database: Option<String>,
    pub pool_size: Option<u32>,
    pub pool_min: Option<u32>,
    pub pool_idle: Option<Duration>,
    pub pool_wait: Option<Duration>,
}
