//! Finds entries that no lane is checkpointing, for example after a crash, and opens lanes for
//! their books.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::StreamExt;
use rushlane_core::Book;
use tokio::time::{Instant, sleep};

use super::concurrent_books;
use crate::Lanes;
use crate::poll_schedule::{LookbackSchedule, Periodic, scope};
use crate::retry::RetryPolicy;
use crate::store::{BookId, Progress};

/// Sweeps are frequent, because such entries may contain holds that last only one second, and only
/// a lane can expire those in time.
const PERIOD: Duration = Duration::from_millis(250);
/// A running lane moves its head or its watermark within this time, unless its instance is busy.
const ABANDONED_AFTER: Duration = Duration::from_millis(450);
const LOOKBACK: LookbackSchedule =
    LookbackSchedule::new(Periodic::millis(5_000), Periodic::millis(60_000));

pub(crate) async fn run<B: Book>(lanes: Lanes<B>) {
    let shared = &lanes.shared;
    // The books whose watermark is behind their head. Each has its head and watermark, and the time
    // since which those have not changed.
    let mut behind = BTreeMap::<BookId, ([u64; 2], Instant)>::new();
    let (mut lookback, mut is_first) = (LOOKBACK, true);
    loop {
        // The schedule advances only if the sweep succeeds, so that a repeat looks back just as
        // far.
        let mut next_lookback = lookback;
        let scope = scope(next_lookback.at(Instant::now()), shared.clock.now());
        let read = shared.call(RetryPolicy::BULK, |store, _| {
            let scope = scope.clone();
            async move { store.progress(B::FAMILY, scope).await }
        });
        if let Ok(books) = read.await {
            next_lookback.note_books(&scope, books.len());
            let (now, mut earlier) = (Instant::now(), std::mem::take(&mut behind));
            let mut abandoned = Vec::new();
            for Progress { book, head, watermark } in books {
                let stuck = earlier.remove(&book).filter(|(seen, _)| *seen == [head, watermark]);
                let stuck_since = stuck.map_or(now, |(_, since)| since);
                let own_head = || lanes.mailbox(book.name()).map_or(0, |it| it.backlog.lock().head);
                if watermark < head && own_head() < head {
                    if is_first || now - stuck_since >= ABANDONED_AFTER {
                        abandoned.push(book.clone());
                    }
                    behind.insert(book, ([head, watermark], stuck_since));
                }
            }
            // These books were behind in the last sweep, and their entries are too old for this
            // sweep to see.
            abandoned.extend(earlier.into_keys());
            wake(&lanes, abandoned).await;
            (lookback, is_first) = (next_lookback, false);
        }
        sleep(lookback.pause(PERIOD)).await;
    }
}

async fn wake<B: Book>(lanes: &Lanes<B>, books: Vec<BookId>) {
    // A lane that has caught up checkpoints by itself. If this fails, a later sweep tries again.
    let wake = |book: BookId| async move { _ = lanes.head(book.name()).await };
    let at_once = concurrent_books(&lanes.shared.config);
    futures_util::stream::iter(books).for_each_concurrent(at_once, wake).await;
}
