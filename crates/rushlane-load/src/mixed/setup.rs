//! Checks the instances and creates the sales.

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use rushlane::sale::{NewItem, NewSale};
use serde::de::IgnoredAny;

use super::instances::{Call, Instances, RetryPolicy, Sale};
use super::plan::Plan;
use super::state::stock_read;
use crate::SKU;

/// Most returning buyers win again, and those who return often are refused.
const UNITS_PER_BUYER: u64 = 3;
const CONCURRENT_SALES: usize = 16;

/// Creates the sales, which are named `prefix` and their rank.
pub async fn create_sales(
    instances: &Instances,
    plan: &Plan,
    prefix: &str,
) -> anyhow::Result<Vec<Sale>> {
    // Without this check, the fallback would hide a mistyped address.
    require_from_all(instances, &Call::get("/v1/key".to_owned())).await?;
    let item = NewItem::new(SKU, plan.stock).per_user(UNITS_PER_BUYER);
    let body = &serde_json::to_string(&NewSale::new([item]).hold_seconds(plan.hold_seconds))?;
    let create = |rank: u32| async move {
        let sale = instances.route(format!("{prefix}{rank}"));
        let call = Call::put(format!("/v1/sales/{}", sale.name), body.clone());
        instances.require::<IgnoredAny>(&sale, call, RetryPolicy::REQUIRED).await?;
        anyhow::Ok(sale)
    };
    let created = stream::iter(1..=plan.sales).map(create).buffered(CONCURRENT_SALES);
    let sales: Vec<_> = created.try_collect().await.context("cannot create the sales")?;
    require_from_all(instances, &stock_read(&sales[0]))
        .await
        .context("cannot read a new sale from every instance, which must all use one store")?;
    Ok(sales)
}

/// Fails unless each instance answers the call. One that is only busy passes.
async fn require_from_all(instances: &Instances, call: &Call) -> anyhow::Result<()> {
    for instance in &instances.all {
        let sent = instances.send_once(instance, call, RetryPolicy::REQUIRED.attempt_timeout).await;
        let reply = sent.map_err(|it| it.cause)?;
        ensure!(matches!(reply.status, 200 | 429 | 503), "{}: {}", instance.url, reply.to_error());
    }
    Ok(())
}
