//! Events, with long polling.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use rushlane::{Error, Event, Page, Paging, Rejection};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::flags::duration;
use crate::server::App;
use crate::server::access::{Allowed, ToRead};
use crate::server::params::{ListQuery, Path, Query};
use crate::server::reply::{Answer, Reply};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(sale_events)).routes(routes!(ledger_events))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EventsQuery {
    /// The `next` of the page before, or the `id` of any event. The default is the start.
    after: Option<String>,
    /// The most events in the page.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// How long to wait if there is no event yet: up to 60 seconds, as `25`, `25s` or `500ms`.
    wait: Option<String>,
    /// Start with the newest `limit` events, instead of at `after`.
    #[serde(default)]
    latest: bool,
}

impl EventsQuery {
    /// How many of the newest events are asked for, if those are.
    fn latest(&self) -> Result<Option<usize>, Rejection> {
        if self.latest && (self.after.is_some() || self.wait.is_some()) {
            return Err(Rejection::invalid("latest", "cannot go with after or wait"));
        }
        Ok(self.latest.then(|| self.limit.unwrap_or(100)))
    }

    fn split(self) -> Result<(Paging, Duration), Rejection> {
        let text = self.wait.as_deref().unwrap_or("0");
        let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
        let wait = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wait = wait.or_else(|| duration(text).ok());
        let wait = wait.ok_or_else(|| Rejection::invalid("wait", "must be a number of seconds"))?;
        Ok((ListQuery { after: self.after, limit: self.limit }.paging(), wait))
    }
}

/// Stops waiting when the server drains, so that no reader holds a shutdown up.
async fn poll<F: Future<Output = Result<Page<Event>, Error>>>(
    app: &App,
    wait: Duration,
    read: impl Fn(Duration) -> F,
) -> Answer<Page<Event>> {
    Ok(Reply::page(match app.draining.run_until_cancelled(read(wait)).await {
        Some(page) => page?,
        None => read(Duration::ZERO).await?,
    }))
}

/// Read a sale's events, in order.
#[utoipa::path(get, path = "/v1/sales/{sale}/events", tag = "events",
    params(("sale" = String, Path), EventsQuery),
    responses((status = 200, description = "A page of events; `next` is never null", body = Page<Event>)))]
async fn sale_events(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
    Query(query): Query<EventsQuery>,
) -> Answer<Page<Event>> {
    let sale = app.rushlane.sale(sale);
    if let Some(limit) = query.latest()? {
        return Ok(Reply::page(sale.latest_events(limit).await?));
    }
    let (paging, wait) = query.split()?;
    poll(&app, wait, |wait| sale.events(&paging, wait)).await
}

/// Read a ledger's events, in order.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/events", tag = "events",
    params(("ledger" = String, Path), EventsQuery),
    responses((status = 200, description = "A page of events; `next` is never null", body = Page<Event>)))]
async fn ledger_events(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
    Query(query): Query<EventsQuery>,
) -> Answer<Page<Event>> {
    let ledger = app.rushlane.ledger(ledger);
    if let Some(limit) = query.latest()? {
        return Ok(Reply::page(ledger.latest_events(limit).await?));
    }
    let (paging, wait) = query.split()?;
    poll(&app, wait, |wait| ledger.events(&paging, wait)).await
}
