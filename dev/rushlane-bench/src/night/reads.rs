//! Reads of an item, against `/healthz`.

use crate::deployment::Deployment;
use crate::load::wrk::Wrk;
use crate::settings;
use crate::table::{Ratio, Table};

const ITEM: &str = "/v1/sales/sale0/items/moutai";

pub async fn measure(binary: &str) -> String {
    let (connections, seconds) = (settings::connections(), settings::duration(4).as_secs());
    let deployment = Deployment::with_sales(binary, 1).await;
    let mut table = Table::new(Ratio::RateToRow(0));
    let mut reads = vec![("`/healthz`", "/healthz"), ("An item", ITEM)];
    let recent = format!("{ITEM}?max_age=1");
    if deployment.server.get(&recent).await.headers.contains_key("age") {
        reads.push(("An item, with `max_age=1`", &recent));
    } else {
        table.note("Skipped `max_age=1`: this binary does not answer it with `Age`.".to_owned());
    }
    for _ in 0..settings::rounds(3) {
        for (name, path) in &reads {
            table.add(name, deployment.run_wrk(|it| Wrk::reads(it, path, connections, seconds)));
        }
    }
    table.to_string()
}
