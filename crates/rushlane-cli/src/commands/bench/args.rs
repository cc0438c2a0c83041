//! The flags of `rushlane bench`.

use std::net::SocketAddr;
use std::time::Duration;

use clap::value_parser;
use rushlane_server::parse_duration;

use super::baselines::Method;
use super::workloads::Workload;
use crate::flags::StoreFlags;

#[derive(clap::Args)]
pub struct Args {
    /// Send the load to a running server instead of the library. The sales, named bench-…, stay on
    /// that server. With --night, give the instances of one store, separated by commas
    #[arg(long, env = "RUSHLANE_SERVER", value_delimiter = ',', value_name = "URL")]
    pub server: Vec<String>,
    /// An API key with the admin scope, for --server
    #[arg(long, env = "RUSHLANE_KEY", hide_env_values = true)]
    pub key: Option<String>,
    /// What the buyers do. Only the claims workload can be used with --server
    #[arg(long, env = "RUSHLANE_WORKLOAD", default_value = "claims")]
    pub workload: Workload,
    /// Items in the sale, each with --stock units. A buyer picks one at random
    #[arg(long, env = "RUSHLANE_SKUS", default_value_t = 1, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub skus: u32,
    /// The number of rows for the import and bulk workloads
    #[arg(long, env = "RUSHLANE_ROWS", default_value_t = 200_000, value_name = "N", value_parser = value_parser!(u64).range(5..=100_000_000))]
    pub rows: u64,
    /// Requests in flight
    #[arg(long, env = "RUSHLANE_BUYERS", default_value_t = 1_000, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub buyers: u32,
    /// Units on sale. Once they are gone, the run measures refusals
    #[arg(long, env = "RUSHLANE_STOCK", default_value_t = 200_000, value_name = "N", value_parser = value_parser!(u64).range(..1 << 53))]
    pub stock: u64,
    /// How long the run lasts. With --night, the default is 60s
    #[arg(long, env = "RUSHLANE_DURATION", default_value = "5s", default_value_if("night", "true", "60s"), value_name = "TIME", value_parser = parse_duration)]
    pub duration: Duration,
    /// Stop after this many claims, if that comes first
    #[arg(long, env = "RUSHLANE_CLAIMS", value_name = "N")]
    pub claims: Option<u64>,
    /// Offer this many claims a second [default: each buyer sends again as soon as it is answered;
    /// with --night, 1000]
    #[arg(long, env = "RUSHLANE_RATE", value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub rate: Option<u64>,
    /// Claims per request to Rushlane
    #[arg(long, env = "RUSHLANE_BATCH", default_value_t = 1, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000))]
    pub batch: u64,
    /// The baseline methods to compare Rushlane with on MongoDB. Give no value to run none
    /// [default: all]
    #[arg(long, env = "RUSHLANE_COMPARE", value_delimiter = ',', num_args = 0.., value_name = "METHODS")]
    pub compare: Option<Vec<Method>>,
    /// How long each baseline method runs, if that is shorter than --duration
    #[arg(long, env = "RUSHLANE_COMPARE_DURATION", default_value = "5s", value_name = "TIME", value_parser = parse_duration)]
    pub compare_duration: Duration,
    /// The pool size of the baseline methods [default: the best of six sizes for the recipe and for
    /// transfers, otherwise 10]
    #[arg(long, env = "RUSHLANE_COMPARE_POOL", value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    pub compare_pool: Option<u32>,
    /// Print the report as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    pub json: bool,
    #[command(flatten)]
    pub mixed: MixedFlags,
    #[command(flatten)]
    pub store: StoreFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Many sales at once")]
pub struct MixedFlags {
    /// Run a whole night over HTTP: many sales, holds that are paid later or expire, returning
    /// buyers, stock reads and a relay. Without --server, it starts an instance of its own
    #[arg(long, conflicts_with_all = ["workload", "skus", "rows", "claims", "batch", "compare", "compare_duration", "compare_pool"])]
    pub night: bool,
    /// The number of sales, each with --stock units
    #[arg(long, env = "RUSHLANE_SALES", requires = "night", default_value_t = 500, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub sales: u32,
    /// The time from a claim to its confirm. The default is longer than a busy checkpoint waits
    #[arg(long, env = "RUSHLANE_PAY_AFTER", requires = "night", default_value = "15s", value_name = "TIME", value_parser = parse_duration)]
    pub pay_after: Duration,
    /// How long an unpaid hold lasts, rounded up to whole seconds [default: twice --pay-after]
    #[arg(long, env = "RUSHLANE_HOLD", requires = "night", value_name = "TIME", value_parser = parse_duration)]
    pub hold: Option<Duration>,
    /// Stock reads to offer for each claim
    #[arg(long, env = "RUSHLANE_READS_PER_CLAIM", requires = "night", default_value_t = 5, value_name = "N", value_parser = value_parser!(u64).range(..=10_000))]
    pub reads_per_claim: u64,
    /// With --server: receive webhooks at this address, such as 127.0.0.1:8712, and check the
    /// events that your relay sends there [default: events are not checked]
    #[arg(long, env = "RUSHLANE_WEBHOOK_LISTEN", requires_all = ["night", "server"], value_name = "ADDRESS")]
    pub webhook_listen: Option<SocketAddr>,
}
