//! Counts and latencies of one kind of request.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

use super::instances::{Attempts, Reply};
use crate::tally::{Latency, latency, micros_histogram};

/// The results of one kind of request. Each request that was offered is in exactly one of
/// `not_sent`, `ok`, `refused`, `overloaded` and `errors`.
#[derive(Clone, Default, Serialize)]
pub struct Requests {
    /// Requests that were due.
    pub offered: u64,
    /// Those that were dropped because too many were in flight.
    pub not_sent: u64,
    /// Those that succeeded. For claims, these are the wins.
    pub ok: u64,
    /// Those that got 409.
    pub refused: u64,
    /// Those that got 503 or 429, and so changed nothing.
    pub overloaded: u64,
    /// Those with any other status, or with no definite answer after their last retry.
    pub errors: u64,
    /// Attempts after a request's first.
    pub retries: u64,
    /// The cause of the first error.
    pub first_error: Option<String>,
    /// Successes divided by the run's duration, or by the time that they took if that is longer.
    pub ok_per_second: f64,
    /// The successes in each second since the start.
    pub ok_by_second: Vec<u64>,
    /// The latency of the successes, from the time at which each was due.
    pub ok_latency: Option<Latency>,
    /// The same for every other request that was sent.
    pub other_latency: Option<Latency>,
}

/// Collects [`Requests`]. Its times count from the start of the run.
pub struct Counter {
    requests: Requests,
    first_due: Duration,
    last_ok: Duration,
    pub last_answer: Duration,
    ok_micros: Histogram<u64>,
    other_micros: Histogram<u64>,
}

impl Counter {
    pub fn new(first_due: Duration) -> anyhow::Result<Self> {
        Ok(Self {
            requests: Requests::default(),
            first_due,
            last_ok: Duration::ZERO,
            last_answer: Duration::ZERO,
            ok_micros: micros_histogram()?,
            other_micros: micros_histogram()?,
        })
    }

    pub fn record_not_sent(&mut self) {
        self.requests.offered += 1;
        self.requests.not_sent += 1;
    }

    pub fn record(&mut self, attempts: &Attempts, due: Duration, now: Duration) {
        let (requests, mut micros) = (&mut self.requests, &mut self.other_micros);
        requests.offered += 1;
        requests.retries += attempts.retries;
        self.last_answer = self.last_answer.max(now);
        match &attempts.last {
            Ok(Reply { status: 200 | 201, .. }) => {
                let (second, by_second) = (now.as_secs() as usize, &mut requests.ok_by_second);
                by_second.resize(by_second.len().max(second + 1), 0);
                by_second[second] += 1;
                requests.ok += 1;
                (self.last_ok, micros) = (self.last_answer, &mut self.ok_micros);
            }
            Ok(Reply { status: 409, .. }) => requests.refused += 1,
            Ok(Reply { status: 429 | 503, .. }) if !attempts.has_unknown_outcome => {
                requests.overloaded += 1;
            }
            failed => {
                requests.errors += 1;
                requests.first_error.get_or_insert_with(|| match failed {
                    Ok(reply) => reply.to_error().to_string(),
                    Err(no_reply) => no_reply.cause.to_string(),
                });
            }
        }
        micros.saturating_record(now.saturating_sub(due).as_micros() as u64);
    }

    pub fn ok(&self) -> u64 {
        self.requests.ok
    }

    pub fn summary(&self, duration: Duration) -> Requests {
        let span = duration.max(self.last_ok.saturating_sub(self.first_due));
        Requests {
            ok_per_second: self.requests.ok as f64 / span.as_secs_f64(),
            ok_latency: latency_if_any(&self.ok_micros),
            other_latency: latency_if_any(&self.other_micros),
            ..self.requests.clone()
        }
    }
}

pub fn latency_if_any(micros: &Histogram<u64>) -> Option<Latency> {
    (!micros.is_empty()).then(|| latency(micros))
}
