//! The metrics and health checks of a process that has no HTTP API, such as a relay.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::listen::PAUSE_AFTER_ACCEPT_ERROR;
use crate::metrics::{self, Figure};
use crate::problem::Problem;
use crate::reply::Answer;
use crate::response::response;
use crate::routes::health::{self, Health};

const MAX_CONNECTIONS: usize = 256;
/// Each connection gets one response, within this time.
const CONNECTION_TIME: Duration = Duration::from_secs(5);

/// A process that can be monitored.
pub trait Monitored: Send + Sync + 'static {
    /// Its metrics.
    fn figures(&self) -> Vec<Figure>;

    /// Whether it could work now. The error says why not. Anyone may read it, so it names no server.
    fn readiness(&self) -> impl Future<Output = Result<(), &'static str>> + Send;
}

/// Serves `/metrics`, `/healthz` and `/readyz` until it is dropped. They need no key.
pub async fn serve_monitor<M: Monitored>(listener: TcpListener, process: M) -> Infallible {
    let router = Router::new()
        .route("/metrics", get(metrics::<M>))
        .route("/healthz", get(health::healthz))
        .route("/readyz", get(readyz::<M>));
    let service = TowerToHyperService::new(router.with_state(Arc::new(process)));
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((stream, _)) = listener.accept().await else {
            sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
            continue;
        };
        let connection = http1::Builder::new()
            .keep_alive(false)
            .serve_connection(TokioIo::new(stream), service.clone());
        connections.spawn(timeout(CONNECTION_TIME, connection));
    }
}

async fn metrics<M: Monitored>(State(process): State<Arc<M>>) -> Response {
    response(
        StatusCode::OK,
        metrics::MEDIA_TYPE,
        metrics::encode_figures(process.figures()).into_bytes(),
    )
}

async fn readyz<M: Monitored>(State(process): State<Arc<M>>) -> Answer<Health> {
    let not_ready = |cause| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", cause);
    process.readiness().await.map_err(not_ready)?;
    Ok(health::healthz().await)
}
