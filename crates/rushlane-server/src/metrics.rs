//! Metrics for Prometheus. The number of series is bounded, because no label comes from a request
//! and only faults, which are few, are labelled with a book.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{Method, StatusCode};
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge, Histogram};
use prometheus_client::registry::Registry;
use rushlane::relay::{Gauges, Relay};
use rushlane::{Distribution, Fault, Rushlane};

const ROUTES: [&str; 8] =
    ["attempt", "batch", "settle", "admin", "read", "events", "stream", "service"];

pub struct Metrics {
    registry: Registry,
    http: Arc<[Mutex<RouteStats>; ROUTES.len()]>,
}

#[derive(Clone, Debug, Default)]
struct RouteStats {
    statuses: BTreeMap<u16, u64>,
    seconds: Distribution,
}

/// A class of routes, as an index of [`ROUTES`].
#[derive(Clone, Copy)]
pub struct RouteClass(usize);

impl RouteClass {
    pub fn of(method: &Method, path: &str) -> Self {
        let mut parts = path.split('/').skip(1);
        let [version, family, _book, noun, _id, verb] =
            std::array::from_fn(|_| parts.next().unwrap_or_default());
        let name = match (noun, verb) {
            _ if version != "v1" => "service",
            _ if family == "streams" => "stream",
            _ if family == "stocks" => "attempt",
            _ if family == "batch" => "batch",
            ("events", _) => "events",
            _ if method == Method::GET => "read",
            ("claims" | "transfers", "") => "attempt",
            ("claims" | "transfers", _) => "settle",
            ("batch", _) => "batch",
            _ => "admin",
        };
        Self(ROUTES.iter().position(|known| *known == name).unwrap_or_default())
    }
}

impl Metrics {
    pub fn new(rushlane: Rushlane, relays: Vec<Relay>) -> Self {
        let (mut registry, http) = (Registry::default(), Arc::default());
        registry.register_collector(Box::new(MetricsCollector {
            rushlane,
            relays,
            http: Arc::clone(&http),
        }));
        Self { registry, http }
    }

    pub fn count(&self, RouteClass(index): RouteClass, status: StatusCode, took: Duration) {
        let mut stats = self.http[index].lock();
        *stats.statuses.entry(status.as_u16()).or_default() += 1;
        stats.seconds.add(took.as_secs_f64());
    }

    /// Encodes all metrics in the OpenMetrics text format.
    pub fn text(&self) -> String {
        let mut out = String::new();
        text::encode(&mut out, &self.registry).expect("writing to a string cannot fail");
        out
    }
}

#[derive(Debug)]
struct MetricsCollector {
    rushlane: Rushlane,
    relays: Vec<Relay>,
    http: Arc<[Mutex<RouteStats>; ROUTES.len()]>,
}

impl Collector for MetricsCollector {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        self.encode_http(&mut out)?;
        self.encode_engine(&mut out)?;
        self.encode_relays(&mut out)
    }
}

impl MetricsCollector {
    fn encode_http(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let routes: Vec<_> =
            ROUTES.iter().zip(self.http.iter().map(|it| it.lock().clone())).collect();
        let mut requests =
            out.encode_descriptor("rushlane_http_requests", "Answers over HTTP.", None, Counter)?;
        for (route, stats) in &routes {
            for (status, count) in &stats.statuses {
                let labels = [("route", route.to_string()), ("status", status.to_string())];
                number(requests.encode_family(&labels)?, Counter, *count as f64)?;
            }
        }
        let help = "Time from a request's headers to its answer.";
        let mut seconds =
            out.encode_descriptor("rushlane_http_request_seconds", help, None, Histogram)?;
        routes.iter().try_for_each(|(route, it)| {
            histogram(seconds.encode_family(&[("route", **route)])?, &it.seconds)
        })
    }

