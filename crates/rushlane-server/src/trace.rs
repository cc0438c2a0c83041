//! Reads a request's W3C `traceparent`, and logs the calls of sampled traces.

use std::convert::Infallible;
use std::time::Instant;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use rushlane::TraceParent;
use tracing::Level;

/// The standard says to ignore an invalid header, and also several of them.
pub fn of_request(headers: &HeaderMap) -> Option<TraceParent> {
    let mut values = headers.get_all("traceparent").iter();
    let only = values.next().filter(|_| values.next().is_none())?;
    TraceParent::parse(only.to_str().ok()?)
}

/// An extractor of the request's trace.
pub struct Traced(pub Option<TraceParent>);

impl<S: Sync> FromRequestParts<S> for Traced {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(of_request(&parts.headers)))
    }
}

/// A call that is logged when it ends.
pub struct LoggedCall {
    trace: TraceParent,
    method: Method,
    path: String,
    began: Instant,
}

impl LoggedCall {
    /// Returns `None` unless the trace is sampled and traces are logged.
    pub fn begin(trace: Option<&TraceParent>, method: &Method, path: &str) -> Option<Box<Self>> {
        let is_logged = || tracing::enabled!(target: "rushlane::trace", Level::DEBUG);
        let trace = trace.filter(|trace| trace.is_sampled() && is_logged())?.clone();
        Some(Box::new(Self {
            trace,
            method: method.clone(),
            path: path.to_owned(),
            began: Instant::now(),
        }))
    }

    pub fn end(&self, status: StatusCode) {
        tracing::debug!(
            target: "rushlane::trace",
            trace_id = self.trace.trace_id(),
            method = self.method.as_str(),
            path = self.path,
            status = status.as_u16(),
            took_ms = self.began.elapsed().as_millis() as u64,
            "answered"
        );
    }
}
