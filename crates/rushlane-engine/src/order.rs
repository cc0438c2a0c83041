//! The order in which a lane takes its jobs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{join_all, maybe_done};
use tokio::sync::Notify;

/// Each class of jobs has its own queue, so that one class cannot use up the capacity of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    /// Confirms, refunds and admin calls. They go first.
    Urgent,
    Read,
    /// Claims and transfers.
    Attempt,
}

tokio::task_local! {
    /// While [`in_order`] starts its calls: their lanes, by the address of each one's `arrival`.
    static LANES: RefCell<HashMap<usize, UsedLane>>;
}

/// A lane for which [`in_order`] has queued a job. It is woken once all calls have been started, so
/// that its jobs share one entry.
struct UsedLane {
    latest_queue: Class,
    arrival: Arc<Notify>,
}

impl Drop for UsedLane {
    fn drop(&mut self) {
        self.arrival.notify_one();
    }
}

/// Runs `calls` concurrently, and returns their results in order. Calls on the same book take effect
/// in the order given, and each succeeds or fails on its own.
///
/// Without this function, a confirm overtakes the claims that are waiting, even its own. The order
/// covers writes and reads of one record, provided that a call awaits nothing else before them.
pub async fn in_order<F: Future>(calls: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut calls = Vec::from_iter(calls.into_iter().map(|call| Box::pin(maybe_done(call))));
    // A call queues its job when it is first polled.
    LANES.sync_scope(RefCell::default(), || {
        calls.iter_mut().for_each(|call| _ = call.now_or_never());
    });
    let finish = calls.into_iter().map(|mut call| async move {
        call.as_mut().await;
        call.as_mut().take_output().expect("the call has ended")
    });
    join_all(finish).await
}

/// Chooses the queue for a job of the lane that waits on `arrival`. That is the queue of the job's
/// class, unless the job would then overtake an earlier call of [`in_order`].
pub(crate) fn choose_queue(arrival: &Arc<Notify>, class: Class) -> Class {
    let choose = |lanes: &RefCell<HashMap<_, _>>| {
        let mut lanes = lanes.borrow_mut();
        let first = || UsedLane { latest_queue: class, arrival: Arc::clone(arrival) };
        let lane = lanes.entry(Arc::as_ptr(arrival).addr()).or_insert_with(first);
        lane.latest_queue = lane.latest_queue.max(class);
        lane.latest_queue
    };
    LANES.try_with(choose).unwrap_or(class)
}

/// Wakes a lane whose jobs have been queued, unless [`in_order`] will do so.
pub(crate) fn wake(arrival: &Notify) {
    if LANES.try_with(|_| ()).is_err() {
        arrival.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::Class::{Attempt, Read, Urgent};
    use super::*;

    #[tokio::test]
    async fn a_job_keeps_its_priority_unless_it_would_overtake_an_earlier_one_of_its_book() {
        let [a, b] = [(); 2].map(|()| Arc::new(Notify::new()));
        let jobs = [(&a, Read), (&a, Urgent), (&a, Attempt), (&a, Read), (&b, Urgent), (&b, Read)];
        let queues = in_order(jobs.map(|(lane, class)| async move { choose_queue(lane, class) }));
        assert_eq!(queues.await, [Read, Read, Attempt, Attempt, Urgent, Read]);
        assert!(a.notified().now_or_never().is_some() && b.notified().now_or_never().is_some());
        assert_eq!(choose_queue(&a, Urgent), Urgent);
    }
}
