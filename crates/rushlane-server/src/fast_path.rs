//! Serves a single claim and a cached read of stock without the router, because they are most of a
//! sale's requests. This saves the router's allocations for path parameters and boxed futures.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, State};
use axum::http::{Method, Request};
use axum::response::Response;
use rushlane::sale::Claim;

use crate::App;
use crate::access::{Allowed, ToRead};
use crate::body::JsonBody;
use crate::etag::IfNoneMatch;
use crate::params::{MaxAge, Path};
use crate::problem::Problem;
use crate::reply::Answer;
use crate::routes::claims;
use crate::snapshot::Snapshot;

/// The sale and the id, if this request is a claim whose path needs no percent-decoding.
pub fn claim_path(method: &Method, path: &str) -> Option<(String, String)> {
    if method != Method::PUT {
        return None;
    }
    let (sale, rest) = path.strip_prefix("/v1/sales/")?.split_once('/')?;
    let id = rest.strip_prefix("claims/")?;
    let is_plain =
        |part: &str| !part.is_empty() && !part.bytes().any(|it| it == b'/' || it == b'%');
    (is_plain(sale) && is_plain(id)).then(|| (sale.to_owned(), id.to_owned()))
}

/// Calls the route's own handler with its own extractors, so the request meets the same checks.
pub async fn claim(
    app: &Arc<App>,
    sale_and_id: (String, String),
    request: Request<Body>,
) -> Answer<Claim> {
    let (mut parts, body) = request.into_parts();
    let allowed = Allowed::from_request_parts(&mut parts, app).await?;
    let body = JsonBody::from_request(Request::from_parts(parts, body), app).await?;
    claims::claim(allowed, State(Arc::clone(app)), Path(sale_and_id), body).await
}

/// The snapshot that answers this request, if its only parameter is `max_age` and the cache has one
/// that is recent enough. Only a route fills the cache, so the path needs no check.
pub fn cached(app: &App, request: &Request<Body>) -> Option<Arc<Snapshot>> {
    let query = request.uri().query().filter(|_| request.method() == Method::GET)?;
    let MaxAge(max_age) = MaxAge::parse(query.strip_prefix("max_age=")?)?;
    app.stock.get(request.uri().path(), max_age)
}

/// Sends `snapshot` after the same checks of the caller as its route makes.
pub async fn read(
    app: &Arc<App>,
    snapshot: &Snapshot,
    request: Request<Body>,
) -> Result<Response, Problem> {
    let (mut parts, _) = request.into_parts();
    Allowed::<ToRead>::from_request_parts(&mut parts, app).await?;
    Ok(snapshot.respond(&IfNoneMatch::of(&parts.headers)))
}
