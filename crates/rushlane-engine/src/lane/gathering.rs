//! Sharing one check of the head among more of a crowd that is being refused.
//!
//! A linearizable read costs the store a disk flush. Back to back, as after a sell-out, those reads
//! would take a third of a core from the store, and from every book on it.

use std::time::Duration;

use rushlane_core::Book;
use tokio::time::{Instant, sleep};

use super::Lane;
use super::callers::Wait;

/// A batch is a crowd from this fraction of the largest on.
const CROWD_FRACTION: usize = 256;
/// The longest time from one check to the next.
const PERIOD: Duration = Duration::from_millis(16);
/// Gathering ends once nobody has come for this long.
const LULL: Duration = Duration::from_millis(2);

impl<B: Book> Lane<B> {
    /// Notes that the batch changes nothing, and that its check begins.
    pub(super) fn note_check(&mut self) {
        let config = &self.store.shared.config;
        let is_crowd = self.callers.batch.len() >= config.batch_weight / CROWD_FRACTION;
        self.gather_until = is_crowd.then(|| Instant::now() + PERIOD.min(config.max_wait / 16));
    }

    /// After a crowd that changed nothing, waits for as long as more of it keeps arriving.
    pub(super) async fn gather(&mut self) {
        let Some(until) = self.gather_until.take() else { return };
        let (full, mut before) = (self.store.shared.config.batch_weight, 0);
        while Instant::now() < until {
            let [urgent, waiting] = self.callers.mailbox.weights();
            if urgent > 0 || waiting <= before || waiting >= full {
                break;
            }
            before = waiting;
            self.callers.during(Wait::Others, sleep(LULL)).await;
        }
    }
}
