//! Counts, second by second, how one instance has answered one book's claims or transfers.

use std::collections::VecDeque;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;
use tokio::time::Instant;

use crate::Error;

const SECONDS_KEPT: u64 = 120;

/// What one instance answered to a book's claims or transfers in one second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Second {
    /// Requests that took effect.
    pub won: u32,
    /// Repeats of requests that had taken effect before.
    pub replayed: u32,
    /// Requests that the book's rules refused.
    pub refused: u32,
    /// Requests that failed because of an overload or an outage.
    pub failed: u32,
    /// The median time from a request's arrival in the library to its answer.
    pub p50_ms: f32,
    /// The 99th percentile of that time.
    pub p99_ms: f32,
}

pub(crate) struct ActivityLog {
    started: Instant,
    /// The seconds in which something was answered, each with its number counted from `started`.
    seconds: VecDeque<(u64, Second)>,
    /// The latencies in the newest of those seconds. It is `None` once that second is over.
    micros: Option<Histogram<u32>>,
}

impl ActivityLog {
    pub fn new() -> Self {
        Self { started: Instant::now(), seconds: VecDeque::new(), micros: None }
    }

    /// Counts `count` equal answers, and returns the name of their outcome.
    pub fn add(
        &mut self,
        now: Instant,
        is_replay: Result<bool, &Error>,
        waited: Duration,
        count: u32,
    ) -> &'static str {
        let number = self.move_to(now);
        if self.micros.is_none() {
            self.seconds.push_back((number, Second::default()));
            self.micros = Histogram::new(1).ok();
        }
        if let Some(((_, second), micros)) = self.seconds.back_mut().zip(self.micros.as_mut()) {
            *match is_replay {
                Ok(false) => &mut second.won,
                Ok(true) => &mut second.replayed,
                Err(Error::Rejected(_)) => &mut second.refused,
                Err(_) => &mut second.failed,
            } += count;
            _ = micros.record_n(waited.as_micros() as u64, count);
        }
        is_replay.map_or_else(Error::code, |it| if it { "replayed" } else { "won" })
    }

    /// The last two minutes of whole seconds, oldest first.
    pub fn history(&mut self) -> Vec<Second> {
        let now = self.move_to(Instant::now());
        let mut history = vec![Second::default(); SECONDS_KEPT as usize];
        for (number, second) in self.seconds.iter().filter(|(number, _)| *number < now) {
            history[(number + SECONDS_KEPT - now) as usize] = *second;
        }
        history
    }

    /// Closes the seconds before `now`, and returns the number of the current one.
    fn move_to(&mut self, now: Instant) -> u64 {
        let latest = self.seconds.back().map_or(0, |(number, _)| *number);
        let number = now.saturating_duration_since(self.started).as_secs().max(latest);
        if let Some((_, second)) = self.seconds.back_mut().filter(|_| number > latest)
            && let Some(micros) = self.micros.take()
        {
            [second.p50_ms, second.p99_ms] =
                [0.5, 0.99].map(|it| micros.value_at_quantile(it) as f32 / 1e3);
        }
        while self.seconds.pop_front_if(|(old, _)| *old + SECONDS_KEPT < number).is_some() {}
        number
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_second_is_reported_once_it_is_over_and_kept_for_two_minutes() {
        let mut log = ActivityLog::new();
        for millis in 1..=100 {
            log.add(Instant::now(), Ok(false), Duration::from_millis(millis), 1);
        }
        let mut indexes = Vec::new();
        for step in [0, 1, 119, 1] {
            advance(Duration::from_secs(step)).await;
            let history = log.history();
            let index = history.iter().position(|it| it.won == 100);
            assert!(index.is_none_or(
                |it| (50.0..54.0).contains(&history[it].p50_ms) && history[it].p99_ms >= 99.0
            ));
            indexes.push(index);
        }
        assert_eq!(indexes, [None, Some(119), Some(0), None]);
    }
}