    fn encode_engine(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let it = self.rushlane.metrics();
        let mut outcomes = out.encode_descriptor(
            "rushlane_outcomes",
            "Claims and transfers by outcome.",
            None,
            Counter,
        )?;
        for (&(family, outcome), &count) in &it.outcomes {
            number(
                outcomes.encode_family(&[("family", family), ("outcome", outcome)])?,
                Counter,
                count as f64,
            )?;
        }
        for (name, help, distribution) in [
            ("rushlane_batch_size", "Requests per journal entry.", &it.batch_size),
            (
                "rushlane_append_seconds",
                "Time until a journal entry was durable.",
                &it.append_seconds,
            ),
            (
                "rushlane_pool_wait_seconds",
                "Time spent waiting for a connection to MongoDB.",
                &it.pool_wait_seconds,
            ),
        ] {
            histogram(out.encode_descriptor(name, help, None, Histogram)?, distribution)?;
        }
        let [checkpoint, expiry] = [it.checkpoint_lag, it.expiry_lag].map(|lag| lag.as_secs_f64());
        for (name, help, kind, value) in [
            (
                "rushlane_conflicts",
                "Entries whose number another instance took first.",
                Counter,
                it.conflicts as f64,
            ),
            (
                "rushlane_store_retries",
                "Calls to the store that were made again.",
                Counter,
                it.store_retries as f64,
            ),
            ("rushlane_open_books", "Books with an open lane.", Gauge, it.open_books as f64),
            (
                "rushlane_queue_depth",
                "Requests that wait for a lane, by weight.",
                Gauge,
                it.queued as f64,
            ),
            (
                "rushlane_checkpoint_lag_seconds",
                "Age of the oldest entry that is not checkpointed.",
                Gauge,
                checkpoint,
            ),
            (
                "rushlane_checkpoint_lag_ratio",
                "At 1, writes slow to the checkpoint's pace.",
                Gauge,
                it.checkpoint_lag_share,
            ),
            (
                "rushlane_expiry_lag_seconds",
                "How long a hold may be overdue and not yet ended.",
                Gauge,
                expiry,
            ),
        ] {
            number(out.encode_descriptor(name, help, None, kind)?, kind, value)?;
        }
        let help = "1 for each fault that needs an operator.";
        let mut faults = out.encode_descriptor("rushlane_fault", help, None, Gauge)?;
        it.faults.iter().try_for_each(|Fault { book, kind, cause, .. }| {
            let labels = [("book", book.as_str()), ("kind", kind.code()), ("cause", cause)];
            number(faults.encode_family(&labels)?, Gauge, 1.0)
        })
    }

    fn encode_relays(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let mut each = |name, help, kind, figure: fn(Gauges) -> f64| {
            let mut metric = out.encode_descriptor(name, help, None, kind)?;
            let mut relays = self.relays.iter();
            relays.try_for_each(|it| {
                number(metric.encode_family(&[("relay", it.name())])?, kind, figure(it.gauges()))
            })
        };
        each("rushlane_relay_active", "1 on the copy that delivers.", Gauge, |it| {
            u8::from(it.is_active).into()
        })?;
        each("rushlane_relay_lag_seconds", "Age of the oldest event that is owed.", Gauge, |it| {
            it.lag.as_secs_f64()
        })?;
        each("rushlane_relay_delivered", "Events delivered.", Counter, |it| it.delivered as f64)?;
        each("rushlane_relay_failures", "Attempts that failed.", Counter, |it| it.failures as f64)?;
        each("rushlane_relay_set_aside", "Events set aside.", Counter, |it| it.set_aside as f64)
    }
}

fn number(mut out: MetricEncoder, kind: MetricType, value: f64) -> fmt::Result {
    match kind {
        Counter => out.encode_counter::<NoLabelSet, _, u64>(&(value as u64), None),
        _ => out.encode_gauge(&value),
    }
}

fn histogram(mut out: MetricEncoder, it: &Distribution) -> fmt::Result {
    out.encode_histogram::<NoLabelSet>(it.sum, it.count(), &it.buckets, None)
}
