//! Generates HTTP load with `wrk`.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rushlane_testkit::Server;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::tally::{Failure, Tally};

pub struct Wrk {
    child: Child,
    _script: NamedTempFile,
}

pub struct Summary {
    seconds: f64,
    pub max_seconds: f64,
    latency_ms: [f64; 2],
    pub statuses: BTreeMap<u64, u64>,
    /// Requests that timed out or lost their connection.
    pub lost: u64,
}

impl Wrk {
    pub fn health(server: &Server, connections: u64, seconds: u64) -> Self {
        Self::reads(server, "/healthz", connections, seconds)
    }

    pub fn reads(server: &Server, path: &str, connections: u64, seconds: u64) -> Self {
        Self::start(&format!("{}{path}", server.url), connections, seconds, ["", ""])
    }

    /// Each request is a new buyer's claim.
    pub fn claims(server: &Server, sale: &str, connections: u64, seconds: u64) -> Self {
        let url = format!("{}/v1/sales/{sale}/claims/", server.url);
        Self::start(&url, connections, seconds, [&new_run(), ""])
    }

    /// Each request is a new buyer's claim on one of `sale0`, `sale1` and so on, at random.
    pub fn claims_over(server: &Server, sales: u64, connections: u64, seconds: u64) -> Self {
        let url = format!("{}/v1/sales/sale/claims/", server.url);
        Self::start(&url, connections, seconds, [&new_run(), &sales.to_string()])
    }

    fn start(url: &str, connections: u64, seconds: u64, script_arguments: [&str; 2]) -> Self {
        let mut script = NamedTempFile::new().unwrap();
        script.write_all(include_bytes!("wrk.lua")).unwrap();
        let mut command = Command::new("wrk");
        command.args([
            "-t1",
            &format!("-c{connections}"),
            &format!("-d{seconds}s"),
            "--timeout=60s",
        ]);
        command.arg("-s").arg(script.path()).args([url, "--"]).args(script_arguments);
        Self {
            child: command.stdout(Stdio::piped()).spawn().expect("wrk is not on PATH"),
            _script: script,
        }
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    pub fn finish(mut self) -> Summary {
        let output = std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap();
        let summary: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
        let whole = |value: &Value| value.as_u64().unwrap();
        let statuses = summary["statuses"].as_array().unwrap().iter();
        Summary {
            seconds: whole(&summary["micros"]) as f64 / 1e6,
            max_seconds: whole(&summary["max_micros"]) as f64 / 1e6,
            latency_ms: ["p50", "p99"].map(|it| whole(&summary[it]) as f64 / 1e3),
            statuses: statuses.map(|pair| (whole(&pair[0]), whole(&pair[1]))).collect(),
            lost: whole(&summary["lost"]),
        }
    }
}

fn new_run() -> String {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    format!("r{}", RUNS.fetch_add(1, Relaxed))
}

impl Drop for Wrk {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Summary {
    /// Any status from 200 to 299 counts as a win.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally { latency_ms: Some(self.latency_ms), ..Tally::default() };
        for (&status, &count) in &self.statuses {
            match status {
                200..300 => tally.wins += count,
                _ => tally.add_failures(Failure::Status(status as u16), count),
            }
        }
        tally.add_failures(Failure::NoAnswer, self.lost);
        tally
    }

    pub fn per_second(&self, status: u64) -> f64 {
        self.statuses.get(&status).copied().unwrap_or(0) as f64 / self.seconds
    }

    pub fn count_other_than(&self, status: u64) -> u64 {
        let others = self.statuses.iter().filter(|(other, _)| **other != status);
        self.lost + others.map(|(_, count)| count).sum::<u64>()
    }
}
