//! The metrics of lanes, of the store and of background work.

use rushlane::{Fault, Metrics};

use super::figure::Figure;

pub fn figures(it: Metrics) -> Vec<Figure> {
    let mut outcomes = Figure::counter("outcomes", "Claims and transfers by outcome.");
    for ((family, outcome), count) in it.outcomes {
        outcomes = outcomes.series(&[("family", family), ("outcome", outcome)], count as f64);
    }
    let mut faults = Figure::gauge("fault", "1 for each fault that needs an operator.");
    for Fault { book, kind, cause, .. } in &it.faults {
        let labels = [("book", book.as_str()), ("kind", kind.code()), ("cause", cause)];
        faults = faults.series(&labels, 1.0);
    }
    vec![
        outcomes,
        Figure::histogram("batch_size", "Requests per journal entry.")
            .distribution(&[], it.batch_size),
        Figure::histogram("append_seconds", "Time until a journal entry was durable.")
            .distribution(&[], it.append_seconds),
        Figure::histogram("pool_wait_seconds", "Time spent waiting for a connection to MongoDB.")
            .distribution(&[], it.pool_wait_seconds),
        Figure::counter("conflicts", "Entries whose number another instance took first.")
            .value(it.conflicts as f64),
        Figure::counter("store_retries", "Calls to the store that were made again.")
            .value(it.store_retries as f64),
        Figure::gauge("open_books", "Books with an open lane.").value(it.open_books as f64),
        Figure::gauge("queue_depth", "Requests that wait for a lane, by weight.")
            .value(it.queued as f64),
        Figure::gauge(
            "checkpoint_lag_seconds",
            "Age of the oldest entry that is not checkpointed.",
        )
        .value(it.checkpoint_lag.as_secs_f64()),
        Figure::gauge("checkpoint_lag_ratio", "At 1, writes slow to the checkpoint's pace.")
            .value(it.checkpoint_lag_share),
        Figure::gauge("expiry_lag_seconds", "How long a hold may be overdue and not yet ended.")
            .value(it.expiry_lag.as_secs_f64()),
        faults,
    ]
}
