//! The memory budget for large request bodies.
//!
//! When the budget is used up, some request must be refused. The server evicts the unfinished
//! upload that has gone longest without progress, so a slow or stalled upload never blocks one that
//! is still arriving.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};

/// An upload counts as making progress each time this much arrives, so a very slow one counts as
/// stalled.
const PROGRESS_BYTES: usize = 16 << 10;

pub struct UploadBudget {
    /// One permit per byte.
    bytes: Arc<Semaphore>,
    unfinished: Mutex<Unfinished>,
}

#[derive(Default)]
struct Unfinished {
    /// The key is the value of `clock` when the upload last made progress.
    shares: BTreeMap<u64, Share>,
    clock: u64,
}

/// One upload's part of the budget. Dropping it frees the bytes and tells the upload to stop.
struct Share {
    bytes: OwnedSemaphorePermit,
    _evict: DropGuard,
}

/// One body that is arriving. Dropping it frees its share of the budget.
pub struct Upload<'a> {
    budget: &'a UploadBudget,
    key: u64,
    evicted: CancellationToken,
}

/// The upload has lost its share of the budget, or could not enlarge it.
pub struct Evicted;

impl UploadBudget {
    /// All large bodies that are arriving or being served share `bytes`.
    pub fn new(bytes: usize) -> Self {
        Self { bytes: Arc::new(Semaphore::new(bytes)), unfinished: Mutex::default() }
    }

    pub fn begin(&self) -> Upload<'_> {
        let evicted = CancellationToken::new();
        let bytes = self.try_take(0).expect("the semaphore is never closed");
        let share = Share { bytes, _evict: evicted.clone().drop_guard() };
        Upload { budget: self, key: self.unfinished.lock().push(share), evicted }
    }

    fn try_take(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.bytes).try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }
}

impl Unfinished {
    fn push(&mut self, share: Share) -> u64 {
        self.clock += 1;
        self.shares.insert(self.clock, share);
        self.clock
    }
}

impl Upload<'_> {
    /// Grows the share to `length` bytes, evicting slower uploads if necessary.
    pub fn grow_to(&mut self, length: usize) -> Result<(), Evicted> {
        let mut unfinished = self.budget.unfinished.lock();
        let mut share = unfinished.shares.remove(&self.key).ok_or(Evicted)?;
        let held = share.bytes.num_permits();
        let has_progressed = length / PROGRESS_BYTES > held / PROGRESS_BYTES;
        let more = loop {
            if let Some(more) = self.budget.try_take(length - held) {
                break more;
            }
            let slowest = unfinished.shares.first_entry();
            slowest.filter(|it| has_progressed || *it.key() < self.key).ok_or(Evicted)?.remove();
        };
        share.bytes.merge(more);
        if has_progressed {
            self.key = unfinished.push(share);
        } else {
            unfinished.shares.insert(self.key, share);
        }
        Ok(())
    }

    /// Waits until another upload has evicted this one.
    pub async fn evicted(&self) {
        self.evicted.cancelled().await;
    }

    /// Returns the permit for the whole body, which can no longer be evicted.
    pub fn finish(self) -> Result<OwnedSemaphorePermit, Evicted> {
        let share = self.budget.unfinished.lock().shares.remove(&self.key);
        Ok(share.ok_or(Evicted)?.bytes)
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        self.budget.unfinished.lock().shares.remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET_BYTES: usize = 32 << 20;
    const QUARTER: usize = BUDGET_BYTES / 4;

    fn upload(budget: &UploadBudget, length: usize) -> Upload<'_> {
        let mut upload = budget.begin();
        assert!(upload.grow_to(length).is_ok());
        upload
    }

    #[test]
    fn only_the_upload_that_is_longest_without_progress_is_evicted() {
        let budget = UploadBudget::new(BUDGET_BYTES);
        let mut uploads = [(); 4].map(|()| upload(&budget, QUARTER - PROGRESS_BYTES));
        assert!(uploads[0].grow_to(QUARTER).is_ok());
        // Less than `PROGRESS_BYTES` does not count as progress.
        assert!(uploads[1].grow_to(QUARTER - 1).is_ok());
        let _new = upload(&budget, QUARTER);
        assert_eq!(uploads.map(|it| it.finish().is_ok()), [true, false, true, true]);
    }

    #[test]
    fn a_slow_upload_evicts_no_faster_one_and_a_finished_body_keeps_its_share() {
        let budget = UploadBudget::new(BUDGET_BYTES);
        let (mut slow, fast) = (upload(&budget, QUARTER), upload(&budget, 3 * QUARTER));
        assert!(slow.grow_to(QUARTER + 1).is_err());
        let served = fast.finish().ok().unwrap();
        assert!(budget.begin().grow_to(QUARTER + 1).is_err());
        drop(served);
        upload(&budget, BUDGET_BYTES);
    }
}
