//! The `import` and `bulk` workloads, which write to ordinary collections. Every method uses `w:
//! majority` and a collection with the same unique index.

mod bulk;
mod import;
mod step;

use std::fmt;

use anyhow::ensure;
use serde::Serialize;

use super::args::Args;
use super::workloads::Workload;
use crate::output::{count, table};
use crate::scratch::Scratch;
use step::Step;

#[derive(Serialize)]
pub struct Report {
    /// Whether every step left the documents that it should.
    pub ok: bool,
    results: Vec<Step>,
}

pub async fn run(args: &Args, scratch: &Scratch) -> anyhow::Result<Report> {
    ensure!(scratch.is_mongodb(), "this workload needs a MongoDB URI as --store");
    let database = scratch.connect(8).await?;
    let compares = args.compare.as_ref().is_none_or(|methods| !methods.is_empty());
    let results = match args.workload {
        Workload::Import => import::run(&database, &scratch.location, args.rows, compares).await?,
        _ => bulk::run(&database, args.rows, args.compare_duration).await?,
    };
    Ok(Report { ok: results.iter().all(|step| step.is_right), results })
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = ["", "rows", "seconds", "rows/s", "times slower", "peak MB"];
        let mut rows = vec![header.map(str::to_owned).to_vec()];
        for steps in self.results.chunk_by(|a, b| a.step == b.step) {
            let rate = |step: &Step| step.rows as f64 / step.seconds;
            rows.extend(steps.iter().map(|step| {
                vec![
                    format!("{}: {}", step.step, step.method),
                    count(step.rows),
                    format!("{:.1}", step.seconds),
                    count(rate(step) as u64),
                    format!("{:.1}", rate(&steps[0]) / rate(step)),
                    step.peak_memory_mb.map_or("-".to_owned(), count),
                ]
            }));
        }
        write!(
            out,
            "{}\n\n{}",
            table(&rows),
            if self.ok { "Audit: ok." } else { "AUDIT FAILED: documents are missing." }
        )
    }
}
