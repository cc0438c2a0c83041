//! Delays the next batch briefly after a large batch that changed nothing, so that more requests
//! share one check of the head.
//!
//! That check is a linearizable read, which costs the store a disk flush. After a sell-out, such
//! reads would run back to back and take a third of a core from the store, which slows every book
//! on it.

use std::sync::Arc;
use std::time::Duration;

use rushlane_core::Book;
use tokio::time::{Instant, sleep_until};

use super::requests::Wait;
use super::state::Lane;
use crate::mailbox::Mailbox;

/// A batch counts as large once it reaches this fraction of the maximum size.
const LARGE_BATCH_FRACTION: usize = 256;
/// Lingering ends at most this long after the previous check began.
const PERIOD: Duration = Duration::from_millis(16);
/// Lingering ends once no job has arrived for this long.
const QUIET_PERIOD: Duration = Duration::from_millis(2);

impl<B: Book> Lane<B> {
    /// Decides whether to linger after a batch that changed nothing. `began` is when its check of
    /// the head began.
    pub(super) fn plan_linger(&mut self, began: Instant) {
        let config = &self.store.shared.config;
        let is_large = self.requests.batch.len() >= config.batch_weight / LARGE_BATCH_FRACTION;
        self.linger_until = is_large.then(|| began + PERIOD.min(config.max_wait / 16));
    }

    pub(super) async fn linger(&mut self) {
        if let Some(until) = self.linger_until.take() {
            let (mailbox, full) =
                (Arc::clone(&self.requests.mailbox), self.store.shared.config.batch_weight);
            self.requests
                .wait_for(Wait::Queueing, wait_while_jobs_arrive(&mailbox, full, until))
                .await;
        }
    }
}

/// Waits while jobs keep arriving. An urgent job, a full batch or the time `until` ends the wait.
async fn wait_while_jobs_arrive<B: Book>(mailbox: &Mailbox<B>, full: usize, until: Instant) {
    let mut before = 0;
    while Instant::now() < until {
        let [urgent, waiting] = mailbox.weights();
        if urgent > 0 || waiting <= before || waiting >= full {
            break;
        }
        before = waiting;
        sleep_until(until.min(Instant::now() + QUIET_PERIOD)).await;
    }
}

#[cfg(test)]
mod tests {
    use rushlane_core::hold::Settlement;
    use rushlane_core::sale::{Command, NewClaim, SaleBook};
    use tokio::time::sleep;

    use super::*;
    use crate::Config;
    use crate::mailbox::{Job, Request};
    use crate::queue_limit::QueueLimit;

    /// Each letter is a millisecond in which a claim, a settlement or nothing arrives.
    #[tokio::test(start_paused = true)]
    async fn lingering_ends_at_a_pause_a_settlement_a_full_batch_or_the_time_limit() {
        let stream = "c".repeat(30);
        for (arrivals, full, millis) in [
            (".c", 99, 0),
            ("c", 99, 2),
            ("ccccc", 99, 6),
            ("cccscccc", 99, 4),
            (&stream, 8, 8),
            (&stream, 99, 15),
        ] {
            let limit = Arc::new(QueueLimit::new(&Config::default()));
            let mailbox = Mailbox::<SaleBook>::new(Arc::default(), limit, Duration::ZERO);
            let start = Instant::now();
            let arrive = async {
                for letter in arrivals.chars() {
                    let command = match letter {
                        'c' => Command::claim("s", "1".into(), NewClaim::one("u", "x")).ok(),
                        's' => Command::settle("s", "1", Settlement::Confirm).ok(),
                        _ => None,
                    };
                    let job = command.map(|it| Job::new(Request::Command(it), start).0);
                    mailbox.push(job.into_iter(), 999);
                    sleep(Duration::from_millis(1)).await;
                }
            };
            let linger = async {
                wait_while_jobs_arrive(&mailbox, full, start + Duration::from_millis(15)).await;
                start.elapsed().as_millis()
            };
            assert_eq!(tokio::join!(biased; arrive, linger).1, millis, "{arrivals}");
        }
    }
}
