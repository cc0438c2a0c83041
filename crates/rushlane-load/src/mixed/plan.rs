//! The settings of a run.

use std::time::Duration;

use anyhow::ensure;

/// Every claim is remembered for the audit, in about 80 bytes.
const MAX_CLAIMS: u64 = 20_000_000;
/// The scheduler visits every request, even one that it cannot send, and must keep up with them.
const MAX_REQUESTS_PER_SECOND: u64 = 1_000_000;

/// The load of one run.
#[derive(Clone)]
pub struct Plan {
    /// The number of sales, each with one item.
    pub sales: u32,
    /// The units of each sale.
    pub stock: u64,
    /// Claims offered per second.
    pub rate: u64,
    /// Stock reads offered for each claim.
    pub reads_per_claim: u64,
    /// How long claims and reads are offered.
    pub duration: Duration,
    /// The time from a claim to its confirm.
    pub pay_after: Duration,
    /// How long an unpaid hold lasts.
    pub hold_seconds: u64,
    /// A request that is due while this many are in flight is not sent.
    pub max_in_flight: usize,
}

impl Plan {
    /// Fails if the settings contradict each other or exceed the generator's limits.
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(self.sales > 0 && self.rate > 0, "the sales and the rate must be at least 1");
        ensure!(
            self.hold() > self.pay_after,
            "a hold of {:?} would expire before its payment, which comes after {:?}",
            self.hold(),
            self.pay_after
        );
        ensure!(
            self.rate.saturating_mul(self.reads_per_claim + 1) <= MAX_REQUESTS_PER_SECOND,
            "claims and reads together may be at most {MAX_REQUESTS_PER_SECOND} a second"
        );
        ensure!(
            self.claims() <= MAX_CLAIMS,
            "the rate and the duration make {} claims, and a run may have at most {MAX_CLAIMS}",
            self.claims()
        );
        Ok(())
    }

    pub(super) fn claims(&self) -> u64 {
        (self.rate as f64 * self.duration.as_secs_f64()).ceil() as u64
    }

    pub(super) fn hold(&self) -> Duration {
        Duration::from_secs(self.hold_seconds)
    }
}
