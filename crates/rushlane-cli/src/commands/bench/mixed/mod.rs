//! `rushlane bench --night`: the mixed workload, on running instances or on one of its own.

mod report;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use anyhow::Context;
use rushlane_load::mixed::{self, Deployment, Plan, Results};
use rushlane_queues::{Target, WebhookOptions};
use rushlane_server::{self as server, App, Limits};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::args::Args;
use crate::runtimes;
use crate::scratch::Scratch;
use report::Report;

const DEFAULT_RATE: u64 = 1_000;
/// The number of base64 characters in the shortest secret that a webhook accepts.
const SECRET_LENGTH: usize = 32;

pub async fn run(args: &Args) -> anyhow::Result<Report> {
    let plan = plan(args);
    plan.check()?;
    if args.server.is_empty() {
        return Scratch::with(&args.store, "bench", async |it| on_own_instance(&plan, it).await)
            .await;
    }
    let webhooks = args.mixed.webhook_listen.map(listen).transpose()?;
    let deployment = Deployment { servers: args.server.clone(), key: args.key.clone(), webhooks };
    let results = generate_load(&plan, deployment).await?;
    Ok(Report::new(args.server.join(", "), &plan, results))
}

fn plan(args: &Args) -> Plan {
    let flags = &args.mixed;
    Plan {
        sales: flags.sales,
        stock: args.stock,
        rate: args.rate.unwrap_or(DEFAULT_RATE),
        reads_per_claim: flags.reads_per_claim,
        duration: args.duration,
        pay_after: flags.pay_after,
        hold_seconds: flags.hold.unwrap_or(flags.pay_after * 2).as_secs_f64().ceil() as u64,
        max_in_flight: args.buyers as usize,
    }
}

/// Runs a server and a relay in this process, on the same runtimes as `serve` would.
async fn on_own_instance(plan: &Plan, scratch: &Scratch) -> anyhow::Result<Report> {
    let rushlane = scratch.open_on(runtimes::lanes()?.handle()).await?;
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let (listener, webhooks) = (server::bind(any_port)?, listen(any_port)?);
    let servers = vec![format!("http://{}", listener.local_addr()?)];
    let secret = std::iter::repeat_with(fastrand::alphanumeric).take(SECRET_LENGTH).collect();
    let options = WebhookOptions { secrets: vec![secret], ..WebhookOptions::default() };
    let target = Target::new(&format!("http://{}", webhooks.local_addr()?), &options)?;
    let relay = rushlane.relay("bench")?;
    let app =
        App::new(rushlane.clone(), Default::default(), vec![relay.clone()], &[], Limits::default());

    let stop = CancellationToken::new();
    let [server_stop, relay_stop] = [(); 2].map(|()| stop.clone().cancelled_owned());
    let _stop_on_exit = stop.drop_guard();
    scratch.tasks.spawn(server::serve(listener, None, app, server_stop));
    scratch.tasks.spawn(async move { relay.run(target, relay_stop).await });
    let deployment = Deployment { servers, key: None, webhooks: Some(webhooks) };
    let results = generate_load(plan, deployment).await?;
    Ok(Report::new(rushlane.to_string(), plan, results))
}

async fn generate_load(plan: &Plan, deployment: Deployment) -> anyhow::Result<Results> {
    let load = runtimes::load_generator()?.spawn(mixed::run(plan.clone(), deployment));
    AbortOnDropHandle::new(load).await?
}

fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))
}
