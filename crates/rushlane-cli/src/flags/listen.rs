//! Addresses to listen on.

use std::convert::Infallible;
use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::Context;
use rushlane_server::{Monitored, bind, serve_monitor};
use tokio_util::task::AbortOnDropHandle;

#[derive(clap::Args)]
pub struct MonitorFlag {
    /// Serve /metrics, /healthz and /readyz on this address, such as 127.0.0.1:8712. They need no key
    #[arg(long, env = "RUSHLANE_METRICS_LISTEN", value_name = "ADDRESS")]
    metrics_listen: Option<String>,
}

impl MonitorFlag {
    /// If the flag is given, serves the routes until the result is dropped.
    pub fn start(
        &self,
        process: impl Monitored,
    ) -> anyhow::Result<Option<AbortOnDropHandle<Infallible>>> {
        let Some(text) = &self.metrics_listen else { return Ok(None) };
        let address = resolve("--metrics-listen", text)?;
        let listener = bind(address).with_context(|| format!("cannot listen on {address}"))?;
        tracing::info!(url = format!("http://{}", listener.local_addr()?), "serving metrics");
        Ok(Some(AbortOnDropHandle::new(tokio::spawn(serve_monitor(listener, process)))))
    }
}

/// Prefers IPv4 if the name has both kinds of address.
pub fn resolve(flag: &str, text: &str) -> anyhow::Result<SocketAddr> {
    let address =
        text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    address.with_context(|| format!("{flag} {text} is not an address such as 127.0.0.1:8711"))
}
