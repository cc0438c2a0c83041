//! `rushlane tune`.

mod report;

use std::time::Duration;

use clap::{ValueEnum, value_parser};
use indicatif::ProgressBar;
use rushlane_diagnose::tune::{Plan, Tuner, Workload};

use crate::flags::{StoreFlags, UriFlag};
use crate::output;
use crate::scratch::Scratch;
use crate::verdict::Verdict;
use report::Advice;
use rushlane_mongo::is_mongodb_uri;
use rushlane_server::parse_duration;

#[derive(clap::Args)]
#[command(
    after_help = "This saturates the server for a few minutes. Run it from a machine like your \
    application's, and not beside real traffic. It works in a scratch database that it removes."
)]
pub struct Args {
    #[command(flatten)]
    server: UriFlag,
    /// Requests a second, or rows for batches, that all instances together must reach
    #[arg(long, env = "RUSHLANE_TARGET_QPS", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    target_qps: Option<u32>,
    /// The number of instances of your application, which share the connections
    #[arg(long, env = "RUSHLANE_INSTANCES", default_value_t = 1, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    instances: u32,
    /// The numbers of connections to try, over all instances
    #[arg(long, env = "RUSHLANE_POOLS", default_value = "2,5,10,20,50,100", value_delimiter = ',', value_name = "SIZES", value_parser = value_parser!(u32).range(1..=5_000))]
    pools: Vec<u32>,
    /// The rows per request to try, for bulk-message and log
    #[arg(long, env = "RUSHLANE_BATCHES", default_value = "1,10,100,1000", value_delimiter = ',', value_name = "SIZES", value_parser = value_parser!(u32).range(1..=10_000))]
    batches: Vec<u32>,
    /// What to run [default: all]
    #[arg(long, env = "RUSHLANE_TUNE_WORKLOAD", value_delimiter = ',')]
    workload: Vec<WorkloadName>,
    /// The duration of one run
    #[arg(long, env = "RUSHLANE_DURATION", default_value = "1s", value_name = "TIME", value_parser = parse_duration)]
    duration: Duration,
    /// The number of runs of each setting. If their results disagree, up to twice as many are made
    #[arg(long, env = "RUSHLANE_REPEATS", default_value_t = 3, value_name = "N", value_parser = value_parser!(u8).range(1..=50))]
    repeats: u8,
    /// Print the report as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum WorkloadName {
    /// A guarded decrement of one of 1,000 products, then an insert
    Order,
    /// Like order, but always on the same product
    FlashSale,
    /// Batched writes under a unique key
    BulkMessage,
    /// Batched writes with w: 1
    Log,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    anyhow::ensure!(
        is_mongodb_uri(&args.server.uri),
        "--uri must start with mongodb:// or mongodb+srv://"
    );
    let [pools, batches] = [args.pools, args.batches].map(|mut sizes| {
        sizes.sort_unstable();
        sizes.dedup();
        sizes
    });
    let (target, repeats) = (args.target_qps.map(f64::from), args.repeats.into());
    let plan = Plan {
        pools,
        batches,
        duration: args.duration,
        repeats,
        target,
        instances: args.instances,
    };
    let names =
        if args.workload.is_empty() { WorkloadName::value_variants() } else { &args.workload };
    let sweep = async |scratch: &Scratch| {
        let mut results = Vec::new();
        for name in names {
            let label =
                name.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default();
            let spinner = ProgressBar::new_spinner();
            let progress = |step| spinner.set_message(format!("{label}: {step}"));
            let connect = async |pool| scratch.connect(pool).await;
            let tuner = Tuner { plan: &plan, connect, progress: &progress, tasks: &scratch.tasks };
            let advice =
                Advice::new(label.clone(), tuner.tune((*name).into()).await?, args.instances);
            spinner.finish_and_clear();
            if !args.json {
                output::line(&advice)?;
            }
            results.push(advice);
        }
        Ok(results)
    };
    let results = Scratch::with(&StoreFlags::at(&args.server.uri), "tune", sweep).await?;
    if args.json {
        output::json(&serde_json::json!({ "instances": args.instances, "results": results }))?;
    }
    Ok(Verdict::fine_if(results.iter().all(|advice| advice.tuning.limit.is_none())))
}

impl From<WorkloadName> for Workload {
    fn from(name: WorkloadName) -> Self {
        match name {
            WorkloadName::Order => Self::Order,
            WorkloadName::FlashSale => Self::FlashSale,
            WorkloadName::BulkMessage => Self::BulkMessage,
            WorkloadName::Log => Self::Log,
        }
    }
}
