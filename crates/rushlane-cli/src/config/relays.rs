//! The relays of the config file or of the flags, ready to run.

use anyhow::{Context, ensure};
use rushlane::Rushlane;
use rushlane::relay::Relay;
use rushlane_queues::Target;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::resending;
use crate::flags::RelaySettings;

/// Relays, each with its target and its settings.
pub struct Relays(pub Vec<(Relay, Target, RelaySettings)>);

impl Relays {
    pub fn new(rushlane: &Rushlane, settings: &[RelaySettings]) -> anyhow::Result<Self> {
        let mut relays = Vec::<(Relay, _, _)>::new();
        for (index, it) in settings.iter().enumerate() {
            let make = || anyhow::Ok((it.relay(rushlane, &it.name()?)?, it.target()?));
            let label = || format!("relay {}", it.name.clone().unwrap_or((index + 1).to_string()));
            let (relay, target) =
                if settings.len() > 1 { make().with_context(label) } else { make() }?;
            let is_new = relays.iter().all(|(other, ..)| other.name() != relay.name());
            ensure!(is_new, "two relays are named {}", relay.name());
            relays.push((relay, target, it.clone()));
        }
        Ok(Self(relays))
    }

    pub fn handles(&self) -> Vec<Relay> {
        self.0.iter().map(|(relay, ..)| relay.clone()).collect()
    }

    /// Runs each relay in a task, which ends after `stop`.
    pub fn start(self, stop: &CancellationToken) -> JoinSet<()> {
        let run = |(relay, target, settings): (Relay, Target, _)| {
            tracing::info!(relay = relay.name(), to = %target, "relaying");
            let stop = stop.clone().cancelled_owned();
            async move {
                tokio::select! {
                    () = relay.run(target, stop) => {}
                    never = resending::serve_requests(&relay, &settings) => match never {},
                }
            }
        };
        self.0.into_iter().map(run).collect()
    }
}
