//! The flags that name a store and size its connection pool.

use std::time::Duration;

use rushlane::Options;
use rushlane_server::parse_duration;

const DEFAULT_STORE: &str = "rushlane.db";

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Store")]
pub struct StoreFlags {
    /// A SQLite file, or a MongoDB URI whose path names the database [default: rushlane.db; demo
    /// and bench work in a scratch file or database of their own]
    #[arg(long, env = "RUSHLANE_STORE", hide_env_values = true)]
    pub store: Option<String>,
    /// The most connections to each MongoDB server [default: the URI's maxPoolSize, or 32]
    #[arg(long, env = "RUSHLANE_POOL_SIZE", value_name = "N")]
    pool_size: Option<u32>,
    /// Connections that stay open when idle [default: the URI's minPoolSize, or 0]
    #[arg(long, env = "RUSHLANE_POOL_MIN", value_name = "N")]
    pool_min: Option<u32>,
    /// Close a connection that has been idle this long [default: the URI's maxIdleTimeMS, or never]
    #[arg(long, env = "RUSHLANE_POOL_IDLE", value_name = "TIME", value_parser = parse_duration)]
    pool_idle: Option<Duration>,
    /// Fail an attempt that has waited this long for a connection [default: the URI's
    /// waitQueueTimeoutMS, or only the request's deadline]
    #[arg(long, env = "RUSHLANE_POOL_WAIT", value_name = "TIME", value_parser = parse_duration)]
    pool_wait: Option<Duration>,
}

impl StoreFlags {
    pub fn at(store: &str) -> Self {
        Self { store: Some(store.to_owned()), ..Self::default() }
    }

    pub fn location(&self) -> &str {
        self.store.as_deref().unwrap_or(DEFAULT_STORE).trim()
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options = apply(options, self.pool_size, Options::pool_size);
        options = apply(options, self.pool_min, Options::pool_min);
        options = apply(options, self.pool_idle, Options::pool_idle);
        apply(options, self.pool_wait, Options::pool_wait)
    }
}

fn apply<T>(options: Options, value: Option<T>, set: fn(Options, T) -> Options) -> Options {
    value.into_iter().fold(options, set)
}
