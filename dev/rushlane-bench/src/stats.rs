//! Reading and summarising measurements.

use serde_json::Value;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}
