//! `rushlane top`.

mod groups;
mod screen;

use std::io::{IsTerminal, Write, stdout};
use std::time::Duration;

use clap::value_parser;
use rushlane::{Options, Timestamp};
use rushlane_diagnose::status::{Monitor, Reading};
use tokio::time::MissedTickBehavior;

use crate::flags::UriFlag;
use crate::output::printable;
use crate::signals::Stop;
use crate::verdict::Verdict;
use groups::groups;
use rushlane_server::parse_duration;
use screen::Screen;

#[derive(clap::Args)]
#[command(after_help = "It exits with 1 if there was an alarm in a run with --count.")]
pub struct Args {
    #[command(flatten)]
    server: UriFlag,
    /// The time between readings
    #[arg(long, env = "RUSHLANE_INTERVAL", default_value = "2s", value_name = "TIME", value_parser = parse_duration)]
    interval: Duration,
    /// Print this many readings as lines, and exit [default: run until stopped]
    #[arg(long, env = "RUSHLANE_COUNT", value_name = "N", value_parser = value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Print a line of JSON per reading
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    // With the driver's default heartbeat, a frozen primary would go unnoticed for 10 s.
    let uri = rushlane_mongo::with_app_name(&args.server.uri, "rushlane-top")
        + "&heartbeatFrequencyMS=1000&connectTimeoutMS=3000";
    let database = rushlane::connect_mongodb(
        &uri,
        &Options::default().database("admin").pool_size(4).pool_min(0),
    )
    .await?;
    let mut monitor = Monitor::new(database.client().clone());
    let first = monitor.read().await?;
    let mut stop = Stop::listen()?;
    let mut ticks =
        tokio::time::interval_at(tokio::time::Instant::now() + args.interval, args.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut next = async || {
        ticks.tick().await;
        monitor.read().await
    };
    let watch = async {
        if args.json || args.count.is_some() || !stdout().is_terminal() {
            return print_lines(&args, &first, next).await;
        }
        let mut screen = Screen::open(first)?;
        while let Some(reading) = screen.show_during(next()).await? {
            screen.add(reading);
        }
        Ok(Verdict::Fine)
    };
    tokio::select! {
        verdict = watch => verdict,
        () = stop.next() => Ok(Verdict::Fine),
    }
}

async fn print_lines(
    args: &Args,
    first: &Reading,
    mut next: impl AsyncFnMut() -> anyhow::Result<Reading>,
) -> anyhow::Result<Verdict> {
    first.unchecked.iter().filter(|_| !args.json).for_each(|it| eprintln!("not shown: {it}"));
    let mut has_no_alarms = true;
    for _ in 0..args.count.unwrap_or(u64::MAX) {
        let reading = next().await;
        has_no_alarms &= reading.as_ref().is_ok_and(|it| it.alarms.is_empty());
        let line = match (reading, args.json) {
            (Ok(reading), true) => serde_json::to_string(&reading)?,
            (Ok(reading), false) => printable(&plain(&reading)),
            (Err(error), true) => {
                serde_json::json!({ "time_ms": Timestamp::now().as_millisecond(), "error": error.to_string() }).to_string()
            }
            (Err(error), false) => printable(&format!("{:.0} ALARM: {error}", Timestamp::now())),
        };
        // The reader has closed the pipe.
        if writeln!(stdout(), "{line}").is_err() {
            break;
        }
    }
    Ok(Verdict::fine_if(has_no_alarms))
}

fn plain(reading: &Reading) -> String {
    let time = Timestamp::from_millisecond(reading.time_ms).unwrap_or_default();
    let figures = groups(reading).into_iter().flat_map(|(_, figures)| figures);
    let figures = figures.map(|(name, value)| format!(" {name}={value}"));
    let alarms = reading.alarms.iter().map(|alarm| format!(" ALARM: {alarm}"));
    format!(
        "{time:.0} {} {}{}",
        reading.host,
        reading.role,
        figures.chain(alarms).collect::<String>()
    )
}
