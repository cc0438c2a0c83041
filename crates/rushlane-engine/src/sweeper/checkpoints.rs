//! Finds entries that no lane is checkpointing, as after a crash, and wakes their books.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::StreamExt;
use rushlane_core::Book;
use tokio::time::{Instant, sleep};

use super::CONCURRENT_BOOKS;
use crate::Lanes;
use crate::retry::Patience;
use crate::store::{BookId, Progress};

const PERIOD: Duration = Duration::from_secs(2);
/// Longer than a live lane holds its checkpoint back in a burst.
const ABANDONED_AFTER: Duration = Duration::from_secs(5);
/// Most sweeps cost little, because they look only at books with an entry this recent.
const RECENT: Duration = Duration::from_secs(15);
const FULL_SWEEP_PERIOD: Duration = Duration::from_secs(60);

pub(crate) async fn run<B: Book>(lanes: Lanes<B>) {
    let shared = &lanes.shared;
    // Books whose watermark is behind: where it stands, and since when.
    let mut behind = BTreeMap::<BookId, (u64, Instant)>::new();
    let mut last_full_sweep = None::<Instant>;
    loop {
        let is_first = last_full_sweep.is_none();
        let is_full = last_full_sweep.is_none_or(|last| last.elapsed() >= FULL_SWEEP_PERIOD);
        let since = (!is_full).then(|| shared.clock.now().minus(RECENT));
        let read = shared
            .call(Patience::BULK, |store, _| async move { store.progress(B::FAMILY, since).await });
        if let Ok(books) = read.await {
            let now = Instant::now();
            if is_full {
                last_full_sweep = Some(now);
            }
            let mut abandoned = Vec::new();
            let earlier = std::mem::take(&mut behind);
            for Progress { book, watermark, .. } in
                books.into_iter().filter(|book| book.watermark < book.head)
            {
                let stuck = earlier.get(&book).filter(|(seen, _)| *seen == watermark);
                let stuck_since = stuck.map_or(now, |(_, since)| *since);
                // A full sweep finds books that the next one will not look at again.
                if is_first || now - stuck_since >= ABANDONED_AFTER || is_full && stuck.is_none() {
                    abandoned.push(book.clone());
                }
                behind.insert(book, (watermark, stuck_since));
            }
            wake(&lanes, abandoned).await;
        }
        sleep(PERIOD).await;
    }
}

async fn wake<B: Book>(lanes: &Lanes<B>, books: Vec<BookId>) {
    // A lane that has caught up checkpoints by itself. If this fails, a later sweep tries again.
    let wake = |book: BookId| async move { _ = lanes.head(book.name()).await };
    futures_util::stream::iter(books).for_each_concurrent(CONCURRENT_BOOKS, wake).await;
}
