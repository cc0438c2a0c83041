//! `rushlane relay`.

mod status;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use rushlane::Rushlane;
use rushlane::relay::Relay;
use rushlane_server::{Figure, Monitored, relay_figures};
use tokio_util::sync::CancellationToken;

use crate::config::{Config, Relays, Resent};
use crate::flags::{MonitorFlag, RelaySettings, StoreFlags};
use crate::signals::Stop;
use crate::verdict::Verdict;
use crate::{logging, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    settings: RelaySettings,
    /// Without --to: run the relays in this config file, or only the one that --name selects
    #[arg(long, env = "RUSHLANE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print each relay's lag and what it has set aside, and exit
    #[arg(long, conflicts_with_all = ["resend", "replay_from"])]
    status: bool,
    /// Send the events that were set aside once more, and exit
    #[arg(long, conflicts_with = "replay_from")]
    resend: bool,
    /// Move the relay's position to just after an event's id, to 0 or to now, and exit
    #[arg(long, value_name = "CURSOR")]
    replay_from: Option<String>,
    /// Print the report of --status or --resend as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
    #[command(flatten)]
    monitor: MonitorFlag,
    #[command(flatten)]
    pub log: logging::Flags,
    #[command(flatten)]
    store: StoreFlags,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let Args { settings, config, status, resend, replay_from, json, store, monitor, .. } = args;
    let is_replay = replay_from.is_some();
    let chosen = match config.filter(|_| settings.to.is_none() && !status && !is_replay) {
        Some(path) => configured(Config::load(Some(&path))?.relays, &settings)?,
        None => vec![settings],
    };
    let mut options = store.options().without_upkeep();
    if status || resend || is_replay {
        options = options.existing_only();
    }
    if !status && !is_replay {
        // A mistyped command must not leave a new store behind.
        chosen.iter().try_for_each(|settings| settings.target().map(drop))?;
    }
    let rushlane = Rushlane::open_with(store.location(), options).await?;
    if status || is_replay {
        let relays = stored(&rushlane, &chosen[0]).await?;
        return match replay_from {
            Some(cursor) => replay(&relays, &cursor).await,
            None => status::report(&relays, json).await,
        };
    }
    let relays = Relays::new(&rushlane, &chosen)?;
    if resend {
        return resend_set_aside(&relays, json).await;
    }
    check_targets(&relays).await?;
    let (mut signals, stop) = (Stop::listen()?, CancellationToken::new());
    let _monitor = monitor.start(RelayProcess(rushlane, relays.handles()))?;
    let running = relays.start(&stop);
    signals.next().await;
    stop.cancel();
    running.join_all().await;
    Ok(Verdict::Fine)
}

/// The file's relays that `flags` asks for.
fn configured(
    mut relays: Vec<RelaySettings>,
    flags: &RelaySettings,
) -> anyhow::Result<Vec<RelaySettings>> {
    relays.retain(|relay| flags.name.is_none() || relay.name().ok() == flags.name);
    ensure!(!relays.is_empty(), "the config file has no such relay");
    ensure!(
        flags.has_only_a_name(),
        "the config file has each relay's books, types and other settings; set them there"
    );
    Ok(relays)
}

/// The relays in the store that `flags` asks for.
async fn stored(rushlane: &Rushlane, flags: &RelaySettings) -> anyhow::Result<Vec<Relay>> {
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

/// Fails if a target refuses a relay, or if a new relay's target is unreachable, which is probably
/// a typo. For a relay that has run before, an unreachable target counts as an outage.
async fn check_targets(relays: &Relays) -> anyhow::Result<()> {
    for (relay, target, _) in &relays.0 {
        if let Err(failure) = target.check().await
            && (failure.is_refusal() || !relay.has_begun().await?)
        {
            return Err(failure.into());
        }
    }
    Ok(())
}

async fn resend_set_aside(relays: &Relays, as_json: bool) -> anyhow::Result<Verdict> {
    let mut resent = Resent::default();
    for (relay, target, _) in &relays.0 {
        ensure!(
            relay.has_begun().await?,
            "no relay named {:?} has run on this store",
            relay.name()
        );
        resent.add(relay, target).await?;
    }
    match as_json {
        true => output::json(&resent),
        false => {
            output::line(format_args!("{} sent, {} still set aside", resent.sent, resent.failed))
        }
    }?;
    Ok(Verdict::fine_if(resent.failed == 0))
}

struct RelayProcess(Rushlane, Vec<Relay>);

impl Monitored for RelayProcess {
    fn figures(&self) -> Vec<Figure> {
        relay_figures(&self.1)
    }

    /// A copy that stands by, or whose target is down, is ready. Replacing it would not help.
    async fn readiness(&self) -> Result<(), &'static str> {
        self.0.ping().await.map_err(|_| "the store is unavailable")
    }
}
