//! Reading and summarising measurements.

use serde_json::Value;

pub fn median(values: Vec<f64>) -> f64 {
    percentiles(values, [50]).expect("a median needs a value")[0]
}

/// The lowest value, the median and the highest.
pub fn spread(values: Vec<f64>) -> Option<[f64; 3]> {
    percentiles(values, [0, 50, 100])
}

pub fn percentiles<const N: usize>(mut values: Vec<f64>, ranks: [usize; N]) -> Option<[f64; N]> {
    let last = values.len().checked_sub(1)?;
    values.sort_by(f64::total_cmp);
    Some(ranks.map(|rank| values[(values.len() * rank / 100).min(last)]))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Rounds to a whole number, with commas between the thousands.
pub fn thousands(value: f64) -> String {
    match value.round() as u64 {
        small @ ..1_000 => small.to_string(),
        large => format!("{},{:03}", thousands((large / 1_000) as f64), large % 1_000),
    }
}
