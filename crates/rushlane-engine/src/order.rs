//! The order in which a lane takes its jobs.

use std::cell::RefCell;
use std::collections::HashMap;

use futures_util::FutureExt;
use futures_util::future::{join_all, maybe_done};

/// Each class of jobs has its own queue, so that one class cannot use up the capacity of another.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Class {
    /// Confirms, refunds and admin calls. They go first.
    Urgent,
    Read,
    /// Claims and transfers.
    Attempt,
}

tokio::task_local! {
    /// While [`in_order`] starts its calls: the queue of the latest job, by the address of its mailbox.
    static LATEST_QUEUES: RefCell<HashMap<usize, Class>>;
}

/// Runs `calls` concurrently, and returns their results in order. Calls on the same book take effect
/// in the order given, and each succeeds or fails on its own.
///
/// Without this function, a confirm overtakes the claims that are waiting, even its own. The order
/// covers writes and reads of one record, provided that a call awaits nothing else before them.
pub async fn in_order<F: Future>(calls: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut calls = Vec::from_iter(calls.into_iter().map(|call| Box::pin(maybe_done(call))));
    // A call queues its job when it is first polled.
    LATEST_QUEUES.sync_scope(RefCell::default(), || {
        calls.iter_mut().for_each(|call| _ = call.now_or_never());
    });
    let finish = calls.into_iter().map(|mut call| async move {
        call.as_mut().await;
        call.as_mut().take_output().expect("the call has ended")
    });
    join_all(finish).await
}

/// Chooses the queue for a job of the mailbox at this address. That is the queue of the job's class,
/// unless the job would then overtake an earlier call of [`in_order`].
pub(crate) fn choose_queue(mailbox: usize, class: Class) -> Class {
    let choose = |latest: &RefCell<HashMap<_, _>>| {
        let follow = |queue: &mut Class| {
            // Writes stay out of the queue of reads, which the checkpoint's lag does not hold back.
            *queue = if class >= *queue { class } else { Class::Attempt };
        };
        *latest.borrow_mut().entry(mailbox).and_modify(follow).or_insert(class)
    };
    LATEST_QUEUES.try_with(choose).unwrap_or(class)
}

#[cfg(test)]
mod tests {
    use super::Class::{Attempt, Read, Urgent};
    use super::*;

    #[tokio::test]
    async fn a_job_keeps_its_priority_unless_it_would_overtake_an_earlier_one_of_its_book() {
        let jobs = [(1, Urgent), (1, Read), (1, Urgent), (1, Read), (2, Urgent), (2, Attempt)];
        let queues = in_order(jobs.map(|(book, class)| async move { choose_queue(book, class) }));
        assert_eq!(queues.await, [Urgent, Read, Attempt, Attempt, Urgent, Attempt]);
        assert_eq!(choose_queue(1, Urgent), Urgent);
    }
}
