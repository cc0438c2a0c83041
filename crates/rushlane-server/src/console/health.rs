//! How far the checkpoint and the relays are behind, and resending what a relay has set aside.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use rushlane::relay::Relay;
use rushlane::{Error, Rejection, Rushlane};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::App;
use crate::access::{Allowed, ToAdminister, ToRead};
use crate::params::Path;
use crate::reply::{Answer, Reply};

/// However many consoles are open, the store is asked this often.
const MAX_AGE: Duration = Duration::from_secs(2);
/// The console must still hear from this instance while the store is silent.
const STORE_TIMEOUT: Duration = Duration::from_millis(1_500);
/// A relay's lag in seconds is the largest of this many books, because each costs a read.
const BOOKS_WITH_AGES: usize = 8;
const LISTED_EVENTS: usize = 100;
const CONCURRENT_RELAYS: usize = 8;

struct Reporter {
    /// Tells the instances behind a load balancer apart.
    id: String,
    started_at: Timestamp,
    /// The figures of the store and of the relays, and when they were read.
    shared: Mutex<Option<(Instant, [Value; 2])>>,
}

pub fn routes() -> Router<Arc<App>> {
    let id = format!("{:08x}", fastrand::u32(..));
    let reporter = Reporter { id, started_at: Timestamp::now(), shared: Mutex::default() };
    Router::new()
        .route("/console/api/health", get(health))
        .route("/console/api/relays/{name}/resend", post(resend))
        .route_layer(Extension(Arc::new(reporter)))
}

async fn health(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Extension(reporter): Extension<Arc<Reporter>>,
) -> Reply<Value> {
    let [store, relays] = reporter.shared_figures(&app.rushlane).await;
    let it = app.rushlane.metrics();
    let faults = it
        .faults
        .iter()
        .map(|it| json!({ "book": it.book, "kind": it.kind.code(), "cause": it.cause }));
    let instance = json!({
        "id": reporter.id,
        "version": env!("CARGO_PKG_VERSION"),
        "started_at": reporter.started_at,
        "open_books": it.open_books,
        "queue_depth": it.queued,
        "checkpoint_lag_seconds": it.checkpoint_lag.as_secs_f64(),
        "expiry_lag_seconds": it.expiry_lag.as_secs_f64(),
        "faults": Vec::from_iter(faults),
    });
    Reply::read(json!({ "instance": instance, "store": store, "relays": relays }))
}

impl Reporter {
    /// The figures that cover every instance. Each is null if the store has not given it in time.
    async fn shared_figures(&self, rushlane: &Rushlane) -> [Value; 2] {
        let mut cached = self.shared.lock().await;
        if let Some((_, figures)) = cached.as_ref().filter(|(read, _)| read.elapsed() < MAX_AGE) {
            return figures.clone();
        }
        let figures = tokio::join!(
            timeout(STORE_TIMEOUT, store_figures(rushlane)),
            timeout(STORE_TIMEOUT, figures_of_relays(rushlane))
        );
        let figures =
            <[_; 2]>::from(figures).map(|it| it.ok().and_then(Result::ok).unwrap_or_default());
        cached.insert((Instant::now(), figures)).1.clone()
    }
}

async fn store_figures(rushlane: &Rushlane) -> Result<Value, Error> {
    let behind = rushlane.checkpoint_backlog().await?;
    Ok(json!({ "books_behind": behind.len(), "entries_behind": behind.iter().sum::<u64>() }))
}

async fn figures_of_relays(rushlane: &Rushlane) -> Result<Value, Error> {
    let relays = rushlane
        .relays()
        .await?
        .iter()
        .map(|name| rushlane.relay(name))
        .collect::<Result<Vec<_>, _>>()?;
    let figures = stream::iter(relays).map(relay_figures).buffered(CONCURRENT_RELAYS);
    figures.try_collect().await.map(Value::Array)
}

async fn relay_figures(relay: Relay) -> Result<Value, Error> {
    let (lags, set_aside, resend) = tokio::try_join!(
        relay.lag_with_ages(BOOKS_WITH_AGES),
        relay.set_aside(),
        relay.resend_request()
    )?;
    let failing = lags.iter().filter(|it| it.failure.is_some());
    let failing = failing
        .map(|it| json!({ "book": it.book, "event": it.failing_event, "cause": it.failure }));
    let listed =
        set_aside.iter().map(|it| json!({ "book": it.book, "event": it.id, "cause": it.cause }));
    Ok(json!({
        "name": relay.name(),
        "books": lags.len(),
        "books_behind": lags.iter().filter(|it| it.entries > 0).count(),
        "lag_seconds": lags.iter().map(|it| it.seconds).fold(0.0, f64::max),
        "failing": Vec::from_iter(failing.take(LISTED_EVENTS)),
        "set_aside_count": set_aside.len(),
        "set_aside": Vec::from_iter(listed.take(LISTED_EVENTS)),
        "is_resending": resend.is_some(),
    }))
}

/// Only a running copy of the relay knows its target, so this leaves a request in the store.
async fn resend(
    _: Allowed<ToAdminister>,
    State(app): State<Arc<App>>,
    Extension(reporter): Extension<Arc<Reporter>>,
    Path(name): Path<String>,
) -> Answer<Value> {
    let relay = app.rushlane.relay(&name)?;
    let request = async {
        if !relay.has_begun().await? {
            return Err(Rejection::not_found("relay", &name).into());
        }
        relay.request_resend().await
    };
    timeout(app.limits.max_wait, request).await.unwrap_or(Err(Error::OutcomeUnknown))?;
    *reporter.shared.lock().await = None;
    let mut reply = Reply::ok(json!({}));
    reply.status = StatusCode::ACCEPTED;
    Ok(reply)
}
