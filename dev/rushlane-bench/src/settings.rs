//! The environment variables that size a measurement. Each measurement gives its own default.
//!
//! The binary under test inherits them, so the names avoid those of its flags.

use std::num::NonZero;
use std::time::Duration;

pub fn rounds(default: u64) -> u64 {
    read("RUSHLANE_ROUNDS", default)
}

/// How long a timed load lasts.
pub fn duration(default_seconds: u64) -> Duration {
    Duration::from_secs(read("RUSHLANE_BENCH_SECONDS", default_seconds))
}

/// The number of claims, holds, wallets or transfers.
pub fn count(default: u64) -> u64 {
    read("RUSHLANE_BENCH_COUNT", default)
}

pub fn sales(default: u64) -> u64 {
    read("RUSHLANE_BENCH_SALES", default)
}

/// The number of connections that send single requests.
pub fn connections() -> u64 {
    read("RUSHLANE_BENCH_CONNECTIONS", 1_000)
}

/// The value of `serve --memory`.
pub fn memory_mib() -> u64 {
    read("RUSHLANE_BENCH_MEMORY_MIB", 256)
}

fn read(name: &str, default: u64) -> u64 {
    let Ok(text) = std::env::var(name) else { return default };
    let value = text.parse::<NonZero<u64>>();
    value.unwrap_or_else(|_| panic!("{name} must be a whole number above 0, not {text:?}")).get()
}
