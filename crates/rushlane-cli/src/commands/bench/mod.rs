//! `rushlane bench`: one item, a limit of one per buyer, and a crowd.

mod baselines;
mod ingest;
mod report;
mod workloads;

use std::time::Duration;

use anyhow::{anyhow, ensure};
use clap::value_parser;
use rushlane::VerifyMode;
use rushlane::sale::{NewItem, NewSale};
use tokio::time::Instant;

use crate::flags::{StoreFlags, duration};
use crate::load::{self, Click, HttpShop, Plan, SKU, Shop};
use crate::scratch::Scratch;
use crate::{Verdict, output};
use baselines::{Baseline, Method};
use report::{Report, Row};
use workloads::{Catalogue, Wallets, Workload};

const BOOK: &str = "bench";
/// The recipe runs at each of these pool sizes, and is reported at its best.
const RECIPE_POOLS: [u32; 6] = [4, 10, 20, 50, 100, 200];
/// Likewise for transfers, whose transactions all conflict on the merchant.
const TRANSFER_POOLS: [u32; 6] = [1, 2, 4, 10, 20, 50];
const TRIAL_DURATION: Duration = Duration::from_secs(2);
/// The driver's default. The other methods conflict with themselves, and a larger pool slows them.
const DEFAULT_POOL: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Load a running server instead of the library. It keeps the sale, named bench-…
    #[arg(long, env = "RUSHLANE_SERVER", value_name = "URL")]
    server: Option<String>,
    /// An API key with the admin scope, for --server
    #[arg(long, env = "RUSHLANE_KEY", hide_env_values = true)]
    key: Option<String>,
    /// What the buyers do. All but claims run through the library only
    #[arg(long, env = "RUSHLANE_WORKLOAD", default_value = "claims")]
    workload: Workload,
    /// Items in the sale, each with --stock units. A buyer picks one at random
    #[arg(long, env = "RUSHLANE_SKUS", default_value_t = 1, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    skus: u32,
    /// The rows of the workloads import and bulk
    #[arg(long, env = "RUSHLANE_ROWS", default_value_t = 200_000, value_name = "N", value_parser = value_parser!(u64).range(5..=100_000_000))]
    rows: u64,
    /// Requests in flight
    #[arg(long, env = "RUSHLANE_BUYERS", default_value_t = 1_000, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    buyers: u32,
    /// Units on sale. Once they are gone, the run measures refusals
    #[arg(long, env = "RUSHLANE_STOCK", default_value_t = 200_000, value_name = "N", value_parser = value_parser!(u64).range(..1 << 53))]
    stock: u64,
    /// How long the buyers go on
    #[arg(long, env = "RUSHLANE_DURATION", default_value = "5s", value_name = "TIME", value_parser = duration)]
    duration: Duration,
    /// Stop after this many claims, if that comes first
    #[arg(long, env = "RUSHLANE_CLAIMS", value_name = "N")]
    claims: Option<u64>,
    /// Offer this many claims a second [default: each buyer sends again as soon as it is answered]
    #[arg(long, env = "RUSHLANE_RATE", value_name = "N", value_parser = value_parser!(u64).range(1..))]
    rate: Option<u64>,
    /// Claims per request to Rushlane
    #[arg(long, env = "RUSHLANE_BATCH", default_value_t = 1, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000))]
    batch: u64,
    /// The methods to run beside Rushlane on MongoDB. With no value: none [default: all]
    #[arg(long, env = "RUSHLANE_COMPARE", value_delimiter = ',', num_args = 0.., value_name = "METHODS")]
    compare: Option<Vec<Method>>,
    /// How long each of those runs, if that is shorter than --duration
    #[arg(long, env = "RUSHLANE_COMPARE_DURATION", default_value = "5s", value_name = "TIME", value_parser = duration)]
    compare_duration: Duration,
    /// Their pool [default: for the recipe and for transfers the best of six, and otherwise 10]
    #[arg(long, env = "RUSHLANE_COMPARE_POOL", value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    compare_pool: Option<u32>,
    /// Print the report as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    store: StoreFlags,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    ensure!(
        args.is_plain() || args.server.is_none() && args.batch == 1,
        "--server and --batch work only with claims of one item"
    );
    if matches!(args.workload, Workload::Import | Workload::Bulk) {
        let report =
            Scratch::with(&args.store, "bench", async |it| ingest::run(&args, it).await).await?;
        if args.json { output::json(&report) } else { output::line(&report) }?;
        return Ok(Verdict::fine_if(report.ok));
    }
    let report = match &args.server {
        Some(server) => over_http(&args, server).await?,
        None => Scratch::with(&args.store, "bench", async |it| in_process(&args, it).await).await?,
    };
    if args.json { output::json(&report) } else { output::line(&report) }?;
    Ok(Verdict::fine_if(report.ok))
}

impl Args {
    fn is_plain(&self) -> bool {
        self.workload == Workload::Claims && self.skus == 1
    }

    /// The most wins that there can be.
    fn units(&self) -> u64 {
        let units = self.stock.saturating_mul(self.skus.into());
        if self.workload == Workload::Transfers { u64::MAX } else { units }
    }

