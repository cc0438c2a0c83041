//! Flags that several commands share.

use std::time::Duration;

use rushlane::Options;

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
    #[arg(long, env = "RUSHLANE_POOL_IDLE", value_name = "TIME", value_parser = duration)]
    pool_idle: Option<Duration>,
    /// Fail an attempt that has waited this long for a connection [default: the URI's
    /// waitQueueTimeoutMS, or only the request's deadline]
    #[arg(long, env = "RUSHLANE_POOL_WAIT", value_name = "TIME", value_parser = duration)]
    pool_wait: Option<Duration>,
}

#[derive(clap::Args)]
pub struct UriFlag {
    /// The MongoDB deployment
    #[arg(
        long,
        env = "RUSHLANE_URI",
        hide_env_values = true,
        default_value = "mongodb://127.0.0.1:27017"
    )]
    pub uri: String,
}

impl UriFlag {
    /// The URI with this `appName`. Of a repeated option, the last wins.
    pub fn named(&self, app_name: &str) -> String {
        let separator = if self.uri.contains('?') { '&' } else { '?' };
        format!("{}{separator}appName={app_name}", self.uri.trim())
    }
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

pub fn is_mongodb_uri(text: &str) -> bool {
    matches!(text.trim().split_once("://"), Some(("mongodb" | "mongodb+srv", _)))
}

fn apply<T>(options: Options, value: Option<T>, set: fn(Options, T) -> Options) -> Options {
    value.into_iter().fold(options, set)
}

/// Parses a time span of at most a day, such as `500ms`, `2s` or `1m`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let span = text.parse::<jiff::SignedDuration>().ok();
    span.and_then(|span| Duration::try_from(span).ok())
        .filter(|span| !span.is_zero() && span.as_secs() <= 24 * 3_600)
        .ok_or_else(|| "expected a time of up to 24h with its unit, such as 500ms or 2s".to_owned())
}
