//! A local copy of the store's clock, so that instances agree on when a sale opens.
//!
//! A clock that jumps ahead would end every sale and every hold, and that cannot be undone. A large
//! step of the store's clock is therefore adopted only if this machine's own clock confirms it.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use rushlane_core::Millis;
use tokio::time::Instant;

use crate::Store;
use crate::store::StoreResult;

/// Two times that are further apart than this disagree. Anything less is ordinary drift.
pub(crate) const MAX_DRIFT: Duration = Duration::from_secs(60);
/// This machine's clock may step this far, as after a suspend, and still confirm the store's.
const MAX_HOST_STEP: Duration = Duration::from_secs(24 * 3_600);
/// A reading can be off by its round trip. A slower one is ignored, unless the current reading was
/// at least as slow.
const MAX_ROUND_TRIP: Duration = Duration::from_millis(250);

pub(crate) struct Clock(Mutex<Reading>);

pub(crate) struct Reading {
    store_time: Millis,
    host_time: Option<Millis>,
    taken: Instant,
    round_trip: Duration,
}

impl Reading {
    pub async fn take(store: &dyn Store, host_clock: Option<fn() -> Millis>) -> StoreResult<Self> {
        let asked = Instant::now();
        let store_time = store.now().await?;
        let host_time = host_clock.map(|now| now());
        // Dating the reading at its arrival can make the clock late, but never early.
        Ok(Self { store_time, host_time, taken: Instant::now(), round_trip: asked.elapsed() })
    }

    /// Whether this machine's clock agrees with the store's, and has not jumped implausibly far
    /// itself since `earlier`.
    fn is_confirmed(&self, earlier: &Self) -> bool {
        self.host_time.zip(earlier.host_time).is_some_and(|(host_time, before)| {
            distance(host_time, self.store_time) <= MAX_DRIFT
                && distance(host_time, before.plus(self.taken - earlier.taken)) <= MAX_HOST_STEP
        })
    }
}

impl Clock {
    pub fn new(reading: Reading) -> Self {
        Self(Mutex::new(reading))
    }

    pub fn now(&self) -> Millis {
        let reading = self.0.lock();
        reading.store_time.plus(reading.taken.elapsed())
    }

    /// Whether `time` lies too far in the future to be explained by drift. It must do so by this
    /// machine's clock too, because otherwise the store's clock may simply be behind.
    pub fn is_far_in_future(&self, time: Millis) -> bool {
        let Reading { store_time, host_time, taken, .. } = *self.0.lock();
        let latest = host_time.map_or(store_time, |host_time| host_time.max(store_time));
        time.since(latest.plus(taken.elapsed())) > MAX_DRIFT
    }

    /// Adopts a new reading if it is plausible. An error says what is wrong with the clocks.
    pub fn adjust(&self, reading: Reading) -> Result<(), String> {
        let mut current = self.0.lock();
        let expected = current.store_time.plus(reading.taken - current.taken);
        if distance(reading.store_time, expected) > MAX_DRIFT && !reading.is_confirmed(&current) {
            return Err(format!(
                "the store's clock has jumped to {}, and this instance keeps its time of {}; set \
                 the store's clock right or, if it is right, restart this instance",
                Timestamp::from(reading.store_time),
                Timestamp::from(expected),
            ));
        }
        if reading.round_trip <= MAX_ROUND_TRIP.max(current.round_trip) {
            *current = reading;
        }
        drop(current);
        self.compare_with_host()
    }

    /// Returns an error if this machine's clock disagrees with the adopted reading of the store's.
    pub fn compare_with_host(&self) -> Result<(), String> {
        let Reading { store_time, host_time, .. } = *self.0.lock();
        match host_time.filter(|&host_time| distance(host_time, store_time) > MAX_DRIFT) {
            None => Ok(()),
            Some(host_time) => Err(format!(
                "sales and holds follow the store's clock, which says {}, but this machine's says \
                 {}; set the wrong one right",
                Timestamp::from(store_time),
                Timestamp::from(host_time),
            )),
        }
    }
}

fn distance(a: Millis, b: Millis) -> Duration {
    a.max(b).since(a.min(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600;
    const YEAR: i64 = 365 * 24 * HOUR;

    /// The store's clock and this machine's, in seconds.
    fn reading([store, host]: [i64; 2]) -> Reading {
        let (store_time, host_time) = (Millis(store * 1_000), Some(Millis(host * 1_000)));
        Reading { store_time, host_time, taken: Instant::now(), round_trip: Duration::ZERO }
    }

    #[tokio::test(start_paused = true)]
    async fn a_time_is_in_the_future_only_if_both_clocks_say_so() {
        let is_future = |clocks| Clock::new(reading(clocks)).is_far_in_future(Millis(HOUR * 1_000));
        assert_eq!([[0, 0], [0, HOUR], [HOUR, 0]].map(is_future), [true, false, false]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_large_step_is_adopted_only_if_this_machine_confirms_it() {
        for (case, first, second, adopted, is_reported) in [
            ("drift", [0, 0], [59, 0], 59, false),
            ("the store jumps ahead", [0, 0], [YEAR, 0], 0, true),
            ("the store jumps back", [0, 0], [-61, 0], 0, true),
            ("the store is set right", [YEAR, 0], [0, 0], 0, false),
            ("this machine was suspended", [0, 0], [9 * HOUR, 9 * HOUR], 9 * HOUR, false),
            ("a clock that both share jumps", [0, 0], [YEAR, YEAR], 0, true),
            ("only this machine jumps", [0, 0], [1, YEAR], 1, true),
        ] {
            let clock = Clock::new(reading(first));
            let is_wrong = clock.adjust(reading(second)).is_err();
            assert_eq!((clock.now().0 / 1_000, is_wrong), (adopted, is_reported), "{case}");
        }
    }
}
