//! Passes a caller's trace to the lane, without a parameter on every call.

use rushlane_core::TraceParent;

tokio::task_local! {
    static CURRENT: Option<TraceParent>;
}

/// Runs `calls` as a part of a trace. Every event that they cause has it as its
/// [`traceparent`](rushlane_core::Event::traceparent). Tasks that `calls` spawns do not inherit it.
pub fn traced<F: Future>(trace: Option<TraceParent>, calls: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(trace, calls)
}

pub(crate) fn current() -> Option<TraceParent> {
    CURRENT.try_with(Clone::clone).unwrap_or_default()
}
