//! Structured logs, on standard error. `RUSHLANE_LOG` sets the level.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

#[derive(clap::Args, Clone, Copy)]
#[group(id = "log")]
pub struct Flags {
    /// The format of the log on standard error. RUSHLANE_LOG sets its level
    #[arg(long, env = "RUSHLANE_LOG_FORMAT", default_value = "auto", value_name = "FORMAT")]
    log_format: Format,
    /// Log each call and each event that is part of a sampled W3C trace, with its trace_id
    #[arg(long, env = "RUSHLANE_LOG_TRACES")]
    log_traces: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    /// Text on a terminal, and JSON elsewhere
    Auto,
    Text,
    Json,
}

pub enum Style {
    Service(Flags),
    /// Logs warnings and errors, as text.
    Command,
    /// Logs only errors. `doctor` and `top` examine a URI, so warnings about correcting it would
    /// mislead.
    Diagnostic,
}

pub fn start(style: Style) {
    let is_terminal = stderr().is_terminal();
    let (level, format, logs_traces) = match style {
        Style::Service(flags) => ("info", flags.log_format, flags.log_traces),
        Style::Diagnostic => ("error", Format::Text, false),
        Style::Command => ("warn", Format::Text, false),
    };
    let filter = EnvFilter::try_from_env("RUSHLANE_LOG").unwrap_or_else(|_| EnvFilter::new(level));
    // These libraries repeat the errors that Rushlane reports. At lower levels, lapin logs whole frames.
    let silenced = ["lapin=off", "rustls_platform_verifier=off"];
    let directives = silenced.into_iter().chain(logs_traces.then_some("rushlane::trace=debug"));
    let filter = directives.filter_map(|it| it.parse().ok()).fold(filter, EnvFilter::add_directive);
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    let logs = logs.with_target(false).log_internal_errors(false);
    if format == Format::Json || format == Format::Auto && !is_terminal {
        logs.json().flatten_event(true).init();
    } else {
        logs.with_ansi(is_terminal).init();
    }
}
