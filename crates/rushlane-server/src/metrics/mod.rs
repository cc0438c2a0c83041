//! Metrics for Prometheus. The number of series is bounded, because no label comes from a request
//! and only faults, which are few, are labelled with a book.

mod engine;
mod figure;
mod http;
mod relays;

pub use figure::{Figure, encode_figures};
pub use http::{HttpMetrics, RouteClass};
pub use relays::relay_figures;

use rushlane::Rushlane;
use rushlane::relay::Relay;

pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Everything that `serve` reports, in the OpenMetrics text format.
pub fn text(http: &HttpMetrics, rushlane: &Rushlane, relays: &[Relay]) -> String {
    let figures = [http.figures(), engine::figures(rushlane.metrics()), relay_figures(relays)];
    encode_figures(figures.into_iter().flatten().collect())
}
