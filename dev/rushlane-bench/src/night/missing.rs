//! A hot sale's latency, with and without requests for sales that do not exist.

use std::time::Duration;

use crate::deployment::Deployment;
use crate::load::driver::{open_loop, steady};
use crate::load::http::HttpClient;
use crate::load::requests::Claims;
use crate::load::tally::Tally;
use crate::run::Run;
use crate::settings;
use crate::table::{Ratio, Table};

const CLAIMS_PER_SECOND: f64 = 2_000.0;
const MISSING_PER_SECOND: f64 = 300.0;
/// This is enough for the claims of two seconds, after which the server answers in any case.
const CLIENTS: u64 = 4_000;

pub async fn measure(binary: &str) -> String {
    let period = Duration::ZERO..settings::duration(10);
    let mut table = Table::new(Ratio::MedianLatencyToFirstRow);
    for _ in 0..settings::rounds(1) {
        for has_missing in [false, true] {
            let deployment = Deployment::with_sales(binary, 1).await;
            let pool = async |it| HttpClient::pool(&deployment.server, CLIENTS, &it).await;
            let buyers = pool(Claims::ORDERS.over(1)).await;
            let strangers = pool(Claims::ORDERS.of_missing_sales()).await;
            let missing = steady(MISSING_PER_SECOND, period.clone()).take_while(|_| has_missing);
            let mut meter = deployment.meter();
            let (claims, missing) = tokio::join!(
                open_loop(buyers, 1, steady(CLAIMS_PER_SECOND, period.clone())),
                open_loop(strangers, 1, missing)
            );
            let run = Run { tally: Tally::of(&claims), usage: meter.lap() };
            if has_missing {
                let usage = run.usage.time_only();
                table.add("A hot sale, beside claims on missing sales", run);
                table.add("Those claims, answered 404", Run { tally: Tally::of(&missing), usage });
            } else {
                table.add("A hot sale alone", run);
            }
        }
    }
    table.to_string()
}
