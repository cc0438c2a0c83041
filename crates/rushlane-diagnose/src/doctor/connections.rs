//! Checks the options in the application's URI, and its pool sizes against the server's connection
//! limit.

use std::sync::Arc;

use anyhow::Context;

use super::check_context::CheckContext;
use super::report::Severity::{Serious, Warning};
use crate::server::{self, Fields};
use crate::status::CONNECTION_ALARM_RATIO;

/// The default `maxPoolSize` of the drivers for Java, Node, Python and Go.
const DEFAULT_POOL_SIZE: f64 = 100.0;
/// A driver opens this many connections outside its pool, to monitor the server.
const MONITORING_CONNECTIONS: f64 = 2.0;

pub fn check_uri(context: &CheckContext) {
    if let Some(preference) =
        context.uri_option("readPreference").filter(|it| !it.eq_ignore_ascii_case("primary"))
    {
        let detail = format!(
            "readPreference={preference} lets a read of stock, or of a buyer's orders, miss the latest writes."
        );
        context.add_finding(
            Warning,
            "secondary_reads",
            "URI",
            detail,
            "set readPreference=primary in the URI".to_owned(),
        );
    }
    if ["waitQueueTimeoutMS", "timeoutMS"]
        .iter()
        .all(|name| context.uri_option(name).is_none_or(|it| it == "0"))
    {
        let detail = "It limits no wait for a connection. When the pool is full, requests pile up for 2 minutes \
                      in Java and without end in Node and Python, instead of failing fast.";
        let fix = "set waitQueueTimeoutMS=1000 in the URI";
        context.add_finding(
            Warning,
            "no_pool_wait_limit",
            "URI",
            detail.to_owned(),
            fix.to_owned(),
        );
    }
}

pub async fn check_limit(context: Arc<CheckContext>) -> anyhow::Result<()> {
    let status = server::status(&context.client).await?;
    let limit = server::connection_limit(&status).context("the server does not tell its limit")?;
    let (current, host) =
        (status.number("connections.current").unwrap_or_default(), status.text("host"));
    if current >= limit * CONNECTION_ALARM_RATIO {
        let detail = format!(
            "{current} of {limit} connections are open. A rush will open more, and be refused."
        );
        let fix = format!(
            "lower the applications' maxPoolSize, or restart the server with --maxConns {} and as many open files",
            limit * 2.0
        );
        context.add_finding(Serious, "connections_high", host, detail, fix);
    }
    let instances = f64::from(context.settings.instances);
    let pool = context
        .uri_option("maxPoolSize")
        .and_then(|size| size.parse().ok())
        .unwrap_or(DEFAULT_POOL_SIZE);
    let needed = instances * (pool + MONITORING_CONNECTIONS);
    if needed > limit * CONNECTION_ALARM_RATIO || pool == 0.0 {
        let detail = match pool {
            0.0 => {
                format!("maxPoolSize=0 means no limit, and the server takes {limit} connections.")
            }
            _ => format!(
                "{instances} instances with a pool of {pool} may open {needed} connections, and the server takes {limit}."
            ),
        };
        let largest_safe_pool = (limit * CONNECTION_ALARM_RATIO / instances
            - MONITORING_CONNECTIONS)
            .floor()
            .min(DEFAULT_POOL_SIZE);
        let fix = match largest_safe_pool >= 1.0 {
            true => format!("set maxPoolSize={largest_safe_pool} in the URI"),
            false => "run fewer instances, or raise the server's --maxConns".to_owned(),
        };
        context.add_finding(
            if needed > limit { Serious } else { Warning },
            "pools_exceed_limit",
            "URI",
            detail,
            fix,
        );
    }
    Ok(())
}
