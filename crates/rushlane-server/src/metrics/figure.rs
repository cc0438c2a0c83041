//! One metric with its current values, and the text that Prometheus reads.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use rushlane::Distribution;

type Labels = Vec<(&'static str, String)>;

/// A metric. Its name leaves out the prefix `rushlane_`, and a counter's suffix `_total`.
#[derive(Debug)]
pub struct Figure {
    name: &'static str,
    help: &'static str,
    kind: MetricType,
    series: Vec<(Labels, Value)>,
}

#[derive(Debug)]
enum Value {
    Number(f64),
    Histogram(Distribution),
}

impl Figure {
    /// A count that only rises. It has no series yet.
    pub fn counter(name: &'static str, help: &'static str) -> Self {
        Self { name, help, kind: MetricType::Counter, series: Vec::new() }
    }

    /// A value that rises and falls. It has no series yet.
    pub fn gauge(name: &'static str, help: &'static str) -> Self {
        Self { kind: MetricType::Gauge, ..Self::counter(name, help) }
    }

    pub(super) fn histogram(name: &'static str, help: &'static str) -> Self {
        Self { kind: MetricType::Histogram, ..Self::counter(name, help) }
    }

    /// Adds the only series of a metric without labels.
    #[must_use]
    pub fn value(self, value: f64) -> Self {
        self.series(&[], value)
    }

    /// Adds a series.
    #[must_use]
    pub fn series(self, labels: &[(&'static str, &str)], value: f64) -> Self {
        self.with(labels, Value::Number(value))
    }

    pub(super) fn distribution(self, labels: &[(&'static str, &str)], it: Distribution) -> Self {
        self.with(labels, Value::Histogram(it))
    }

    fn with(mut self, labels: &[(&'static str, &str)], value: Value) -> Self {
        let labels = labels.iter().map(|&(name, text)| (name, text.to_owned()));
        self.series.push((labels.collect(), value));
        self
    }

    fn encode_value(&self, out: &mut MetricEncoder, value: &Value) -> fmt::Result {
        match (value, self.kind) {
            (Value::Histogram(it), _) => {
                out.encode_histogram::<NoLabelSet>(it.sum, it.count(), &it.buckets, None)
            }
            (Value::Number(it), MetricType::Counter) => {
                out.encode_counter::<NoLabelSet, _, u64>(&(*it as u64), None)
            }
            (Value::Number(it), _) => out.encode_gauge(it),
        }
    }
}

impl Collector for Figure {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let name = format!("rushlane_{}", self.name);
        let mut metric = out.encode_descriptor(&name, self.help, None, self.kind)?;
        self.series.iter().try_for_each(|(labels, value)| match labels.is_empty() {
            true => self.encode_value(&mut metric, value),
            false => self.encode_value(&mut metric.encode_family(labels)?, value),
        })
    }
}

pub fn encode_figures(figures: Vec<Figure>) -> String {
    let (mut registry, mut out) = (Registry::default(), String::new());
    figures.into_iter().for_each(|figure| registry.register_collector(Box::new(figure)));
    text::encode(&mut out, &registry).expect("writing to a string cannot fail");
    out
}
