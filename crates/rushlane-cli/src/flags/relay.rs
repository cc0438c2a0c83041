//! One relay's settings, from flags or from the config file.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use rushlane::Rushlane;
use rushlane::relay::Relay;
use rushlane_queues::{Target, TlsFiles, WebhookOptions};
use serde::{Deserialize, Deserializer, de};
use sha2::{Digest, Sha256};

use rushlane_server::parse_duration;

#[derive(clap::Args, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RelaySettings {
    /// Only these books, as sales/NAME, ledgers/NAME or sales/PREFIX* [default: every book]
    #[arg(value_name = "BOOK")]
    #[serde(default)]
    pub books: Vec<String>,
    /// The target: https://host/path, redis://host:port/?stream=NAME, kafka://brokers/TOPIC,
    /// amqp://host/VHOST?queue=NAME or mongodb://host/DB?collection=NAME
    #[arg(long, env = "RUSHLANE_TO", hide_env_values = true, value_name = "TARGET")]
    pub to: Option<String>,
    /// The secret that signs webhooks, as whsec_…. While you rotate it, give OLD,NEW
    #[arg(
        long = "secret",
        env = "RUSHLANE_SECRET",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "SECRET"
    )]
    #[serde(default)]
    secrets: Vec<String>,
    /// Send up to N webhooks at once, in order only for each claim or transfer [default: one at a
    /// time for each book]
    #[arg(long, env = "RUSHLANE_CONCURRENCY", value_name = "N")]
    concurrency: Option<usize>,
    /// Send up to N events in each webhook, as {"events": [...]} [default: each event alone]
    #[arg(long, env = "RUSHLANE_WEBHOOK_BATCH", value_name = "N")]
    batch: Option<usize>,
    /// Trust only the authorities in this PEM file for a webhook's HTTPS [default: the system's]
    #[arg(long, env = "RUSHLANE_WEBHOOK_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Show the client certificate in this PEM file to a webhook
    #[arg(long, env = "RUSHLANE_WEBHOOK_CERT_FILE", value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// The PEM file with that certificate's private key
    #[arg(long, env = "RUSHLANE_WEBHOOK_KEY_FILE", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The name under which the relay's position is stored [default: derived from the target, the
    /// books and the types]
    #[arg(long, env = "RUSHLANE_RELAY")]
    pub name: Option<String>,
    /// Only events of these types, such as claim.confirmed or item.* [default: every type]
    #[arg(long, alias = "type", env = "RUSHLANE_TYPES", value_delimiter = ',')]
    #[serde(default)]
    types: Vec<String>,
    /// If this relay has never run, skip the events that already exist
    #[arg(long, env = "RUSHLANE_START_NOW")]
    #[serde(default)]
    start_now: bool,
    /// Set an event aside once the target has refused it for this long [default: 10m]
    #[arg(long, env = "RUSHLANE_SET_ASIDE_AFTER", value_name = "TIME", value_parser = parse_duration)]
    #[serde(default, deserialize_with = "optional_duration")]
    set_aside_after: Option<Duration>,
}

impl RelaySettings {
    pub fn target(&self) -> anyhow::Result<Target> {
        let to = self.to.as_deref().context("name a target, with --to or in the config file")?;
        let Self { secrets, concurrency, batch, ca_file, cert_file, key_file, .. } = self.clone();
        let tls = TlsFiles { ca_file, cert_file, key_file };
        Target::new(to, &WebhookOptions { secrets, concurrency, batch, tls })
    }

    pub fn has_only_a_name(&self) -> bool {
        let Self {
            name: _,
            books,
            to,
            secrets,
            concurrency,
            batch,
            ca_file,
            cert_file,
            key_file,
            types,
            start_now,
            set_aside_after,
        } = self;
        [books, secrets, types].iter().all(|list| list.is_empty())
            && to.is_none()
            && concurrency.or(*batch).is_none()
            && [ca_file, cert_file, key_file].iter().all(|file| file.is_none())
            && !start_now
            && set_aside_after.is_none()
    }

    /// Returns the given name, or derives one from the target and the filters. Relays that do
    /// different work then get different positions, and copies of one relay share a position.
    pub fn name(&self) -> anyhow::Result<String> {
        if let Some(name) = &self.name {
            return Ok(name.clone());
        }
        let identity = self.target()?.identity();
        let mut filters = [&self.books[..], &self.types].concat();
        filters.sort_unstable();
        let digest = Sha256::digest(format!("{identity} {}", filters.join(" ")));
        let scheme = identity.split([':', '+']).next().unwrap_or_default();
        Ok(format!("{scheme}-{}", hex::encode(&digest[..4])))
    }

    pub fn relay(&self, rushlane: &Rushlane, name: &str) -> anyhow::Result<Relay> {
        let required = self
            .target()
            .ok()
            .filter(|_| !self.types.is_empty())
            .map_or(&[][..], |it| it.required_types());
        let relay = rushlane
            .relay(name)?
            .books(&self.books)?
            .types(self.types.iter().map(|it| it.trim()).chain(required.iter().copied()))?;
        let relay = if self.start_now { relay.starting_now() } else { relay };
        Ok(self.set_aside_after.into_iter().fold(relay, Relay::set_aside_after))
    }
}

fn optional_duration<'a, D: Deserializer<'a>>(text: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&String::deserialize(text)?).map(Some).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A relay's position is stored under its name, so another name would deliver everything again.
    #[test]
    fn the_default_name_is_that_of_the_released_version() -> anyhow::Result<()> {
        let settings: RelaySettings = toml::from_str(
            r#"books = ["sales/a"]
               to = "http://127.0.0.1:19000/hook"
               secrets = ["whsec_YSBzZWNyZXQgZm9yIHRoZSB0ZXN0cyBhbG9uZQ=="]"#,
        )?;
        assert_eq!(settings.name()?, "http-0cf17895");
        Ok(())
    }
}
