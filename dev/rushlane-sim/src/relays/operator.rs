//! What an operator does to a running relay, from any instance.

use std::sync::Arc;

use parking_lot::Mutex;
use rushlane_engine::relay::Relay;

use super::log::{Log, Replay};
use super::receiver::Resender;
use crate::data::Time;

/// Records the end of a replay when it is dropped, which also happens if the instance crashes.
struct ReplayGuard(Arc<Mutex<Log>>, usize);

impl Drop for ReplayGuard {
    fn drop(&mut self) {
        let mut log = self.0.lock();
        log.replays[self.1].ended = log.now;
    }
}

/// Moves the position in one book, back or forward.
pub async fn replay(relay: Relay, log: Arc<Mutex<Log>>, book: String, cursor: String) {
    let relay = relay.books([&book]).expect("a book of the relay's family");
    let guard = {
        let mut entries = log.lock();
        let (cursor, started, ended) = (cursor.clone(), entries.now, Time::MAX);
        entries.replays.push(Replay { book, cursor, started, ended, has_succeeded: false });
        ReplayGuard(Arc::clone(&log), entries.replays.len() - 1)
    };
    if relay.replay_from(&cursor).await == Ok(1) {
        let mut log = log.lock();
        log.count("replay");
        log.replays[guard.1].has_succeeded = true;
    }
}

/// Sends everything that is set aside once more.
pub async fn resend(relay: Relay, log: Arc<Mutex<Log>>) {
    for event in relay.set_aside().await.unwrap_or_default() {
        _ = relay.resend(&event, &Resender(Arc::clone(&log))).await;
    }
}
