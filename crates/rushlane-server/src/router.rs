//! From a connection to a route, with a short cut for the one request that a crowd sends.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts};
use axum::http::{Method, Request};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use rushlane::sale::Claim;

use super::App;
use super::access::{Allowed, ToClaim};
use super::body::JsonBody;
use super::metrics::Route;
use super::reply::Answer;
use super::routes::claims::make_claim;
use super::unread::Unread;

pub struct Dispatcher {
    app: Arc<App>,
    router: TowerToHyperService<Router>,
    takes_claims: bool,
}

impl Dispatcher {
    /// Serves every route.
    pub fn main(app: &Arc<App>) -> Self {
        let router = TowerToHyperService::new(super::router(Arc::clone(app)));
        Self { app: Arc::clone(app), router, takes_claims: true }
    }

    /// Serves connections beyond the limit.
    pub fn overflow(app: &Arc<App>) -> Self {
        let router = TowerToHyperService::new(super::overflow_router(Arc::clone(app)));
        Self { app: Arc::clone(app), router, takes_claims: false }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (began, route) = (Instant::now(), Route::of(request.method(), request.uri().path()));
        let (request, unread) = Unread::watch(request);
        let mut response = match plain_claim(&request).filter(|_| self.takes_claims) {
            Some((sale, id)) => self.claim(sale, id, request).await.into_response(),
            None => self.router.call(request).await?,
        };
        self.app.metrics.count(route, response.status(), began.elapsed());
        unread.discard(&mut response).await;
        Ok(response)
    }

    /// What the router would do, without its allocations for path parameters and boxed futures.
    async fn claim(&self, sale: String, id: String, request: Request<Body>) -> Answer<Claim> {
        let (mut parts, body) = request.into_parts();
        Allowed::<ToClaim>::from_request_parts(&mut parts, &self.app).await?;
        let body = JsonBody::from_request(Request::from_parts(parts, body), &self.app).await?;
        make_claim(&self.app, sale, id, body).await
    }
}

/// The sale and the id of a claim whose path needs no decoding.
fn plain_claim(request: &Request<Body>) -> Option<(String, String)> {
    let path = request
        .uri()
        .path()
        .strip_prefix("/v1/sales/")
        .filter(|_| request.method() == Method::PUT)?;
    let (sale, rest) = path.split_once('/')?;
    let id = rest.strip_prefix("claims/")?;
    let is_plain =
        |part: &str| !part.is_empty() && !part.bytes().any(|it| it == b'/' || it == b'%');
    (is_plain(sale) && is_plain(id)).then(|| (sale.to_owned(), id.to_owned()))
}
