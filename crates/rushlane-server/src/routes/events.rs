//! Events, with long polling.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use rushlane::{Error, Event, Page, Paging, Rejection};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::access::{Allowed, ToRead};
use crate::duration::parse_duration;
use crate::params::{Path, Query, paging_after};
use crate::reply::Answer;

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(sale_events)).routes(routes!(ledger_events))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EventsQuery {
    /// The `next` cursor of the previous page, or the `id` of any event. The default is the start.
    after: Option<String>,
    /// The maximum number of events in the page.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// How long to wait if there is no event yet: up to 60 seconds, as `25`, `25s` or `500ms`.
    wait: Option<String>,
    /// Start with the newest `limit` events, instead of at `after`.
    #[serde(default)]
    latest: bool,
}

impl EventsQuery {
    fn wait(&self) -> Result<Duration, Rejection> {
        let text = self.wait.as_deref().unwrap_or("0");
        let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
        let wait = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wait = wait.or_else(|| parse_duration(text).ok());
        wait.ok_or_else(|| Rejection::invalid("wait", "must be a number of seconds"))
    }

    /// Answers with a book's `latest` events, or with those `following` the cursor.
    async fn answer<L, F>(
        self,
        app: &App,
        latest: impl Fn(usize) -> L,
        following: impl Fn(Paging, Duration) -> F,
    ) -> Answer<Page<Event>>
    where
        L: Future<Output = Result<Page<Event>, Error>>,
        F: Future<Output = Result<Page<Event>, Error>>,
    {
        let page = app.pages.begin(self.limit)?;
        if self.latest {
            if self.after.is_some() || self.wait.is_some() {
                return Err(Rejection::invalid("latest", "cannot go with after or wait").into());
            }
            let (sample, whole) = (latest(page.sample_length()).await?, latest(page.limit));
            return page.finish(sample, whole).await;
        }
        let (wait, at) = (self.wait()?, paging_after(self.after));
        let read = |limit, wait| following(at.clone().limit(limit), wait);
        // The wait ends when the server starts to drain, so that a long poll cannot delay shutdown.
        let sample = match app.draining.run_until_cancelled(read(page.sample_length(), wait)).await
        {
            Some(sample) => sample?,
            None => read(page.sample_length(), Duration::ZERO).await?,
        };
        let whole = read(page.limit, Duration::ZERO);
        page.after_waiting(wait).finish(sample, whole).await
    }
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
    let sale = &app.rushlane.sale(sale);
    let following = |paging, wait| async move { sale.events(&paging, wait).await };
    query.answer(&app, |limit| sale.latest_events(limit), following).await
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
    let ledger = &app.rushlane.ledger(ledger);
    let following = |paging, wait| async move { ledger.events(&paging, wait).await };
    query.answer(&app, |limit| ledger.latest_events(limit), following).await
}
