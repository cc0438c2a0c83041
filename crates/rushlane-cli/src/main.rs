//! The `rushlane` binary.

mod api;
mod books;
mod commands;
mod config;
mod flags;
mod logging;
mod output;
mod output_file;
#[cfg(test)]
mod released_flags;
mod runtimes;
mod scratch;
mod signals;
mod tables;
mod verdict;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::lifecycle::{archive, compact, delete, erase, restore};
use crate::commands::{
    bench, consume, dedupe, demo, doctor, export, import, ledger, relay, sale, serve, top, tune,
    verify,
};
use crate::verdict::Verdict;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Correct, fast contended writes on MongoDB.
#[derive(Parser)]
#[command(name = "rushlane", version)]
#[command(after_help = "Exit codes: 0 fine, 1 ran and found something wrong, 2 could not run.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch thousands of buyers race for 100 bottles. Needs no set-up and leaves nothing behind.
    Demo(demo::Args),
    /// Serve the HTTP API.
    Serve(serve::Args),
    /// List, create and change sales, on a server or directly in a store.
    Sale(Box<sale::Args>),
    /// List and create ledgers, and read their accounts and statements.
    Ledger(ledger::Args),
    /// Benchmark a sale of one item and, on MongoDB, compare it with the usual methods. With
    /// --night, benchmark many sales at once.
    Bench(bench::Args),
    /// Recompute books from their journals and compare them with their records.
    Verify(verify::Args),
    /// Write books' claims, transfers, refunds or statements as CSV, xlsx or JSON Lines.
    Export(export::Args),
    /// Delete finished books. Their names stay taken.
    Delete(delete::Args),
    /// Remove a person's data from records, journals and events. The books still balance.
    Erase(erase::Args),
    /// Drop the events and superseded versions from old journal entries.
    Compact(compact::Args),
    /// Write a book to one file.
    Archive(archive::Args),
    /// Create a book from such a file, in either kind of store.
    Restore(restore::Args),
    /// Deliver books' events to a webhook, Redis, Kafka, RabbitMQ or a collection.
    Relay(Box<relay::Args>),
    /// Import CSV, JSON or xlsx files into a collection, with one document per key.
    Import(Box<import::Args>),
    /// Write the messages of Redis, Kafka or RabbitMQ into a collection.
    Consume(Box<consume::Args>),
    /// Report the documents of a collection that share a key and, with --apply, make it unique.
    Dedupe(dedupe::Args),
    /// Find what will break under load in any MongoDB deployment, and print the fixes.
    Doctor(doctor::Args),
    /// Find the pool size at which a deployment saturates, and print the settings.
    Tune(tune::Args),
    /// Watch a deployment's connections, operations, conflicts and lag.
    Top(top::Args),
    /// Print a shell's completion script.
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page, for `man -l -`.
    Man {
        /// Write a page for every command into this folder instead
        #[arg(long, value_name = "FOLDER")]
        dir: Option<PathBuf>,
    },
}

/// Like `Cli::parse`, but the environment variable of a boolean flag may also be 1, 0, yes or no.
fn parse() -> Cli {
    let lenient = |flag: clap::Arg| match flag.get_action() {
        ArgAction::SetTrue => flag.value_parser(BoolishValueParser::new()),
        _ => flag,
    };
    let matches = Cli::command().mut_subcommands(|command| command.mut_args(lenient)).get_matches();
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<Verdict> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "rushlane", &mut script);
    output::line(String::from_utf8(script)?.trim_end()).map(|()| Verdict::Fine)
}

fn write_manual(folder: Option<PathBuf>) -> anyhow::Result<Verdict> {
    let command = Cli::command().disable_help_subcommand(true);
    if let Some(folder) = folder {
        let written =
            fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, &folder));
        written.with_context(|| format!("cannot write to {}", folder.display()))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        output::line(String::from_utf8(page)?.trim_end())?;
    }
    Ok(Verdict::Fine)
}

fn main() -> ExitCode {
    match run(parse().command) {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::FoundFault) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> anyhow::Result<Verdict> {
    logging::start(match &command {
        Command::Serve(args) => logging::Style::Service(args.log),
        Command::Relay(args) => logging::Style::Service(args.log),
        Command::Consume(args) => logging::Style::Service(args.log),
        Command::Doctor(_) | Command::Top(_) => logging::Style::Diagnostic,
        _ => logging::Style::Command,
    });
    // The usual limit of 1,024 open files is too low for a sale. If it cannot be raised, the
    // command runs with the limit that it has.
    _ = rlimit::increase_nofile_limit(u64::MAX);
    let runtime = tokio::runtime::Runtime::new()?;
    let verdict = runtime.block_on(async {
        match command {
            Command::Demo(args) => demo::run(args).await,
            Command::Serve(args) => serve::run(args).await,
            Command::Sale(args) => sale::run(*args).await,
            Command::Ledger(args) => ledger::run(args).await,
            Command::Bench(args) => bench::run(args).await,
            Command::Verify(args) => verify::run(args).await,
            Command::Export(args) => export::run(args).await,
            Command::Delete(args) => delete::run(args).await,
            Command::Erase(args) => erase::run(args).await,
            Command::Compact(args) => compact::run(args).await,
            Command::Archive(args) => archive::run(args).await,
            Command::Restore(args) => restore::run(args).await,
            Command::Import(args) => import::run(*args).await,
            Command::Relay(args) => relay::run(*args).await,
            Command::Consume(args) => consume::run(*args).await,
            Command::Dedupe(args) => dedupe::run(args).await,
            Command::Doctor(args) => doctor::run(args).await,
            Command::Tune(args) => tune::run(args).await,
            Command::Top(args) => top::run(args).await,
            Command::Completions { shell } => print_completions(shell),
            Command::Man { dir } => write_manual(dir),
        }
    });
    // The driver may panic if its tasks are dropped while it is still closing a connection.
    std::panic::set_hook(Box::new(|_| {}));
    // A call that hangs on the store must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    verdict
}
