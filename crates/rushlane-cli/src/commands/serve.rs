//! `rushlane serve`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use rushlane::{Options, Rushlane};
use tokio_util::sync::CancellationToken;

use crate::config::{Config, Relays, open_stocks, open_streams};
use crate::flags::{Size, StoreFlags, parse_retention, resolve};
use crate::signals::{Reload, Stop};
use crate::verdict::Verdict;
use crate::{logging, runtimes};
use rushlane_mongo::is_mongodb_uri;
use rushlane_server::parse_duration;
use rushlane_server::{self as server, App, Collections, Limits, Tls};

#[derive(clap::Args)]
#[command(after_help = "API keys come from the config file, and from RUSHLANE_KEYS as \
    NAME:SCOPE+SCOPE:SECRET, separated by commas. SIGHUP reads the file's keys again.")]
pub struct Args {
    /// The address to listen on. Any address but loopback requires API keys and an explicit --store
    #[arg(long, env = "RUSHLANE_LISTEN", default_value = "127.0.0.1:8711", value_name = "ADDRESS")]
    listen: String,
    /// Serve HTTPS with the certificate chain in this PEM file. It is read again when it changes
    #[arg(long, env = "RUSHLANE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The PEM file with that certificate's private key
    #[arg(long, env = "RUSHLANE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Answer every request within this time
    #[arg(long, env = "RUSHLANE_MAX_WAIT", default_value = "2s", value_name = "TIME", value_parser = parse_duration)]
    max_wait: Duration,
    /// Size the caches, the checkpoint's lag and the number of open books for this much memory,
    /// such as 2GiB [default: the config file's, or else 1GiB, but at most half of the container's
    /// or the machine's memory]
    #[arg(long, env = "RUSHLANE_MEMORY", value_name = "SIZE")]
    memory: Option<Size>,
    /// Compact every book's entries once they are older than this, such as 30d. Events that a relay still
    /// needs are kept [default: compact nothing]
    #[arg(long, env = "RUSHLANE_RETENTION", value_name = "TIME", value_parser = parse_retention)]
    retention: Option<Duration>,
    /// A TOML file with API keys, streams, stocks, relays and the memory size
    #[arg(long, env = "RUSHLANE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The MongoDB URI for streams and stocks that have none of their own [default: --store, if that
    /// is a URI]
    #[arg(long, env = "RUSHLANE_URI", hide_env_values = true)]
    uri: Option<String>,
    /// Claims a second that one user may send to this instance [default: no limit]
    #[arg(long, env = "RUSHLANE_USER_RATE", value_name = "N")]
    user_rate: Option<NonZeroU32>,
    /// Connections beyond this number get 503, except for the health checks
    #[arg(long, env = "RUSHLANE_MAX_CONNECTIONS", value_name = "N", default_value_t = Limits::default().max_connections)]
    max_connections: usize,
    /// Close a connection that takes this long to send a request's headers or to accept an answer
    #[arg(long, env = "RUSHLANE_IDLE_TIMEOUT", default_value = "75s", value_name = "TIME", value_parser = parse_duration)]
    idle_timeout: Duration,
    #[command(flatten)]
    pub log: logging::Flags,
    #[command(flatten)]
    store: StoreFlags,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let config = Config::load(args.config.as_deref())?;
    let address = resolve("--listen", &args.listen)?;
    if !address.ip().is_loopback() {
        ensure!(
            !config.keys.is_empty(),
            "without API keys, serve listens on loopback only; set RUSHLANE_KEYS or give --config"
        );
        ensure!(
            args.store.store.is_some(),
            "beyond loopback, serve needs an explicit --store: instances with a file each would \
             each sell the whole stock"
        );
    }
    let tls_files = args.tls_cert.as_deref().zip(args.tls_key.as_deref());
    let tls = tls_files.map(|(certificate, key)| Tls::load(certificate, key)).transpose()?;
    let listener = server::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    let mut options = args.store.options().max_wait(args.max_wait);
    if let Some(Size(bytes)) = args.memory.or(config.memory) {
        options = options.memory_bytes(bytes);
    }
    let options = args.retention.into_iter().fold(options, Options::retention);
    let location = args.store.location().to_owned();
    let open = async move { Rushlane::open_with(&location, options).await };
    let rushlane = runtimes::lanes()?.spawn(open).await??;
    let store_uri = Some(args.store.location()).filter(|it| is_mongodb_uri(it));
    let default_uri = args.uri.as_deref().or(store_uri);
    let collections = Collections {
        streams: open_streams(config.streams, default_uri).await?,
        stocks: open_stocks(config.stocks, default_uri, args.max_wait).await?,
    };
    let relays = Relays::new(&rushlane, &config.relays).context("the config file")?;
    let Args { user_rate, max_connections, idle_timeout, max_wait, .. } = args;
    let limits = Limits { user_rate, max_connections, idle_timeout, max_wait };
    let app = App::new(rushlane.clone(), collections, relays.handles(), &config.keys, limits);

    let (mut stop, reload) = (Stop::listen()?, Reload::listen()?);
    let reloading = tokio::spawn(reload_keys(reload, Arc::clone(&app), args.config));
    let scheme = if tls.is_some() { "https" } else { "http" };
    let url = format!("{scheme}://{}", listener.local_addr()?);
    let memory = ByteSize(rushlane.memory_bytes() as u64);
    tracing::info!(url, store = %rushlane, %memory, keys = config.keys.len(), "listening");
    let served = CancellationToken::new();
    let relaying = relays.start(&served);
    let stopping = async {
        stop.next().await;
        tracing::info!("draining");
    };
    server::serve(listener, tls, app, stopping).await;
    reloading.abort();
    served.cancel();
    tokio::select! {
        _ = async { tokio::join!(relaying.join_all(), rushlane.close()) } => {}
        () = stop.next() => tracing::warn!("leaving the checkpoint to the next instance"),
    }
    tracing::info!("stopped");
    Ok(Verdict::Fine)
}

async fn reload_keys(mut reload: Reload, app: Arc<App>, path: Option<PathBuf>) {
    loop {
        reload.next().await;
        let replaced = Config::load(path.as_deref()).and_then(|it| app.replace_keys(&it.keys));
        match replaced {
            Ok(keys) => tracing::info!(keys, "reloaded the keys"),
            Err(error) => tracing::error!(error = format!("{error:#}"), "kept the old keys"),
        }
    }
}
