//! A histogram with fixed buckets, for the metrics.

/// A histogram. The default one has buckets for durations in seconds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Distribution {
    /// Each bucket's upper bound and its count of values. The counts are not cumulative. The last
    /// bound is [`f64::INFINITY`].
    pub buckets: Vec<(f64, u64)>,
    /// The sum of all values.
    pub sum: f64,
}

impl Default for Distribution {
    fn default() -> Self {
        Self::new(&[0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5])
    }
}

impl Distribution {
    pub(crate) fn new(bounds: &[f64]) -> Self {
        Self {
            buckets: bounds.iter().chain([&f64::INFINITY]).map(|&bound| (bound, 0)).collect(),
            sum: 0.0,
        }
    }

    /// Counts a value.
    #[doc(hidden)]
    pub fn add(&mut self, value: f64) {
        if let Some((_, count)) = self.buckets.iter_mut().find(|(bound, _)| value <= *bound) {
            *count += 1;
            self.sum += value;
        }
    }

    /// How many values there are.
    pub fn count(&self) -> u64 {
        self.buckets.iter().map(|(_, count)| count).sum()
    }
}
