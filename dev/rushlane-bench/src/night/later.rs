//! Work that changes checkpointed records, against new holds. Each is timed until it is
//! checkpointed.

use serde_json::json;

use crate::deployment::Deployment;
use crate::load::driver::Plan;
use crate::load::requests::{Claims, across_books, confirms, new_wallets, transfers};
use crate::settings;
use crate::stats::thousands;
use crate::table::{Ratio, Table};

const LEDGER: &str = "/v1/ledgers/wallets";

#[derive(Clone, Copy)]
pub enum Work {
    Confirms,
    SingleConfirms,
    ReturningBuyers,
    Transfers,
}

pub async fn measure(binary: &str, works: &[Work]) -> String {
    let (count, mut table) = (settings::count(200_000), Table::new(Ratio::RateToRow(0)));
    let (singles, batches) = (Plan::singles(count), Plan::batches(count));
    for _ in 0..settings::rounds(1) {
        let deployment = Deployment::start(binary, 1, &[]).await;
        deployment.create_sales(1, 2).await;
        let holds = deployment.complete(&batches, &Claims::HOLDS.over(1)).await;
        table.add("New holds, in batches", holds);
        for work in works {
            match work {
                Work::Confirms | Work::SingleConfirms => {
                    let (plan, manner) = match work {
                        Work::Confirms => (&batches, "in batches"),
                        _ => (&singles, "one per request"),
                    };
                    let run = deployment.complete(plan, &confirms(count)).await;
                    assert_eq!(deployment.store.claims("confirmed").await, count);
                    table.add(&format!("Confirming those holds, {manner}"), run);
                }
                Work::ReturningBuyers => {
                    let claims = Claims { series: "again", ..Claims::HOLDS }.shuffled(count);
                    let run = deployment.complete(&batches, &claims).await;
                    table.add("Holds by returning buyers, in batches", run);
                }
                Work::Transfers => {
                    let ledger = json!({ "currency": "CNY", "scale": 2 });
                    deployment.server.put(LEDGER, ledger).await.expect("201");
                    let wallets = count.max(2);
                    let opening = across_books(new_wallets(LEDGER));
                    deployment.complete(&Plan::batches(wallets), &opening).await;
                    let run = deployment.complete(&batches, &transfers(LEDGER, wallets)).await;
                    let wallets = thousands(wallets as f64);
                    table.add(&format!("Transfers among {wallets} wallets, in batches"), run);
                }
            }
        }
    }
    table.to_string()
}
