//! Sends the events that a relay has set aside once more.

use std::convert::Infallible;
use std::time::Duration;

use rushlane::relay::Relay;
use rushlane_queues::Target;
use serde::Serialize;

use crate::flags::RelaySettings;

const REQUEST_POLL: Duration = Duration::from_secs(2);

#[derive(Default, Serialize)]
pub struct Resent {
    pub sent: u64,
    pub failed: u64,
}

impl Resent {
    /// Resends every event that `relay` has set aside, and counts the results.
    pub async fn add(&mut self, relay: &Relay, target: &Target) -> anyhow::Result<()> {
        for event in relay.set_aside().await? {
            match relay.resend(&event, target).await? {
                Ok(()) => self.sent += 1,
                Err(cause) => {
                    tracing::warn!(book = event.book, event = event.id, %cause, "it stays set aside");
                    self.failed += 1;
                }
            }
        }
        Ok(())
    }
}

/// Resends whenever the console has asked for that, while this copy is the one that delivers.
pub async fn serve_requests(relay: &Relay, settings: &RelaySettings) -> Infallible {
    loop {
        tokio::time::sleep(REQUEST_POLL).await;
        if relay.gauges().is_active
            && let Ok(Some(request)) = relay.resend_request().await
        {
            let mut resent = Resent::default();
            // The running target expects the calls for one book not to overlap, so this has a target of its own.
            let resend = async { resent.add(relay, &settings.target()?).await };
            match resend.await {
                Ok(()) => {
                    tracing::info!(relay = relay.name(), resent.sent, resent.failed, "resent")
                }
                Err(error) => tracing::warn!(
                    relay = relay.name(),
                    error = format!("{error:#}"),
                    "could not resend"
                ),
            }
            // If this fails, the request is served again.
            _ = relay.end_resend(request).await;
        }
    }
}
