//! `rushlane relay`, and the relays that `serve` runs.

mod settings;
mod status;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use rushlane::Rushlane;
use rushlane::relay::Relay;
use rushlane_queues::Target;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use settings::Settings;

use crate::config::Config;
use crate::flags::StoreFlags;
use crate::signals::Stop;
use crate::{Verdict, logging, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// Without --to: the relays of this file, or the one with --name
    #[arg(long, env = "RUSHLANE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print each relay's lag and what it has set aside, and exit
    #[arg(long, conflicts_with_all = ["resend", "replay_from"])]
    status: bool,
    /// Send what was set aside once more, and exit
    #[arg(long, conflicts_with = "replay_from")]
    resend: bool,
    /// Move the position to just after an event's id, to 0 or to now, and exit
    #[arg(long, value_name = "CURSOR")]
    replay_from: Option<String>,
    /// Print the report of --status or --resend as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    pub log: logging::Flags,
    #[command(flatten)]
    store: StoreFlags,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let Args { settings, config, status, resend, replay_from, json, store, .. } = args;
    let only_moves = replay_from.is_some();
    let chosen = match config.filter(|_| settings.to.is_none() && !status && !only_moves) {
        Some(path) => configured(Config::load(Some(&path))?.relays, &settings)?,
        None => vec![settings],
    };
    let mut options = store.options().without_upkeep();
    if status || resend || only_moves {
        options = options.existing_only();
    }
    if !status && !only_moves {
        // A mistyped command must not leave a new store behind.
        chosen.iter().try_for_each(|settings| settings.target().map(drop))?;
    }
    let rushlane = Rushlane::open_with(store.location(), options).await?;
    if status || only_moves {
        let relays = stored(&rushlane, &chosen[0]).await?;
        return match replay_from {
            Some(cursor) => replay(&relays, &cursor).await,
            None => status::report(&relays, json).await,
        };
    }
    let relays = Relays::new(&rushlane, &chosen)?;
    if resend {
        return relays.resend(json).await;
    }
    relays.check().await?;
    let (mut signals, stop) = (Stop::listen()?, CancellationToken::new());
    let running = relays.start(&stop);
    signals.next().await;
    stop.cancel();
    running.join_all().await;
    Ok(Verdict::Fine)
}

/// The file's relays that `flags` asks for.
fn configured(mut relays: Vec<Settings>, flags: &Settings) -> anyhow::Result<Vec<Settings>> {
    relays.retain(|relay| flags.name.is_none() || relay.name().ok() == flags.name);
    ensure!(!relays.is_empty(), "the config file has no such relay");
    ensure!(
        flags.has_only_a_name(),
        "the config file has each relay's books, types, secrets, start and patience; set them there"
    );
    Ok(relays)
}

/// The relays in the store that `flags` asks for.
async fn stored(rushlane: &Rushlane, flags: &Settings) -> anyhow::Result<Vec<Relay>> {
    let mut names = rushlane.relays().await?;
    if flags.name.is_some() || flags.to.is_some() {
        let name = flags.name()?;
        ensure!(names.contains(&name), "no relay named {name:?} has run on this store");
        names = vec![name];
    }
    names.iter().map(|name| flags.relay(rushlane, name)).collect()
}

async fn replay(relays: &[Relay], cursor: &str) -> anyhow::Result<Verdict> {
    let [relay] = relays else {
        bail!("say which relay to move, with --name; --status lists them")
    };
    let books = relay.replay_from(cursor).await?;
    output::line(format_args!("Moved {} to {cursor} (books {books}).", relay.name()))?;
    Ok(Verdict::Fine)
}

/// Relays, each with its target.
pub struct Relays(Vec<(Relay, Target)>);

impl Relays {
    pub fn new(rushlane: &Rushlane, settings: &[Settings]) -> anyhow::Result<Self> {
        let mut relays = Vec::<(Relay, Target)>::new();
        for (index, it) in settings.iter().enumerate() {
            let make = || anyhow::Ok((it.relay(rushlane, &it.name()?)?, it.target()?));
            let label = || format!("relay {}", it.name.clone().unwrap_or((index + 1).to_string()));
            let (relay, target) =
                if settings.len() > 1 { make().with_context(label) } else { make() }?;
            let is_new = relays.iter().all(|(other, _)| other.name() != relay.name());
            ensure!(is_new, "two relays are named {}", relay.name());
            relays.push((relay, target));
        }
        Ok(Self(relays))
    }

    pub fn handles(&self) -> Vec<Relay> {
        self.0.iter().map(|(relay, _)| relay.clone()).collect()
    }

    /// Runs each relay in a task, which ends after `stop`.
    pub fn start(self, stop: &CancellationToken) -> JoinSet<()> {
        let run = |(relay, target): (Relay, Target)| {
            tracing::info!(relay = relay.name(), to = %target, "relaying");
            let stop = stop.clone().cancelled_owned();
            async move { relay.run(target, stop).await }
        };
        self.0.into_iter().map(run).collect()
    }

    /// A server that is out of reach is a typing error for a new relay, and an outage for any other.
    async fn check(&self) -> anyhow::Result<()> {
        for (relay, target) in &self.0 {
            if let Err(failure) = target.check().await
                && (failure.is_refusal() || !relay.has_begun().await?)
            {
                return Err(failure.into());
            }
        }
        Ok(())
    }

    async fn resend(&self, as_json: bool) -> anyhow::Result<Verdict> {
        let (mut sent, mut failed) = (0, 0);
        for (relay, target) in &self.0 {
            ensure!(
                relay.has_begun().await?,
                "no relay named {:?} has run on this store",
                relay.name()
            );
            for event in relay.set_aside().await? {
                match relay.resend(&event, target).await? {
                    Ok(()) => sent += 1,
                    Err(cause) => {
                        tracing::warn!(book = event.book, event = event.id, %cause, "it stays set aside");
                        failed += 1;
                    }
                }
            }
        }
        match as_json {
            true => output::json(&serde_json::json!({ "sent": sent, "failed": failed })),
            false => output::line(format_args!("{sent} sent, {failed} still set aside")),
        }?;
        Ok(Verdict::fine_if(failed == 0))
    }
}
