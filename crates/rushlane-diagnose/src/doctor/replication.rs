//! Checks whether an acknowledged write survives the loss of a server.

use std::sync::Arc;

use anyhow::Context;
use mongodb::bson::{Bson, doc};

use super::check_context::CheckContext;
use super::fix;
use super::report::Severity::{Serious, Warning};
use super::report::megabytes;
use crate::server::{self, Fields, number};

const MIN_OPLOG_HOURS: f64 = 24.0;

pub async fn check_write_concern(context: Arc<CheckContext>) -> anyhow::Result<()> {
    const LOSS: &str = "so a crash or a failover can take back writes that were acknowledged";
    let report = |subject, detail, fix| {
        context.add_finding(Serious, "weak_write_concern", subject, detail, fix)
    };
    if context.is_standalone() {
        return Ok(());
    }
    let set = server::admin(&context.client, doc! { "replSetGetStatus": 1 }).await.ok();
    // `w: 1` is too weak even in a one-member set, because it does not wait for the disk.
    let majority =
        set.and_then(|set| set.number("writeMajorityCount")).unwrap_or_default().max(2.0);
    if let Some(w) = context.uri_option("w") {
        if w.parse().is_ok_and(|w: f64| w < majority) {
            report("URI", format!("It has w={w}, {LOSS}."), "set w=majority in the URI".to_owned());
        }
        return Ok(());
    }
    let defaults = server::admin(&context.client, doc! { "getDefaultRWConcern": 1 }).await?;
    // With an arbiter, the implicit default is `w: 1`, and the reply leaves it out.
    let w = defaults.at("defaultWriteConcern.w").map_or(Some(1.0), number);
    if let Some(w) = w.filter(|w| *w < majority) {
        let fix = fix::admin(
            &doc! { "setDefaultRWConcern": 1, "defaultWriteConcern": { "w": "majority" } },
        );
        report(
            "default write concern",
            format!("The default is w: {w} and the URI sets none, {LOSS}."),
            fix,
        );
    }
    Ok(())
}

pub async fn check_members(context: Arc<CheckContext>) -> anyhow::Result<()> {
    context.require_mongod()?;
    if context.is_standalone() {
        let detail = "It is no replica set, so it has no transactions or retryable writes, and a crash can \
                      lose writes that were acknowledged with w: majority. One member is enough.";
        let fix = "restart mongod with --replSet rs0, then run in mongosh:\nrs.initiate()";
        context.add_finding(Serious, "standalone", "deployment", detail.to_owned(), fix.to_owned());
        return Ok(());
    }
    for arbiter in
        context.hello.get_array("arbiters").into_iter().flatten().filter_map(Bson::as_str)
    {
        let detail = "It votes but holds no data. With one data member down, there may be a primary and yet \
                      no majority write. Put a data member in its place.";
        context.add_finding(
            Warning,
            "arbiter",
            arbiter,
            detail.to_owned(),
            format!(
                "first add a data member, with rs.add, then:\nrs.remove({})",
                serde_json::json!(arbiter)
            ),
        );
    }
    let set = server::admin(&context.client, doc! { "replSetGetStatus": 1 }).await?;
    if set.documents("members").all(|member| member.text("stateStr") != "PRIMARY") {
        let states = set
            .documents("members")
            .map(|it| format!("{} is {}", it.text("name"), it.text("stateStr")));
        let detail = format!("Nothing can be written: {}.", states.collect::<Vec<_>>().join(", "));
        context.add_finding(
            Serious,
            "no_primary",
            set.text("set"),
            detail,
            "bring a majority of the voting members up".to_owned(),
        );
    }
    for member in set.documents("members").filter(|member| member.number("health") == Some(0.0)) {
        let detail =
            format!("The primary cannot reach it: {:.200}", member.text("lastHeartbeatMessage"));
        context.add_finding(
            Serious,
            "member_down",
            member.text("name"),
            detail,
            "start it, or repair its network".to_owned(),
        );
    }
    let config = server::admin(&context.client, doc! { "replSetGetConfig": 1 }).await?;
    for (name, seconds) in server::replication_lags(&set) {
        let member = config.documents("config.members").find(|member| member.text("host") == name);
        let configured_delay =
            member.and_then(|member| member.number("secondaryDelaySecs")).unwrap_or_default();
        if seconds > configured_delay + context.settings.max_lag.as_secs_f64() {
            let detail = format!(
                "It is {seconds:.0} s behind the primary. Once a majority lags, every majority write waits for it."
            );
            let fix = "give it the primary's disk and CPU, and take reads and backups off it";
            context.add_finding(Serious, "replication_lag", name, detail, fix.to_owned());
        }
    }
    Ok(())
}

pub async fn check_oplog(context: Arc<CheckContext>) -> anyhow::Result<()> {
    context.require_mongod()?;
    if context.is_standalone() {
        return Ok(());
    }
    let (local, status) =
        (context.client.database("local"), server::status(&context.client).await?);
    let pipeline = [doc! { "$collStats": { "storageStats": {} } }];
    let stats = server::list(
        &local,
        doc! { "aggregate": "oplog.rs", "pipeline": pipeline.to_vec(), "cursor": {} },
    )
    .await?;
    let sizes = stats
        .first()
        .and_then(|it| it.number("storageStats.size").zip(it.number("storageStats.maxSize")));
    let (used, capacity) = sizes.context("the server does not tell the oplog's size")?;
    let oldest = doc! { "find": "oplog.rs", "sort": { "$natural": 1 }, "limit": 1, "projection": { "wall": 1 } };
    let oldest = server::list(&local, oldest).await?.first().and_then(|entry| entry.number("wall"));
    let hours = status.number("localTime").zip(oldest).map(|(now, oldest)| (now - oldest) / 3.6e6);
    let hours = hours.context("the oplog is empty")? * (capacity / used).max(1.0);
    let kept = status.number("oplogTruncation.oplogMinRetentionHours").unwrap_or_default();
    // An oplog that is less than half full says too little about the rate of writes.
    if used >= capacity / 2.0 && hours.max(kept) < MIN_OPLOG_HOURS {
        let detail = format!(
            "Its {} hold {hours:.1} hours of writes. A member or a change stream that is away for longer \
             must start again. Run the fix on each member, if its disk has room for a day's writes.",
            megabytes(capacity)
        );
        let fix = fix::admin(
            &doc! { "replSetResizeOplog": 1, "minRetentionHours": MIN_OPLOG_HOURS as i32 },
        );
        context.add_finding(Warning, "short_oplog", status.text("host"), detail, fix);
    }
    Ok(())
}
