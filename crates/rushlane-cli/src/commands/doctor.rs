//! `rushlane doctor`.

use std::time::Duration;

use clap::value_parser;
use mongodb::bson::Document;
use rushlane::Options;
use rushlane_diagnose::doctor::{self, Finding, Report, Settings, Severity, Unchecked};

use crate::flags::UriFlag;
use crate::output::{self, printable};
use crate::verdict::Verdict;
use rushlane_server::parse_duration;

#[derive(clap::Args)]
#[command(after_help = "Give the URI as your application has it: its options are examined too.")]
pub struct Args {
    #[command(flatten)]
    server: UriFlag,
    /// The database [default: the one in the URI's path, or else all]
    #[arg(long, short, env = "RUSHLANE_DB")]
    db: Option<String>,
    /// Fields that should identify a document. May be repeated
    #[arg(long, value_name = "COLLECTION:a,b", value_parser = key)]
    key: Vec<(String, Vec<String>)>,
    /// A field that should never be negative. May be repeated
    #[arg(long, value_name = "COLLECTION:FIELD", value_parser = stock)]
    stock: Vec<(String, String)>,
    /// A filter that runs often, in JSON. May be repeated
    #[arg(long, value_name = "COLLECTION:JSON", value_parser = filter)]
    filter: Vec<(String, Document)>,
    /// The number of instances of your application. Each has the pool that the URI sets
    #[arg(long, env = "RUSHLANE_INSTANCES", default_value_t = 1, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    instances: u32,
    /// How long to sample the server's operations and conflicts
    #[arg(long, env = "RUSHLANE_WATCH", default_value = "2s", value_name = "TIME", value_parser = parse_duration)]
    watch: Duration,
    /// Stop after this long, and report unfinished checks as not checked
    #[arg(long, env = "RUSHLANE_TIME_LIMIT", default_value = "30s", value_name = "TIME", value_parser = parse_duration)]
    time_limit: Duration,
    /// Report a secondary that is further behind than this
    #[arg(long, env = "RUSHLANE_MAX_LAG", default_value = "15s", value_name = "TIME", value_parser = parse_duration)]
    max_lag: Duration,
    /// Report a transaction that has been open for longer than this
    #[arg(long, env = "RUSHLANE_MAX_TRANSACTION", default_value = "5s", value_name = "TIME", value_parser = parse_duration)]
    max_transaction: Duration,
    /// Print the report as JSON
    #[arg(long, env = "RUSHLANE_JSON")]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let Args {
        server,
        db,
        key,
        stock,
        filter,
        instances,
        watch,
        time_limit,
        max_lag,
        max_transaction,
        json,
    } = args;
    let (uri, options) = (
        rushlane_mongo::with_app_name(&server.uri, doctor::APP_NAME),
        Options::default().database("admin").pool_size(4).pool_min(0),
    );
    let connected =
        tokio::time::timeout(time_limit, rushlane::connect_mongodb(&uri, &options)).await;
    let client = connected
        .map_err(|_| anyhow::anyhow!("MongoDB did not answer within {time_limit:?}"))??
        .client()
        .clone();
    // A path of `admin` usually names only the database to authenticate against.
    let named = client.default_database().map(|it| it.name().to_owned()).filter(|it| it != "admin");
    let settings = Settings {
        uri_for_shell: for_shell(&server.uri),
        uri: server.uri,
        database: db.or(named),
        keys: key,
        stocks: stock,
        filters: filter,
        instances,
        watch,
        time_limit,
        max_lag,
        max_transaction,
    };
    let report = doctor::examine(client, settings).await?;
    if json { output::json(&report) } else { output::line(describe(&report)) }?;
    Ok(Verdict::fine_if(report.findings.iter().all(|it| it.severity != Severity::Serious)))
}

/// Returns the URI as it appears in a suggested shell command. The command must reach the
/// deployment that was examined, without showing its password.
fn for_shell(uri: &str) -> String {
    if std::env::var("RUSHLANE_URI").is_ok_and(|variable| variable == uri) {
        r#""$RUSHLANE_URI""#.to_owned()
    } else if uri.contains('@')
        || ["password", "properties"].iter().any(|it| uri.to_lowercase().contains(it))
    {
        r#""${SAME_URI:?set it to the URI that doctor was given}""#.to_owned()
    } else {
        doctor::shell_quote(uri.trim())
    }
}

fn describe(Report { findings, unchecked }: &Report) -> String {
    let mut lines = Vec::new();
    for Finding { severity, code, subject, detail, fix } in findings {
        let severity = if *severity == Severity::Serious { "SERIOUS" } else { "warning" };
        lines.extend([format!("{severity} {code}: {subject}"), format!("  {detail}")]);
        lines.extend(fix.lines().map(|line| format!("  fix: {line}")).chain([String::new()]));
    }
    lines.extend(
        unchecked
            .iter()
            .map(|Unchecked { check, reason }| format!("not checked: {check}: {reason}")),
    );
    let serious = findings.iter().filter(|it| it.severity == Severity::Serious).count();
    lines.push(format!(
        "Serious {serious}, warnings {}, not checked {}.",
        findings.len() - serious,
        unchecked.len()
    ));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn key(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (collection, fields) =
        text.rsplit_once(':').ok_or("expected a collection, a colon and fields")?;
    let fields: Vec<_> = fields.split(',').map(|field| field.trim().to_owned()).collect();
    match fields
        .iter()
        .flat_map(|field| field.split('.'))
        .any(|it| it.is_empty() || it.starts_with('$'))
    {
        true => Err("a field's name must not be empty or start with $"),
        false => Ok((collection.to_owned(), fields)),
    }
}

fn stock(text: &str) -> Result<(String, String), &'static str> {
    let (collection, fields) = key(text)?;
    let [field] = fields.try_into().map_err(|_| "expected one field")?;
    Ok((collection, field))
}

fn filter(text: &str) -> Result<(String, Document), String> {
    let start = text.find('{').ok_or("expected a collection, a colon and a JSON object")?;
    let collection =
        text[..start].trim_end().strip_suffix(':').ok_or("expected a colon before the filter")?;
    Ok((collection.to_owned(), rushlane_mongo::json::document(&text[start..])?))
}
