//! The routes that the console and Prometheus use to monitor one instance. None touches the store.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use rushlane::Second;
use rushlane_core::check;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::{Allowed, AnyKey, ToRead};
use crate::metrics::MEDIA_TYPE;
use crate::params::Path;
use crate::reply::{Answer, Reply};
use crate::{App, Scope};

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(metrics))
        .routes(routes!(key))
        .routes(routes!(sale_activity))
        .routes(routes!(ledger_activity))
}

/// Metrics for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "service",
    responses((status = 200, description = "This instance's metrics", body = String,
        content_type = "application/openmetrics-text")))]
async fn metrics(_: Allowed<ToRead>, State(app): State<Arc<App>>) -> impl IntoResponse {
    let text = crate::metrics::text(&app.metrics, &app.rushlane, &app.relays);
    ([(header::CONTENT_TYPE, MEDIA_TYPE)], text)
}

#[derive(Serialize, ToSchema)]
struct Key {
    /// Null on a server without keys.
    #[schema(required)]
    name: Option<String>,
    /// `admin` includes every other scope.
    #[schema(value_type = Vec<String>)]
    scopes: Vec<Scope>,
    /// The only books that the key may see and change. It is absent if the key has no such limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    books: Option<Vec<String>>,
}

/// The name, the scopes and the books of the caller's key.
#[utoipa::path(get, path = "/v1/key", tag = "service",
    responses((status = 200, description = "The key", body = Key)))]
async fn key(allowed: Allowed<AnyKey>) -> Reply<Key> {
    let scopes = allowed.key.as_ref().map_or(vec![Scope::Admin], |key| key.scopes.clone());
    let books = allowed.key.as_ref().and_then(|key| key.books.clone());
    Reply::ok(Key { name: allowed.key.map(|key| key.name.clone()), scopes, books })
}

#[derive(Serialize, ToSchema)]
struct Activity {
    /// The last 120 whole seconds, oldest first. Each has the counts `won`, `replayed`, `refused`
    /// and `failed`, and the latencies `p50_ms` and `p99_ms`.
    #[schema(value_type = Vec<BTreeMap<String, f64>>)]
    seconds: Vec<Second>,
}

/// The claims that this instance has answered, second by second. It never touches the store.
#[utoipa::path(get, path = "/v1/sales/{sale}/activity", tag = "sales", params(("sale" = String, Path)),
    responses((status = 200, description = "The last two minutes", body = Activity)))]
async fn sale_activity(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(sale): Path<String>,
) -> Answer<Activity> {
    check::book_name("sale", &sale)?;
    Ok(Reply::ok(Activity { seconds: app.rushlane.sale(sale).activity() }))
}

/// The transfers that this instance has answered, second by second. It never touches the store.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/activity", tag = "ledgers", params(("ledger" = String, Path)),
    responses((status = 200, description = "The last two minutes", body = Activity)))]
async fn ledger_activity(
    _: Allowed<ToRead>,
    State(app): State<Arc<App>>,
    Path(ledger): Path<String>,
) -> Answer<Activity> {
    check::book_name("ledger", &ledger)?;
    Ok(Reply::ok(Activity { seconds: app.rushlane.ledger(ledger).activity() }))
}
