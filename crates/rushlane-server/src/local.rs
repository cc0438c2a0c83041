//! The API without a socket, for commands that work on a store directly.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, Response};
use bytes::Bytes;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use rushlane::Rushlane;

use crate::{App, Collections, Limits, router};

/// Answers requests as a server without keys would.
pub struct LocalApi(TowerToHyperService<Router>);

impl LocalApi {
    /// Serves the sales and ledgers of `rushlane`.
    pub fn new(rushlane: Rushlane, limits: Limits) -> Self {
        let app = App::new(rushlane, Collections::default(), Vec::new(), &[], limits);
        Self(TowerToHyperService::new(router::api_routes(&app).with_state(app)))
    }

    /// Sends one request.
    pub async fn send(&self, request: Request<Vec<u8>>) -> Response<Bytes> {
        let Ok(response) = self.0.call(request.map(Body::from)).await;
        let (parts, body) = response.into_parts();
        Response::from_parts(
            parts,
            to_bytes(body, usize::MAX).await.expect("a route's response is in memory"),
        )
    }
}
