//! The measured rates of one system.

use super::setting::Setting;
use crate::stats::median;

pub struct Measurement {
    pub name: &'static str,
    pub setting: Setting,
    pub rates: Vec<f64>,
}

impl Measurement {
    /// The lowest rate, the median and the highest.
    pub fn min_median_max(&self) -> [f64; 3] {
        let extreme = |pick| self.rates.iter().copied().reduce(pick).unwrap();
        [extreme(f64::min as fn(f64, f64) -> f64), median(self.rates.clone()), extreme(f64::max)]
    }
}

pub fn thousands(rate: f64) -> String {
    match rate.round() as u64 {
        small @ ..1_000 => small.to_string(),
        large => format!("{},{:03}", large / 1_000, large % 1_000),
    }
}
