//! Counts and latencies of the answers.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

/// The answer to one attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// It took a unit.
    Won,
    /// It had won before.
    Replayed,
    /// The buyer already has as many units as are allowed.
    LimitReached,
    /// No unit was left.
    SoldOut,
    /// A conflict, an overload or a lost answer. After the last retry, the buyer gives up.
    TryAgain,
}

/// The results of one run.
#[derive(Clone)]
pub struct Tally {
    /// Attempts that won.
    pub won: u64,
    /// Attempts that had won before.
    pub replayed: u64,
    /// Attempts that the buyer's limit refused.
    pub limit_reached: u64,
    /// Attempts that found no stock.
    pub sold_out: u64,
    /// Attempts that had no answer after their last retry.
    pub given_up: u64,
    /// The time from the start to the last answer.
    pub elapsed: Duration,
    last_win: Duration,
    /// When the first request that was refused had been sent.
    refusals_began: Option<Duration>,
    win_micros: Histogram<u64>,
    other_micros: Histogram<u64>,
}

/// Latency percentiles, in milliseconds.
#[derive(Clone, Serialize)]
pub struct Latency {
    /// The median.
    pub p50_ms: f64,
    /// The 99th percentile.
    pub p99_ms: f64,
    /// The slowest.
    pub max_ms: f64,
}

impl Tally {
    pub(crate) fn new() -> anyhow::Result<Self> {
        let micros = micros_histogram()?;
        Ok(Self {
            won: 0,
            replayed: 0,
            limit_reached: 0,
            sold_out: 0,
            given_up: 0,
            elapsed: Duration::ZERO,
            last_win: Duration::ZERO,
            refusals_began: None,
            win_micros: micros.clone(),
            other_micros: micros,
        })
    }

    /// Counts an answer that came `at` after the start.
    pub(crate) fn record(&mut self, outcome: Outcome, at: Duration, latency: Duration) {
        self.elapsed = self.elapsed.max(at);
        *match outcome {
            Outcome::Won => &mut self.won,
            Outcome::Replayed => &mut self.replayed,
            Outcome::LimitReached => &mut self.limit_reached,
            Outcome::SoldOut => &mut self.sold_out,
            Outcome::TryAgain => &mut self.given_up,
        } += 1;
        let micros = latency.as_micros() as u64;
        match outcome {
            Outcome::Won => {
                self.last_win = self.elapsed;
                self.win_micros.saturating_record(micros);
            }
            Outcome::TryAgain => {}
            _ => {
                self.refusals_began.get_or_insert(at.saturating_sub(latency));
                self.other_micros.saturating_record(micros);
            }
        }
    }

    /// Attempts that were refused, for either reason.
    pub fn refused(&self) -> u64 {
        self.limit_reached + self.sold_out
    }

    /// Attempts that got a final answer.
    pub fn answers(&self) -> u64 {
        self.won + self.replayed + self.refused()
    }

    /// Wins divided by the time up to the last win.
    pub fn wins_per_second(&self) -> f64 {
        per_second(self.won, self.last_win)
    }

    /// Refusals divided by the time since the first refusal.
    pub fn refusals_per_second(&self) -> f64 {
        per_second(self.refused(), self.elapsed - self.refusals_began.unwrap_or_default())
    }

    /// Returns `None` if nothing won.
    pub fn latency_of_wins(&self) -> Option<Latency> {
        (self.won > 0).then(|| latency(&self.win_micros))
    }

    /// Returns `None` if nothing was refused.
    pub fn latency_of_refusals(&self) -> Option<Latency> {
        (self.refused() > 0).then(|| latency(&self.other_micros))
    }

    /// The latency over all final answers.
    pub fn latency_of_all(&self) -> Latency {
        latency(&(self.win_micros.clone() + &self.other_micros))
    }
}

fn per_second(count: u64, span: Duration) -> f64 {
    if count == 0 { 0.0 } else { count as f64 / span.as_secs_f64() }
}

pub(crate) fn micros_histogram() -> anyhow::Result<Histogram<u64>> {
    Ok(Histogram::new_with_max(24 * 3_600 * 1_000_000, 3)?)
}

pub(crate) fn latency(micros: &Histogram<u64>) -> Latency {
    let at = |quantile| micros.value_at_quantile(quantile) as f64 / 1_000.0;
    Latency { p50_ms: at(0.5), p99_ms: at(0.99), max_ms: at(1.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wins_and_refusals_each_count_over_their_own_time() {
        let mut tally = Tally::new().unwrap();
        let second = Duration::from_secs(1);
        for (outcome, at) in [(Outcome::Won, 1), (Outcome::Won, 2), (Outcome::SoldOut, 3)] {
            tally.record(outcome, second * at, second);
        }
        (0..7).for_each(|_| tally.record(Outcome::SoldOut, second * 4, second));
        assert_eq!((tally.wins_per_second(), tally.refusals_per_second()), (1.0, 4.0));
    }
}
