//! The background task that copies entries' records into plain collections, while the lane goes on
//! serving.
//!
//! Any instance may checkpoint at any time (invariant 4). The lease only keeps several instances
//! from doing the same work, because a duplicate insert costs much more than a new one.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::Error;
use crate::book_store::BookStore;
use crate::cache::Round;
use crate::checkpoint_load::RoundPermit;
use crate::permit::hold_for;
use crate::store::{Alarm, Link, Status, StoreError};

/// The lease is short, because at the lag bound every instance waits for its holder.
const LEASE: Duration = Duration::from_millis(350);
const LEASE_RENEWAL: Duration = Duration::from_millis(100);
/// Renewing the lease of a smaller round would cost more than saving it twice.
const MIN_RECORDS_TO_RENEW: usize = 200;
/// A step that takes longer probably waits for a shard that is down. It gives up its permit, so that
/// other books can be checkpointed.
const PERMIT_HELD_FOR_LEASE: Duration = Duration::from_secs(1);
const PERMIT_HELD_FOR_SAVE: Duration = Duration::from_secs(8);

pub(super) struct Checkpointer {
    pub holder: i64,
    pub running: Option<AbortOnDropHandle<Result<CheckpointStep, Error>>>,
    pub finished: Option<Result<CheckpointStep, Error>>,
    pub not_before: Instant,
    pub is_failing: bool,
}

/// The result of a background step. A round first requests the lease, and then saves its records.
pub(super) enum CheckpointStep {
    /// A lease that was won comes with the instance's permission to save.
    LeaseRequested {
        permit: Option<RoundPermit>,
        status: Status,
    },
    Saved(Round),
}

impl Checkpointer {
    pub fn new(holder: i64) -> Self {
        Self {
            holder,
            running: None,
            finished: None,
            not_before: Instant::now(),
            is_failing: false,
        }
    }

    pub fn cancel(&mut self) {
        (self.running, self.finished) = (None, None);
    }

    /// Resolves when the running step ends, and never if none is running.
    pub async fn step_done(&mut self) {
        let Some(running) = &mut self.running else { return std::future::pending().await };
        let result = running.await;
        self.running = None;
        self.finished =
            Some(result.unwrap_or_else(|panic| Err(Error::StoreUnavailable(panic.to_string()))));
    }

    pub fn start(
        &mut self,
        step: impl Future<Output = Result<CheckpointStep, Error>> + Send + 'static,
    ) {
        self.running = Some(AbortOnDropHandle::new(tokio::spawn(step)));
    }
}

/// Waits until the instance has room for a round of the unsaved `records`, and then asks for the lease.
pub(super) async fn request_lease(
    store: BookStore,
    holder: i64,
    records: impl Fn() -> usize + Sync,
) -> Result<CheckpointStep, Error> {
    let request = async {
        let won = store.lease(holder, LEASE).await?;
        let status = match store.status_unless_stopped().await? {
            Some(status) => status,
            None => store.register().await.map(|()| Status::default())?,
        };
        Ok::<_, Error>((won, status))
    };
    let admit = || store.shared.checkpoints.admit(&records);
    let (requested, permit) = hold_for(admit().await, PERMIT_HELD_FOR_LEASE, pin!(request)).await;
    let (won, status) = requested?;
    let permit = match permit {
        None if won => Some(admit().await),
        permit => permit.filter(|_| won),
    };
    Ok(CheckpointStep::LeaseRequested { permit, status })
}

pub(super) async fn save(
    store: BookStore,
    holder: i64,
    head: Link,
    round: Round,
    was_refused: bool,
    permit: RoundPermit,
) -> Result<CheckpointStep, Error> {
    let write = async {
        // The watermark must not pass a gap, because a lane that opens later starts at the
        // watermark and would never notice the gap.
        store.check_chain(&round.links).await?;
        if head.n > round.through {
            // The round holds each record's newest version, which may come from a later entry. A
            // restore may have removed that entry, so the head is checked too.
            store.check_chain(&[head]).await?;
        }
        let saves = round.changes.iter().map(|(kind, changes)| store.save(kind, changes));
        let saved = try_join_all(saves).await;
        match &saved {
            Err(StoreError::Refused(cause)) => {
                store.set_alarm(Alarm::CheckpointRefused, Some(cause)).await?;
            }
            Ok(_) if was_refused => store.set_alarm(Alarm::CheckpointRefused, None).await?,
            _ => {}
        }
        saved?;
        store.raise_watermark(round.through).await
    };
    let write = Box::pin(write);
    let records: usize = round.changes.iter().map(|(_, changes)| changes.len()).sum();
    tokio::select! {
        biased;
        (written, _) = hold_for(permit, PERMIT_HELD_FOR_SAVE, write) => written?,
        never = keep_lease(&store, holder), if records >= MIN_RECORDS_TO_RENEW => match never {},
    }
    Ok(CheckpointStep::Saved(round))
}

async fn keep_lease(store: &BookStore, holder: i64) -> Infallible {
    loop {
        sleep(LEASE_RENEWAL).await;
        // Losing the lease only causes duplicate work, so the round continues either way.
        _ = store.lease(holder, LEASE).await;
    }
}
