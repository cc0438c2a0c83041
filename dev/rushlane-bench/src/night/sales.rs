//! Claims over many busy sales, against one.

use crate::deployment::Deployment;
use crate::load::driver::Plan;
use crate::load::requests::{Claims, across_books};
use crate::load::wrk::Wrk;
use crate::settings;
use crate::stats::thousands;
use crate::table::{Ratio, Table};

/// Each run has new servers, so that it does not pay for the checkpoint of the one before.
pub async fn measure(binary: &str) -> String {
    let (most, mut table) = (settings::sales(1_000), Table::new(Ratio::RateToRow(0)));
    let (connections, seconds) = (settings::connections(), settings::duration(10).as_secs());
    let mut counts = vec![1, most.div_ceil(10), most];
    counts.dedup();
    for _ in 0..settings::rounds(1) {
        for &sales in &counts {
            let deployment = Deployment::with_sales(binary, sales).await;
            let run = deployment.run_wrk(|it| Wrk::claims_over(it, sales, connections, seconds));
            let name = match sales {
                1 => "Single claims on one sale".to_owned(),
                _ => format!("Single claims over {} sales", thousands(sales as f64)),
            };
            table.add(&name, run);
        }
    }
    table.to_string()
}

/// `/v1/batch` over many sales, against the `/batch` of one sale.
pub async fn in_batches(binary: &str) -> String {
    let (many, mut table) = (settings::sales(100), Table::new(Ratio::RateToRow(0)));
    let plan = Plan::batches(settings::count(200_000));
    let name = format!("`/v1/batch` over {} sales", thousands(many as f64));
    let rows = [
        ("One sale's `/batch`", 1, Claims::ORDERS.over(1)),
        (name.as_str(), many, across_books(Claims::ORDERS.over(many))),
    ];
    for _ in 0..settings::rounds(1) {
        for (name, sales, claims) in &rows {
            table.add(name, Deployment::with_sales(binary, *sales).await.run(&plan, claims).await);
        }
    }
    table.to_string()
}
