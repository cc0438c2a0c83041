//! The benchmark's results, as JSON and as a table.

use std::fmt;

use serde::Serialize;

use crate::output::{count, table};
use rushlane_load::{Latency, Plan, Tally, Totals};

#[derive(Serialize)]
pub struct Report {
    /// Whether Rushlane's audit is clean. A baseline that oversells does not fail the benchmark.
    pub ok: bool,
    target: String,
    buyers: usize,
    stock: u64,
    rate: Option<u64>,
    batch: u64,
    results: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub method: String,
    pub pool: Option<u32>,
    pub seconds: f64,
    pub wins: u64,
    pub refusals: u64,
    pub wins_per_second: f64,
    pub refusals_per_second: f64,
    /// Wins divided by the time until every record was checkpointed.
    pub sustained_wins_per_second: Option<f64>,
    pub win_latency: Option<Latency>,
    pub refusal_latency: Option<Latency>,
    /// Recorded claims for which no unit was taken from the stock.
    pub oversold: u64,
    /// Units taken from the stock that no claim accounts for.
    pub leaked: u64,
    pub given_up: u64,
    pub problems: Vec<String>,
}

impl Row {
    pub fn new(method: &str, tally: &Tally, totals: &Totals, stock: u64) -> Self {
        let Totals { deducted, claims } = *totals;
        let oversold = claims.saturating_sub(deducted.min(stock));
        let leaked = deducted.saturating_sub(claims);
        let mut problems = Vec::new();
        if oversold + leaked > 0 {
            problems.push(format!("{claims} claims are on record for {deducted} units of {stock}"));
        }
        // A buyer who gave up after a lost answer may have won.
        if !(tally.won..=tally.won + tally.given_up).contains(&claims) {
            problems
                .push(format!("{} wins were acknowledged, but {claims} are on record", tally.won));
        }
        Self {
            method: method.to_owned(),
            pool: None,
            seconds: tally.elapsed.as_secs_f64(),
            wins: tally.won,
            refusals: tally.refused(),
            wins_per_second: tally.wins_per_second(),
            refusals_per_second: tally.refusals_per_second(),
            sustained_wins_per_second: None,
            win_latency: tally.latency_of_wins(),
            refusal_latency: tally.latency_of_refusals(),
            oversold,
            leaked,
            given_up: tally.given_up,
            problems,
        }
    }

    fn name(&self) -> String {
        self.pool
            .map_or_else(|| self.method.clone(), |pool| format!("{}, pool {pool}", self.method))
    }
}

impl Report {
    /// Rushlane's row comes first.
    pub fn new(target: String, plan: &Plan, stock: u64, results: Vec<Row>) -> Self {
        let Plan { buyers, rate, batch, .. } = *plan;
        let ok = results.first().is_some_and(|row| row.problems.is_empty());
        Self { ok, target, buyers, stock, rate, batch, results }
    }

    fn wins_table(&self) -> String {
        let header =
            ["", "wins", "wins/s", "p50 ms", "p99 ms", "max ms", "oversold", "leaked", "given up"];
        let mut rows = vec![header.map(str::to_owned).to_vec()];
        for row in &self.results {
            let mut cells = timing(row, row.wins, row.wins_per_second, row.win_latency.as_ref());
            cells.extend([row.oversold, row.leaked, row.given_up].map(count));
            rows.push(cells);
        }
        table(&rows)
    }

    fn refusals_table(&self) -> Option<String> {
        let header = ["", "refusals", "refusals/s", "p50 ms", "p99 ms", "max ms"];
        let mut rows = vec![header.map(str::to_owned).to_vec()];
        for row in self.results.iter().filter(|row| row.refusals > 0) {
            rows.push(timing(
                row,
                row.refusals,
                row.refusals_per_second,
                row.refusal_latency.as_ref(),
            ));
        }
        (rows.len() > 1).then(|| table(&rows))
    }
}

fn timing(row: &Row, total: u64, per_second: f64, latency: Option<&Latency>) -> Vec<String> {
    let mut cells = vec![row.name(), count(total), count(per_second.round() as u64)];
    cells.extend(latency_cells(latency));
    cells
}

/// The median, the 99th percentile and the maximum, in milliseconds.
pub fn latency_cells(latency: Option<&Latency>) -> [String; 3] {
    let quantiles =
        latency.map(|it| [it.p50_ms, it.p99_ms, it.max_ms].map(|ms| format!("{ms:.1}")));
    quantiles.unwrap_or_else(|| ["-"; 3].map(str::to_owned))
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let pace =
            self.rate.map_or("closed loop".to_owned(), |rate| format!("{} claims/s", count(rate)));
        let (buyers, stock) = (count(self.buyers as u64), count(self.stock));
        writeln!(out, "Buyers {buyers}, stock {stock}, {pace}, on {}\n", self.target)?;
        writeln!(out, "{}\n", self.wins_table())?;
        if let Some(refusals) = self.refusals_table() {
            writeln!(out, "{refusals}\n")?;
        }
        let Some(own) = self.results.first() else { return Ok(()) };
        let recipe = self.results.iter().find(|row| row.method == "recipe" && row.wins > 0);
        let rates = [
            ("Acknowledged", Some(own.wins_per_second)),
            ("Checkpointed", own.sustained_wins_per_second),
        ];
        for (label, rate) in rates {
            let Some(rate) = rate.filter(|&rate| rate > 0.0) else { continue };
            let ratio =
                recipe.map(|it| format!(", {:.1} times the recipe", rate / it.wins_per_second));
            writeln!(
                out,
                "{label}: {} wins/s{}.",
                count(rate.round() as u64),
                ratio.unwrap_or_default()
            )?;
        }
        match &own.problems[..] {
            [] => write!(out, "Audit: ok."),
            problems => write!(out, "AUDIT FAILED:\n  {}", problems.join("\n  ")),
        }
    }
}
