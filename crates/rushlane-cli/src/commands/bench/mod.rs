//! `rushlane bench`: by default, many buyers compete for one item, with a limit of one each.

mod args;
mod baselines;
mod ingest;
mod mixed;
mod report;
mod workloads;

use std::time::Duration;

use anyhow::{anyhow, ensure};
use rushlane::VerifyMode;
use rushlane::sale::{NewItem, NewSale};
use tokio::time::Instant;

use crate::output;
use crate::scratch::Scratch;
use crate::verdict::Verdict;
pub use args::Args;
use baselines::{Baseline, Method};
use report::{Report, Row};
use rushlane_load::{self as load, Attempt, HttpShop, Plan, SKU, Shop};
use workloads::{Catalogue, Wallets, Workload};

const BOOK: &str = "bench";
/// The recipe runs at each of these pool sizes, and is reported at its best.
const RECIPE_POOLS: [u32; 6] = [4, 10, 20, 50, 100, 200];
/// The pool sizes to try for transfers, whose transactions all conflict on the merchant.
const TRANSFER_POOLS: [u32; 6] = [1, 2, 4, 10, 20, 50];
const TRIAL_DURATION: Duration = Duration::from_secs(2);
/// The driver's default. The other methods conflict with themselves, and a larger pool slows them.
const DEFAULT_POOL: u32 = 10;

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    if args.mixed.night {
        let report = mixed::run(&args).await?;
        if args.json { output::json(&report) } else { output::line(&report) }?;
        return Ok(Verdict::fine_if(report.ok));
    }
    ensure!(args.server.len() <= 1, "only --night can use several servers");
    ensure!(
        args.is_single_item_claims() || args.server.is_empty() && args.batch == 1,
        "--server and --batch work only with claims of one item"
    );
    if matches!(args.workload, Workload::Import | Workload::Bulk) {
        let report =
            Scratch::with(&args.store, "bench", async |it| ingest::run(&args, it).await).await?;
        if args.json { output::json(&report) } else { output::line(&report) }?;
        return Ok(Verdict::fine_if(report.ok));
    }
    let report = match args.server.first() {
        Some(server) => over_http(&args, server).await?,
        None => Scratch::with(&args.store, "bench", async |it| in_process(&args, it).await).await?,
    };
    if args.json { output::json(&report) } else { output::line(&report) }?;
    Ok(Verdict::fine_if(report.ok))
}

impl Args {
    fn is_single_item_claims(&self) -> bool {
        self.workload == Workload::Claims && self.skus == 1
    }

    /// The largest possible number of wins.
    fn units(&self) -> u64 {
        let units = self.stock.saturating_mul(self.skus.into());
        if self.workload == Workload::Transfers { u64::MAX } else { units }
    }

    /// Returns the baseline methods to run for this workload. The baselines support only one item.
    fn methods(&self) -> anyhow::Result<&[Method]> {
        let supported = match self.workload {
            Workload::Transfers => &[Method::Transaction],
            _ if self.skus > 1 => &[][..],
            _ => clap::ValueEnum::value_variants(),
        };
        let methods = self.compare.as_deref().unwrap_or(supported);
        let unsupported = methods.iter().find(|method| !supported.contains(method));
        unsupported.map_or(Ok(methods), |method| Err(anyhow!("{method} cannot run this workload")))
    }

    fn sale(&self) -> NewSale {
        NewSale::new([NewItem::new(SKU, self.stock).per_user(1)])
    }

    fn plan(&self, label: &str) -> Plan {
        Plan {
            label: label.to_owned(),
            buyers: self.buyers as usize,
            duration: self.duration,
            attempts: self.claims,
            rate: self.rate,
            batch: self.batch,
            attempt: |number| Attempt {
                id: format!("order-{number}"),
                user: format!("user-{number}"),
            },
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
    let row = Row::new("rushlane", &tally, &shop.totals().await?, args.stock);
    Ok(args.report(format!("the sale {sale}, over HTTP"), vec![row]))
}

async fn in_process(args: &Args, scratch: &Scratch) -> anyhow::Result<Report> {
    let (methods, rushlane) = (args.methods()?, scratch.open().await?);
    let (sale, ledger) = (rushlane.sale(BOOK), rushlane.ledger(BOOK));
    let (mut row, family) = if args.workload == Workload::Transfers {
        (measure(args, Wallets::prepare(ledger.clone()).await?, ledger.flush()).await?, "ledgers")
    } else if args.is_single_item_claims() {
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
    let mut row = Row::new("rushlane", &tally, &shop.totals().await?, args.units());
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
        let row = Row::new(&method.to_string(), &tally, &shop.totals().await?, args.units());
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
