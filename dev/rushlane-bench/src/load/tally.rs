//! The results of a load.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::stats::percentiles;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    Status(u16),
    /// A system other than Rushlane refused the operation.
    Refused,
    /// The request timed out, or lost its connection.
    NoAnswer,
    /// Every connection was busy when the request was due.
    NotSent,
    /// The work was still not done when the benchmark stopped waiting.
    Unfinished,
}

/// What became of the operations in one request.
#[derive(Default)]
pub struct Outcome {
    pub wins: u64,
    pub failures: Vec<Failure>,
}

/// One request. Its times count from the start of the load.
pub struct Sample {
    pub due: Duration,
    pub ended: Duration,
    pub outcome: Outcome,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub wins: u64,
    pub failures: BTreeMap<Failure, u64>,
    /// The median and the 99th percentile of the requests that were sent.
    pub latency_ms: Option<[f64; 2]>,
}

impl Failure {
    pub fn is_temporary(self) -> bool {
        matches!(self, Self::Status(429 | 503 | 504) | Self::NoAnswer)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status(status) => write!(out, "with {status}"),
            Self::Refused => out.write_str("refused"),
            Self::NoAnswer => out.write_str("unanswered"),
            Self::NotSent => out.write_str("not sent"),
            Self::Unfinished => out.write_str("unfinished"),
        }
    }
}

impl Outcome {
    pub fn failed(failure: Failure, operations: u64) -> Self {
        Self { wins: 0, failures: vec![failure; operations as usize] }
    }
}

impl Tally {
    pub fn of<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        let (mut tally, mut latencies) = (Self::default(), Vec::new());
        for Sample { due, ended, outcome } in samples {
            tally.wins += outcome.wins;
            outcome.failures.iter().for_each(|&failure| tally.add_failures(failure, 1));
            if !outcome.failures.contains(&Failure::NotSent) {
                latencies.push((*ended - *due).as_secs_f64() * 1e3);
            }
        }
        Self { latency_ms: percentiles(latencies, [50, 99]), ..tally }
    }

    pub fn add_failures(&mut self, failure: Failure, count: u64) {
        if count > 0 {
            *self.failures.entry(failure).or_default() += count;
        }
    }

    pub fn add_failures_of(&mut self, other: &Self) {
        other.failures.iter().for_each(|(&failure, &count)| self.add_failures(failure, count));
    }

    pub fn failed(&self) -> u64 {
        self.failures.values().sum()
    }
}
