//! From repeated runs to a saturation point, and from that to a pool size.

use serde::Serialize;

use super::trial::Trial;

/// A gain below this share is not worth more connections, however sure it is.
const WORTHWHILE_GAIN: f64 = 0.1;
/// Beyond this spread between runs, a knee is only a guess.
const CLEAR_NOISE: f64 = 0.15;
/// One document is the limit if spreading the same writes gains this share, and more than the noise.
const SPREADING_GAIN: f64 = 0.2;
const HEADROOM: f64 = 1.2;

/// The medians of the runs at one setting.
#[derive(Clone, Debug, Serialize)]
pub struct Point {
    /// Connections, over all instances.
    pub pool: u32,
    /// Rows per request.
    pub batch: u32,
    /// Requests or, with batches, rows.
    pub per_second: f64,
    /// How far a typical run was from the median, as a share of it.
    pub noise: f64,
    /// A request's time on its connection.
    pub p95_ms: f64,
    /// Its wait for that connection.
    pub wait_p95_ms: f64,
    /// Failed requests, in all runs.
    pub errors: u64,
    /// How often it was run.
    pub runs: usize,
}

impl Point {
    pub(super) fn new(pool: u32, batch: u32, trials: &[Trial]) -> Self {
        let of = |figure: fn(&Trial) -> f64| median(trials.iter().map(figure));
        let per_second = of(|it| it.per_second);
        let deviations: f64 = trials.iter().map(|it| (it.per_second - per_second).abs()).sum();
        Self {
            pool,
            batch,
            per_second,
            // The median run's own deviation is zero, and says nothing.
            noise: deviations / (trials.len() - 1).max(1) as f64 / per_second.max(1.0),
            p95_ms: of(|it| it.p95_ms),
            wait_p95_ms: of(|it| it.wait_p95_ms),
            errors: trials.iter().map(|it| it.errors).sum(),
            runs: trials.len(),
        }
    }
}

/// Why no measured setting reaches the target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "cause")]
pub enum Limit {
    /// The same writes on many documents are faster.
    OneDocument {
        /// Their throughput.
        spread_per_second: f64,
    },
    /// The server, or the machine that runs the sweep, is saturated.
    Server,
    /// Throughput was still rising at the largest pool.
    LargestPool,
}

/// Points in the order of a rising setting.
#[derive(Debug, Serialize)]
pub struct Curve {
    /// The points.
    pub points: Vec<Point>,
    /// The index of the first point that no later one beats by more than 10% and the noise.
    pub knee: usize,
    /// Whether the runs agreed well enough to trust the knee.
    pub is_clear: bool,
}

impl Curve {
    pub(super) fn new(points: Vec<Point>) -> Self {
        let noise = median(points.iter().map(|point| point.noise));
        let enough = best(&points) / (1.0 + noise.max(WORTHWHILE_GAIN));
        let knee = points.iter().position(|point| point.per_second >= enough).unwrap_or(0);
        Self { is_clear: noise <= CLEAR_NOISE && points.iter().all(|it| it.runs > 1), knee, points }
    }

    /// The point at the knee.
    pub fn saturated(&self) -> &Point {
        &self.points[self.knee]
    }

    /// Whether the knee is the last point, so that a further one might do better.
    pub fn is_still_rising(&self) -> bool {
        self.knee + 1 == self.points.len()
    }

    /// What holds this curve down, given that of the same writes `spread` over many documents.
    pub(super) fn limit(&self, spread: Option<&Self>) -> Limit {
        let gains = |it: &&Self| {
            it.best() >= self.best() * (1.0 + SPREADING_GAIN.max(it.saturated().noise))
        };
        match spread.filter(gains) {
            _ if self.is_still_rising() => Limit::LargestPool,
            Some(spread) => Limit::OneDocument { spread_per_second: spread.best() },
            None => Limit::Server,
        }
    }

    /// The highest throughput.
    pub fn best(&self) -> f64 {
        best(&self.points)
    }

    /// The connections that `target` takes by the rule of thumb, and those to give it: as many as
    /// the rule or the measurement asks for, but none beyond saturation.
    pub(super) fn pools_for(&self, target: f64) -> (u32, u32) {
        let reaching = self.points.iter().find(|point| point.per_second >= target);
        let at = reaching.unwrap_or(self.saturated());
        let rule = (target / f64::from(at.batch) * at.p95_ms / 1e3 * HEADROOM).ceil() as u32;
        (rule, rule.min(self.saturated().pool).max(at.pool))
    }
}

fn best(points: &[Point]) -> f64 {
    points.iter().map(|point| point.per_second).fold(0.0, f64::max)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pools of 10, 20, … with these runs each, at a P95 of as many milliseconds.
    fn curve(runs: &[[f64; 3]]) -> Curve {
        let point = |(step, runs): (u32, &[f64; 3])| {
            let p95_ms = f64::from(step * 10);
            Point::new(
                step * 10,
                1,
                &runs.map(|per_second| Trial { per_second, p95_ms, wait_p95_ms: 0.0, errors: 0 }),
            )
        };
        Curve::new((1..).zip(runs).map(point).collect())
    }

    #[test]
    fn a_gain_counts_only_beyond_the_noise() {
        let steady = curve(&[[500.0; 3], [1_000.0; 3], [1_200.0; 3], [1_250.0; 3], [900.0; 3]]);
        let noisy =
            curve(&[[300.0, 500.0, 700.0], [700.0, 1_000.0, 1_300.0], [850.0, 1_200.0, 1_550.0]]);
        let one_lucky_run = curve(&[[1_000.0; 3], [1_000.0, 1_000.0, 9_000.0], [1_000.0; 3]]);
        let knees = [steady, noisy, one_lucky_run].map(|it| (it.saturated().pool, it.is_clear));
        assert_eq!(knees, [(30, true), (20, false), (10, true)]);
    }

    #[test]
    fn one_document_is_blamed_only_at_saturation_and_if_spreading_clearly_helps() {
        let (flat, rising) = (curve(&[[500.0; 3], [480.0; 3]]), curve(&[[300.0; 3], [500.0; 3]]));
        let spreads =
            [[1_500.0; 3], [550.0; 3], [200.0, 700.0, 1_200.0]].map(|runs| curve(&[runs]));
        let one = Limit::OneDocument { spread_per_second: 1_500.0 };
        assert_eq!(
            spreads.each_ref().map(|it| flat.limit(Some(it))),
            [one, Limit::Server, Limit::Server]
        );
        assert_eq!(rising.limit(Some(&spreads[0])), Limit::LargestPool);
    }

    #[test]
    fn the_rule_of_thumb_is_followed_up_to_saturation() {
        let curve = curve(&[[500.0; 3], [1_000.0; 3], [1_200.0; 3], [1_250.0; 3]]);
        assert_eq!(
            [100.0, 990.0, 10_000.0].map(|it| curve.pools_for(it)),
            [(2, 10), (24, 24), (360, 30)]
        );
    }
}