    /// The usual methods that fit the workload. They know only one item.
    fn methods(&self) -> anyhow::Result<&[Method]> {
        let fitting = match self.workload {
            Workload::Transfers => &[Method::Transaction],
            _ if self.skus > 1 => &[][..],
            _ => clap::ValueEnum::value_variants(),
        };
        let methods = self.compare.as_deref().unwrap_or(fitting);
        let misfit = methods.iter().find(|method| !fitting.contains(method));
        misfit.map_or(Ok(methods), |method| Err(anyhow!("{method} cannot run this workload")))
    }

    fn sale(&self) -> NewSale {
        NewSale::new([NewItem::new(SKU, self.stock).per_user(1)])
    }

    fn plan(&self, label: &str) -> Plan {
        Plan {
            label: label.to_owned(),
            buyers: self.buyers as usize,
            duration: self.duration,
            clicks: self.claims,
            rate: self.rate,
            batch: self.batch,
            click: |number| Click { id: format!("order-{number}"), user: format!("user-{number}") },
        }
    }

    fn report(&self, target: String, rows: Vec<Row>) -> Report {
        Report::new(target, &self.plan(""), self.stock, rows)
    }
}

async fn over_http(args: &Args, server: &str) -> anyhow::Result<Report> {
    let sale = format!("{BOOK}-{:08x}", fastrand::u32(..));
    let shop = HttpShop::new(server, &sale, args.key.as_deref())?;
    shop.create(&args.sale()).await?;
    let tally = load::run(&args.plan("rushlane"), shop.clone()).await?;
    let row = Row::new("rushlane", &tally, &shop.books().await?, args.stock);
    Ok(args.report(format!("the sale {sale}, over HTTP"), vec![row]))
}

async fn in_process(args: &Args, scratch: &Scratch) -> anyhow::Result<Report> {
    let (methods, rushlane) = (args.methods()?, scratch.open().await?);
    let (sale, ledger) = (rushlane.sale(BOOK), rushlane.ledger(BOOK));
    let (mut row, family) = if args.workload == Workload::Transfers {
        (measure(args, Wallets::prepare(ledger.clone()).await?, ledger.flush()).await?, "ledgers")
    } else if args.is_plain() {
        sale.create(args.sale()).await?;
        (measure(args, sale.clone(), sale.flush()).await?, "sales")
    } else {
        let shop = Catalogue::prepare(sale.clone(), args.workload, args.skus, args.stock).await?;
        (measure(args, shop, sale.flush()).await?, "sales")
    };
    let audit = rushlane.verify(&format!("{family}/{BOOK}"), VerifyMode::Check).await?;
    row.problems.extend(audit.problems);
    let mut rows = vec![row];
    if scratch.is_mongodb() {
        for &method in methods {
            rows.push(compare(args, scratch, method).await?);
        }
    }
    Ok(args.report(rushlane.to_string(), rows))
}

async fn measure(
    args: &Args,
    shop: impl Shop,
    flush: impl Future<Output = Result<(), rushlane::Error>>,
) -> anyhow::Result<Row> {
    let start = Instant::now();
    let tally = load::run(&args.plan("rushlane"), shop.clone()).await?;
    flush.await?;
    let until_checkpointed = start.elapsed();
    let mut row = Row::new("rushlane", &tally, &shop.books().await?, args.units());
    // After a sell-out, the time includes refusals and says nothing about the checkpoint.
    row.sustained_wins_per_second =
        (tally.refused() == 0).then(|| tally.won as f64 / until_checkpointed.as_secs_f64());
    Ok(row)
}

async fn compare(args: &Args, scratch: &Scratch, method: Method) -> anyhow::Result<Row> {
    let duration = args.duration.min(args.compare_duration);
    let measure = async |pool: u32, duration| {
        let pool = pool.min(args.buyers);
        let shop = Baseline::prepare(
            method,
            scratch.connect(pool).await?,
            pool,
            args.stock,
            args.workload,
        )
        .await?;
        let plan = Plan { duration, batch: 1, ..args.plan(&format!("{method}, pool {pool}")) };
        let tally = load::run(&plan, shop.clone()).await?;
        let row = Row::new(&method.to_string(), &tally, &shop.books().await?, args.units());
        shop.clean_up().await?;
        anyhow::Ok(Row { pool: Some(pool), ..row })
    };
    let pools = match method {
        _ if let Some(pool) = args.compare_pool => return measure(pool, duration).await,
        _ if args.workload == Workload::Transfers => TRANSFER_POOLS,
        Method::Recipe if args.buyers > RECIPE_POOLS[0] => RECIPE_POOLS,
        _ => return measure(DEFAULT_POOL, duration).await,
    };
    let mut best = (f64::MIN, DEFAULT_POOL);
    for pool in pools {
        let trial = measure(pool, duration.min(TRIAL_DURATION)).await?;
        if trial.wins_per_second > best.0 {
            best = (trial.wins_per_second, pool);
        }
    }
    measure(best.1, duration).await
}
