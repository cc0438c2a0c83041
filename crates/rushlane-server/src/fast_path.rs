//! Serves a single claim without the router, because most requests of a sale are claims. This saves
//! the router's allocations for path parameters and boxed futures.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, State};
use axum::http::{Method, Request};
use rushlane::sale::Claim;

use crate::App;
use crate::access::Allowed;
use crate::body::JsonBody;
use crate::params::Path;
use crate::reply::Answer;
use crate::routes::claims;

/// The sale and the id, if this request is a claim whose path needs no percent-decoding.
pub fn claim_path(request: &Request<Body>) -> Option<(String, String)> {
    if request.method() != Method::PUT {
        return None;
    }
    let (sale, rest) = request.uri().path().strip_prefix("/v1/sales/")?.split_once('/')?;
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
