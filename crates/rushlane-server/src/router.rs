//! Passing each request from its connection to its route.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::{Method, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use rushlane::Rejection;

use crate::metrics::RouteClass;
use crate::problem::Problem;
use crate::routes::{self, health};
use crate::trace::{self, LoggedCall};
use crate::unread_body::UnreadBody;
use crate::{App, batch, console, fast_path, openapi};

/// Routes each request, counts it in the metrics, and discards what the route left of its body.
pub struct RequestHandler {
    app: Arc<App>,
    router: TowerToHyperService<Router>,
    has_fast_path: bool,
}

impl RequestHandler {
    /// Serves every route.
    pub fn main(app: &Arc<App>) -> Self {
        let router = with_fallbacks(api_routes(app).merge(console::routes()));
        Self { has_fast_path: true, ..Self::new(app, router) }
    }

    /// Serves connections beyond the limit. A full server must still pass its health checks.
    pub fn overflow(app: &Arc<App>) -> Self {
        let refuse = async || Problem::overloaded("this instance has too many connections");
        Self::new(app, Router::from(health::routes()).fallback(refuse))
    }

    fn new(app: &Arc<App>, router: Router<Arc<App>>) -> Self {
        let router = TowerToHyperService::new(router.with_state(Arc::clone(app)));
        Self { app: Arc::clone(app), router, has_fast_path: false }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (began, route) =
            (Instant::now(), RouteClass::of(request.method(), request.uri().path()));
        let trace = trace::of_request(request.headers());
        let logged = LoggedCall::begin(trace.as_ref(), request.method(), request.uri().path());
        let (request, unread) = UnreadBody::watch(request);
        let mut response = rushlane::traced(trace, self.route(request)).await?;
        logged.inspect(|call| call.end(response.status()));
        self.app.metrics.count(route, response.status(), began.elapsed());
        unread.discard(&mut response).await;
        Ok(response)
    }

    /// Counts a request that is not HTTP, and so reaches no route.
    pub fn count_malformed(&self) {
        self.app.metrics.count_if_refused(StatusCode::BAD_REQUEST);
    }

    async fn route(&self, request: Request<Body>) -> Result<Response, Infallible> {
        if !self.has_fast_path {
            self.router.call(request).await
        } else if let Some(path) = fast_path::claim_path(request.method(), request.uri().path()) {
            Ok(fast_path::claim(&self.app, path, request).await.into_response())
        } else if let Some(snapshot) = fast_path::cached(&self.app, &request) {
            Ok(fast_path::read(&self.app, &snapshot, request).await.into_response())
        } else {
            self.router.call(request).await
        }
    }
}

/// The routes of the OpenAPI file, and that file.
pub fn api_routes(app: &Arc<App>) -> Router<Arc<App>> {
    let routes = routes::all();
    let elements = with_fallbacks(routes.clone().into()).with_state(Arc::clone(app));
    let (routes, description) = routes.merge(batch::route(elements)).split_for_parts();
    routes.merge(openapi::route(&description))
}

fn with_fallbacks(router: Router<Arc<App>>) -> Router<Arc<App>> {
    router
        .fallback(async |uri: Uri| {
            let detail = format!("there is no route {}; see /openapi.json", uri.path());
            let code = Rejection::not_found("route", uri.path()).code();
            Problem::new(StatusCode::NOT_FOUND, code, detail)
        })
        .method_not_allowed_fallback(async |method: Method| {
            let detail = format!("this route does not take {method}");
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
}
