//! Runs one copy of a relay. It stands by until it gets the lease, and delivers while it holds it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::dispatcher::Dispatcher;
use super::{Handler, Relay};

const LEASE: Duration = Duration::from_secs(2);
const LEASE_RENEWAL: Duration = Duration::from_millis(400);

impl Relay {
    /// Delivers until `stop` resolves or the instance closes, and retries through any outage. A new
    /// relay starts at the beginning of each book. If several copies run under one name, only one
    /// delivers, and another takes over within about 2 s if it stops. A panic in the handler
    /// propagates to the caller.
    pub async fn run(&self, handler: impl Handler, stop: impl Future<Output = ()>) {
        let (store, handler) = (&self.records.0, Arc::new(handler));
        let (holder, stopping) = (store.shared.token(), store.shared.closing.child_token());
        let mut work = pin!(async {
            while stopping.run_until_cancelled(self.await_lease(holder)).await.is_some() {
                tracing::info!(relay = self.name(), "this copy delivers");
                self.gauges.lock().is_active = true;
                let lost = stopping.child_token();
                let dispatcher = Dispatcher::new(self.clone(), Arc::clone(&handler));
                tokio::join!(biased; dispatcher.run(lost.clone()), self.keep_lease(holder, &lost));
                let mut gauges = self.gauges.lock();
                (gauges.is_active, gauges.undelivered_since) = (false, None);
            }
        });
        tokio::select! {
            biased;
            () = &mut work => {}
            () = stop => {
                stopping.cancel();
                work.await;
            }
        }
        _ = store.shared.within_deadline(store.end_lease(holder, LEASE)).await;
    }

    async fn await_lease(&self, holder: i64) {
        let store = &self.records.0;
        while store.register().await.is_err() {
            sleep(LEASE_RENEWAL).await;
        }
        while store.lease(holder, LEASE).await != Ok(true)
            || self.prepare_to_deliver().await.is_err()
        {
            sleep(LEASE_RENEWAL / 2).await;
        }
    }

    async fn keep_lease(&self, holder: i64, lost: &CancellationToken) {
        let keep = async {
            sleep(LEASE_RENEWAL).await;
            while self.records.0.lease(holder, LEASE).await != Ok(false) {
                sleep(LEASE_RENEWAL).await;
            }
            tracing::info!(relay = self.name(), "another copy has taken over");
        };
        lost.run_until_cancelled(keep).await;
        lost.cancel();
    }
}
