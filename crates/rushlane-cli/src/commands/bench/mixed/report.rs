//! The results of the mixed workload, as JSON and as text.

use std::fmt;

use rushlane_load::mixed::{Plan, Requests, Results};
use serde::Serialize;

use crate::commands::bench::report::latency_cells;
use crate::output::{count, printable, table};

#[derive(Serialize)]
pub struct Report {
    /// Whether the audit is clean. Slow or failed requests do not fail the benchmark.
    pub ok: bool,
    target: String,
    sales: u32,
    stock: u64,
    rate: u64,
    reads_per_claim: u64,
    seconds: f64,
    pay_after_seconds: f64,
    hold_seconds: u64,
    buyers: usize,
    #[serde(flatten)]
    results: Results,
}

impl Report {
    pub fn new(target: String, plan: &Plan, results: Results) -> Self {
        Self {
            ok: results.audit.problems.count == 0,
            target,
            sales: plan.sales,
            stock: plan.stock,
            rate: plan.rate,
            reads_per_claim: plan.reads_per_claim,
            seconds: plan.duration.as_secs_f64(),
            pay_after_seconds: plan.pay_after.as_secs_f64(),
            hold_seconds: plan.hold_seconds,
            buyers: plan.max_in_flight,
            results,
        }
    }

    fn kinds(&self) -> [(&str, &Requests); 3] {
        let Results { claims, confirms, reads, .. } = &self.results;
        [("claims", claims), ("confirms", confirms), ("reads", reads)]
    }

    fn counts_table(&self) -> String {
        let header = ["", "offered", "ok", "refused", "503", "errors", "not sent", "retries"];
        let mut rows = vec![header.map(str::to_owned).to_vec()];
        for (name, it) in self.kinds() {
            let counts =
                [it.offered, it.ok, it.refused, it.overloaded, it.errors, it.not_sent, it.retries];
            rows.push([name.to_owned()].into_iter().chain(counts.map(count)).collect());
        }
        table(&rows)
    }

    fn latency_table(&self) -> String {
        let mut rows = vec![["", "ok/s", "p50 ms", "p99 ms", "max ms"].map(str::to_owned).to_vec()];
        let mut add = |name: &str, rate: Option<f64>, latency| {
            let rate = rate.map_or("-".to_owned(), |rate| count(rate.round() as u64));
            rows.push([name.to_owned(), rate].into_iter().chain(latency_cells(latency)).collect());
        };
        for (name, it) in self.kinds() {
            add(name, Some(it.ok_per_second), it.ok_latency.as_ref());
            if it.other_latency.is_some() {
                add("  not ok", None, it.other_latency.as_ref());
            }
        }
        if let Some(relay) = &self.results.relay {
            add("claim to webhook", None, relay.latency.as_ref());
        }
        add("schedule delay", None, Some(&self.results.schedule_delay));
        table(&rows)
    }

    fn write_notes(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Results { claims, confirms, returning_claims, checkpoint, relay, .. } = &self.results;
        for (name, requests) in self.kinds() {
            if let Some(error) = &requests.first_error {
                writeln!(out, "First error of the {name}: {}", printable(error))?;
            }
        }
        let (returning, claims) = (count(*returning_claims), count(claims.offered));
        writeln!(out, "Returning buyers: {returning} of {claims} claims.")?;
        match checkpoint.max_lag_seconds {
            Some(lag) => writeln!(
                out,
                "Checkpoint: at least {} of {} confirms came after it; its lag reached {lag:.1} s.",
                count(checkpoint.confirms_after_checkpoint),
                count(confirms.ok)
            ),
            None => writeln!(out, "Checkpoint: unknown, because no metrics were read."),
        }?;
        match relay {
            Some(it) => {
                writeln!(out, "Relay: {} events, {} repeats.", count(it.events), count(it.repeats))
            }
            None => writeln!(out, "Relay: not checked; see --webhook-listen."),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { target, seconds, pay_after_seconds, hold_seconds, results, .. } = self;
        let (sales, rate) = (count(self.sales.into()), count(self.rate));
        writeln!(out, "Sales {sales} ({}*), over HTTP, on {target}", results.sale_prefix)?;
        writeln!(
            out,
            "{rate} claims/s for {seconds} s, paid after {pay_after_seconds} s or expired after \
             {hold_seconds} s\n"
        )?;
        writeln!(out, "{}\n\n{}\n", self.counts_table(), self.latency_table())?;
        self.write_notes(out)?;
        let audit = &results.audit;
        if self.ok {
            let [confirmed, expired, verified] =
                [audit.confirmed, audit.expired, audit.verified_sales].map(count);
            return write!(
                out,
                "Audit: ok. Confirmed {confirmed}, expired {expired}, sales verified {verified}."
            );
        }
        write!(out, "AUDIT FAILED (problems {}):", count(audit.problems.count))?;
        audit.problems.listed.iter().try_for_each(|it| write!(out, "\n  {}", printable(it)))
    }
}
