//! One measured run of some work.

use serde_json::Value;

use crate::load::tally::{Failure, Tally};
use crate::meter::Usage;
use crate::stats::number;

#[derive(Clone)]
pub struct Run {
    pub tally: Tally,
    pub usage: Usage,
}

impl Run {
    /// A run that another program timed. Its CPU time cannot be told from that of its set-up.
    pub fn reported(tally: Tally, wins_per_second: f64) -> Self {
        let usage = Usage { seconds: tally.wins as f64 / wins_per_second, ..Usage::default() };
        Self { tally, usage }
    }

    /// Reads a row of `rushlane bench --json`.
    pub fn from_row(row: &Value) -> Self {
        let latency_ms = Some(["p50_ms", "p99_ms"].map(|it| number(&row["win_latency"][it])));
        let mut tally = Tally { wins: number(&row["wins"]) as u64, latency_ms, ..Tally::default() };
        tally.add_failures(Failure::NoAnswer, number(&row["given_up"]) as u64);
        Self::reported(tally, number(&row["wins_per_second"]))
    }

    pub fn rate(&self) -> f64 {
        self.tally.wins as f64 / self.usage.seconds
    }

    /// Joins two steps of the same orders. The wins and the latency are those of the second.
    pub fn followed_by(self, mut second: Self) -> Self {
        second.tally.add_failures_of(&self.tally);
        Self { tally: second.tally, usage: self.usage + second.usage }
    }
}
