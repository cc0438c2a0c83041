//! The HTTP API: a thin layer over the library.

mod access;
mod backlog;
mod batch;
mod body;
mod console;
mod dispatch;
mod explain;
mod keys;
mod listen;
mod metrics;
mod openapi;
mod pages;
mod params;
mod problem;
mod rate;
mod reply;
mod routes;
mod streams;
mod unread;
mod uploads;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use rushlane::Rushlane;
use rushlane::relay::Relay;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

pub use keys::Scope;
pub use listen::{bind, serve};
pub use streams::Streams;

use crate::config::KeyConfig;
use keys::Keys;
use metrics::Metrics;
use pages::PageRoom;
use problem::Problem;
use rate::UserRate;
use routes::service;
use uploads::UploadRoom;

/// What the server bounds itself. The library bounds the rest.
pub struct Limits {
    pub user_rate: Option<NonZeroU32>,
    pub max_connections: usize,
    pub idle_timeout: Duration,
    pub max_wait: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            user_rate: None,
            max_connections: 10_000,
            idle_timeout: Duration::from_secs(75),
            max_wait: Duration::from_secs(2),
        }
    }
}

/// What every request shares.
pub struct App {
    rushlane: Rushlane,
    streams: Streams,
    pub keys: Keys,
    user_rate: UserRate,
    uploads: UploadRoom,
    pages: PageRoom,
    limits: Limits,
    metrics: Metrics,
    /// An audit holds a whole book in memory, so they take turns.
    auditing: Mutex<()>,
    /// Cancelled once the server takes no more connections.
    draining: CancellationToken,
}

impl App {
    pub fn new(
        rushlane: Rushlane,
        streams: Streams,
        relays: Vec<Relay>,
        keys: &[KeyConfig],
        limits: Limits,
    ) -> Arc<Self> {
        Arc::new(Self {
            metrics: Metrics::new(rushlane.clone(), relays),
            auditing: Mutex::default(),
            rushlane,
            streams,
            keys: Keys::new(keys),
            user_rate: UserRate::new(limits.user_rate),
            uploads: UploadRoom::new(),
            pages: PageRoom::new(limits.max_wait),
            limits,
            draining: CancellationToken::new(),
        })
    }
}

fn router(app: Arc<App>) -> Router {
    let (routes, description) = routes::all().split_for_parts();
    routes
        .merge(openapi::route(&description))
        .merge(console::routes())
        .fallback(async |uri: Uri| {
            let detail = format!("there is no route {}; see /openapi.json", uri.path());
            Problem::new(StatusCode::NOT_FOUND, "not_found", detail)
        })
        .method_not_allowed_fallback(async |method: Method| {
            let detail = format!("this route does not take {method}");
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
        .with_state(app)
}

/// Serves connections beyond the limit. A full server must still pass its health checks.
fn overflow_router(app: Arc<App>) -> Router {
    let refuse = async || Problem::overloaded("this instance has too many connections");
    Router::from(service::routes()).fallback(refuse).with_state(app)
}
