//! The application's URI, and its pools against the server's limit.

use std::sync::Arc;

use anyhow::Context;

use super::exam::Exam;
use super::report::Severity::{Serious, Warning};
use crate::server::{self, Fields};
use crate::status::CONNECTION_ALARM;

/// That of the drivers for Java, Node, Python and Go.
const USUAL_POOL: f64 = 100.0;
/// A driver keeps these beside its pool, to watch the server.
const MONITORS: f64 = 2.0;

pub fn check_uri(exam: &Exam) {
    if let Some(preference) =
        exam.option("readPreference").filter(|it| !it.eq_ignore_ascii_case("primary"))
    {
        let detail = format!(
            "readPreference={preference} lets a read of stock, or of a buyer's orders, miss the latest writes."
        );
        exam.find(
            Warning,
            "secondary_reads",
            "URI",
            detail,
            "set readPreference=primary in the URI".to_owned(),
        );
    }
    if ["waitQueueTimeoutMS", "timeoutMS"]
        .iter()
        .all(|name| exam.option(name).is_none_or(|it| it == "0"))
    {
        let detail = "It limits no wait for a connection. When the pool is full, requests pile up for 2 minutes \
                      in Java and without end in Node and Python, instead of failing fast.";
        let fix = "set waitQueueTimeoutMS=1000 in the URI";
        exam.find(Warning, "no_pool_wait_limit", "URI", detail.to_owned(), fix.to_owned());
    }
}

pub async fn check_limit(exam: Arc<Exam>) -> anyhow::Result<()> {
    let status = server::status(&exam.client).await?;
    let limit = server::connection_limit(&status).context("the server does not tell its limit")?;
    let (current, host) =
        (status.number("connections.current").unwrap_or_default(), status.text("host"));
    if current >= limit * CONNECTION_ALARM {
        let detail = format!(
            "{current} of {limit} connections are open. A rush will open more, and be refused."
        );
        let fix = format!(
            "lower the applications' maxPoolSize, or restart the server with --maxConns {} and as many open files",
            limit * 2.0
        );
        exam.find(Serious, "connections_high", host, detail, fix);
    }
    let instances = f64::from(exam.questions.instances);
    let pool = exam.option("maxPoolSize").and_then(|size| size.parse().ok()).unwrap_or(USUAL_POOL);
    let needed = instances * (pool + MONITORS);
    if needed > limit * CONNECTION_ALARM || pool == 0.0 {
        let detail = match pool {
            0.0 => {
                format!("maxPoolSize=0 means no limit, and the server takes {limit} connections.")
            }
            _ => format!(
                "{instances} instances with a pool of {pool} may open {needed} connections, and the server takes {limit}."
            ),
        };
        let fitting = (limit * CONNECTION_ALARM / instances - MONITORS).floor().min(USUAL_POOL);
        let fix = match fitting >= 1.0 {
            true => format!("set maxPoolSize={fitting} in the URI"),
            false => "run fewer instances, or raise the server's --maxConns".to_owned(),
        };
        exam.find(
            if needed > limit { Serious } else { Warning },
            "pools_exceed_limit",
            "URI",
            detail,
            fix,
        );
    }
    Ok(())
}
