//! Counts of HTTP responses.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::http::{Method, StatusCode};
use parking_lot::Mutex;
use rushlane::Distribution;

use super::figure::Figure;

const ROUTES: [&str; 8] =
    ["attempt", "batch", "settle", "admin", "read", "events", "stream", "service"];
/// The statuses of a request that is malformed, not allowed or over a rate limit.
const REFUSALS: [u16; 6] = [400, 401, 403, 413, 415, 429];

#[derive(Default)]
pub struct HttpMetrics {
    routes: [Mutex<RouteStats>; ROUTES.len()],
    refusals: [AtomicU64; REFUSALS.len()],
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

impl HttpMetrics {
    pub fn count(&self, RouteClass(index): RouteClass, status: StatusCode, took: Duration) {
        self.count_if_refused(status);
        let mut stats = self.routes[index].lock();
        *stats.statuses.entry(status.as_u16()).or_default() += 1;
        stats.seconds.add(took.as_secs_f64());
    }

    /// Counts what is not a response of a route: an element of a batch, or bytes that are not HTTP.
    pub fn count_if_refused(&self, status: StatusCode) {
        if let Some(index) = REFUSALS.iter().position(|refusal| status == *refusal) {
            self.refusals[index].fetch_add(1, Relaxed);
        }
    }

    pub(super) fn figures(&self) -> Vec<Figure> {
        let mut requests = Figure::counter("http_requests", "Answers over HTTP.");
        let mut seconds = Figure::histogram(
            "http_request_seconds",
            "Time from a request's headers to its answer.",
        );
        for (route, stats) in ROUTES.into_iter().zip(&self.routes) {
            let stats = stats.lock().clone();
            for (status, count) in stats.statuses {
                let labels = [("route", route), ("status", &status.to_string())];
                requests = requests.series(&labels, count as f64);
            }
            seconds = seconds.distribution(&[("route", route)], stats.seconds);
        }
        let help = "Requests and elements of batches that were malformed, not allowed or over a rate limit.";
        let mut refused = Figure::counter("refused", help);
        for (status, count) in REFUSALS.iter().zip(&self.refusals) {
            refused =
                refused.series(&[("status", &status.to_string())], count.load(Relaxed) as f64);
        }
        vec![requests, seconds, refused]
    }
}
