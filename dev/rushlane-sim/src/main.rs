//! Runs many seeds from the command line, or replays one.

use std::process::ExitCode;

use clap::Parser;

/// Simulates Rushlane's engine over a faulty store.
#[derive(Parser)]
struct Args {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds to run
    #[arg(long, default_value_t = 10_000)]
    seeds: usize,
    /// Skip the seeds that run no relay
    #[arg(long)]
    relays: bool,
}

fn main() -> ExitCode {
    let Args { from, seeds, relays } = Args::parse();
    let chosen =
        (from..=u64::MAX).filter(|&seed| !relays || rushlane_sim::has_relay(seed)).take(seeds);
    match rushlane_sim::run_seeds(chosen) {
        Ok(coverage) => {
            coverage.iter().for_each(|(name, count)| println!("{count:>12}  {name}"));
            println!("All {seeds} seeds from {from} passed.");
            ExitCode::SUCCESS
        }
        Err((seed, finding)) => {
            println!("Seed {seed} failed: {finding}\nReplay it with --from {seed} --seeds 1");
            ExitCode::FAILURE
        }
    }
}
