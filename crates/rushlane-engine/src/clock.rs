//! The store's clock, followed locally, so that instances agree on when a sale opens.

use std::time::Duration;

use parking_lot::Mutex;
use rushlane_core::Millis;
use tokio::time::Instant;

use crate::Store;
use crate::store::StoreResult;

/// A reading is only as exact as its round trip is short.
const MAX_ROUND_TRIP: Duration = Duration::from_millis(250);

pub(crate) struct Clock(Mutex<Reading>);

pub(crate) struct Reading {
    store_time: Millis,
    taken: Instant,
    round_trip: Duration,
}

impl Reading {
    pub async fn take(store: &dyn Store) -> StoreResult<Self> {
        let asked = Instant::now();
        let store_time = store.now().await?;
        // Dating the reading at its arrival can make the clock late, but never early.
        Ok(Self { store_time, taken: Instant::now(), round_trip: asked.elapsed() })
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

    pub fn adjust(&self, reading: Reading) {
        let mut current = self.0.lock();
        if reading.round_trip <= MAX_ROUND_TRIP.max(current.round_trip) {
            *current = reading;
        }
    }
}
