//! The server's peak resident memory, against its `--memory`.

use std::process::Command;
use std::time::Duration;

use crate::deployment::Deployment;
use crate::load::driver::Plan;
use crate::load::requests::Claims;
use crate::settings;
use crate::stats::thousands;
use crate::table::{Ratio, Table};

const MB_PER_MIB: f64 = 1.048_576;

pub async fn many_books(binary: &str) -> String {
    let sales = settings::sales(10_000);
    let name = format!("Single claims over {} sales", thousands(sales as f64));
    measure(binary, &name, sales, &Plan::timed(settings::duration(15))).await
}

pub async fn many_claims(binary: &str) -> String {
    let count = settings::count(1_000_000);
    let name = format!("{} claims on one sale, in batches", thousands(count as f64));
    let plan = Plan { time_limit: Duration::from_secs(3_600), ..Plan::batches(count) };
    measure(binary, &name, 1, &plan).await
}

async fn measure(binary: &str, name: &str, sales: u64, plan: &Plan) -> String {
    let help = Command::new(binary).args(["serve", "--help"]).output().unwrap().stdout;
    if !String::from_utf8_lossy(&help).contains("--memory ") {
        return "skipped, because this binary has no `serve --memory`".to_owned();
    }
    let limit_mib = settings::memory_mib();
    let (limit, mut runs, mut peak_mib) = (format!("{limit_mib}MiB"), Vec::new(), 0.0_f64);
    for _ in 0..settings::rounds(1) {
        let deployment = Deployment::start(binary, 1, &["--memory", &limit]).await;
        deployment.create_sales(sales, 1).await;
        let run = deployment.run(plan, &Claims::ORDERS.over(sales)).await;
        runs.push(deployment.checkpoint(run).await.checkpointed);
        peak_mib = peak_mib.max(deployment.server.process.peak_memory_mb().unwrap() / MB_PER_MIB);
    }
    let mut table = Table::new(Ratio::Given("Peak RSS / `--memory`", peak_mib / limit_mib as f64));
    runs.into_iter().for_each(|run| table.add(&format!("{name}, until checkpointed"), run));
    table.note(format!(
        "The peak RSS was {peak_mib:.0} MiB, which is {:+.0} MiB from `--memory {limit}`. The wins \
         came from {} connections.",
        peak_mib - limit_mib as f64,
        thousands(plan.clients as f64)
    ));
    table.to_string()
}
