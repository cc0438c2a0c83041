//! Limits that all lanes share.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// An amount, usually of bytes, that lanes share. A lane may use any amount while the total is within
/// the limit. It may always use its share, so that a busy book cannot starve quiet ones. The total
/// can therefore exceed the limit, by the shares of the lanes that were below theirs.
pub(crate) struct Budget {
    limit: usize,
    /// A lane's share is an equal part of the limit, divided by this.
    share_divisor: usize,
    used: AtomicUsize,
    meters: AtomicUsize,
    meters_in_use: AtomicUsize,
}

/// One lane's use of a [`Budget`].
pub(crate) struct Meter {
    budget: Arc<Budget>,
    used: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Self::with_share_divisor(limit, 1)
    }

    pub fn with_share_divisor(limit: usize, share_divisor: usize) -> Arc<Self> {
        let [used, meters, meters_in_use] = Default::default();
        Arc::new(Self { limit, share_divisor, used, meters, meters_in_use })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// The number of meters that use any bytes.
    pub fn meters_in_use(&self) -> usize {
        self.meters_in_use.load(Relaxed)
    }

    pub fn share_used(&self) -> f64 {
        self.used.load(Relaxed) as f64 / self.limit.max(1) as f64
    }

    pub fn meter(self: &Arc<Self>) -> Meter {
        self.meters.fetch_add(1, Relaxed);
        Meter { budget: Arc::clone(self), used: 0 }
    }
}

impl Meter {
    pub fn used(&self) -> usize {
        self.used
    }

    pub fn add(&mut self, bytes: usize) {
        self.set_used(self.used + bytes);
        self.budget.used.fetch_add(bytes, Relaxed);
    }

    /// Like [`Meter::add`], unless the total would pass the limit. Says whether it added.
    pub fn try_add(&mut self, bytes: usize) -> bool {
        let fits = |used: usize| Some(used + bytes).filter(|total| *total <= self.budget.limit);
        let has_added = self.budget.used.fetch_update(Relaxed, Relaxed, fits).is_ok();
        self.set_used(self.used + if has_added { bytes } else { 0 });
        has_added
    }

    /// A new meter of the same budget.
    pub fn sibling(&self) -> Self {
        self.budget.meter()
    }

    pub fn remove(&mut self, bytes: usize) {
        self.set_used(self.used - bytes);
        self.budget.used.fetch_sub(bytes, Relaxed);
    }

    pub fn set(&mut self, amount: usize) {
        match amount.cmp(&self.used) {
            Ordering::Greater => self.add(amount - self.used),
            Ordering::Less => self.remove(self.used - amount),
            Ordering::Equal => {}
        }
    }

    pub fn is_full(&self) -> bool {
        self.exceeds(self.budget.limit)
    }

    pub fn is_twice_full(&self) -> bool {
        self.exceeds(self.budget.limit.saturating_mul(2))
    }

    pub fn is_nearly_full(&self) -> bool {
        self.exceeds(self.budget.limit / 4 * 3)
    }

    fn set_used(&mut self, used: usize) {
        match (std::mem::replace(&mut self.used, used), used) {
            (0, 1..) => _ = self.budget.meters_in_use.fetch_add(1, Relaxed),
            (1.., 0) => _ = self.budget.meters_in_use.fetch_sub(1, Relaxed),
            _ => {}
        }
    }

    fn exceeds(&self, limit: usize) -> bool {
        self.budget.used.load(Relaxed) > limit
            && self.used > limit / self.budget.share_divisor / self.budget.meters.load(Relaxed)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.remove(self.used);
        self.budget.meters.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hot_lane_may_use_everything_but_leaves_others_their_share() {
        let budget = Budget::new(100);
        let (mut hot, mut quiet) = (budget.meter(), budget.meter());
        hot.add(100);
        assert!(!hot.is_full());
        quiet.add(50);
        assert!(hot.is_full() && !quiet.is_full());
        quiet.add(1);
        assert!(quiet.is_full());
        drop(hot);
        assert!(!quiet.is_full());
    }
}
