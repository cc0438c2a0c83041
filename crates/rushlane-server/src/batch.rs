//! `POST /v1/batch`: requests for any books, sent together. Each element goes to the handler that it
//! would reach alone, so a new route needs no code here.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderValue, Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use bytes::Bytes;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use rushlane::{Error, Rejection, TraceParent};
use rushlane_core::check;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::{Allowed, AnyKey, BatchCaller};
use crate::body::{ElementBody, JsonBody, parse_object};
use crate::params::Path;
use crate::problem::Problem;
use crate::response::{response, to_json};
use crate::routes::claims;
use crate::trace::{LoggedCall, Traced};
use crate::{App, fast_path, response_memory};

/// A result that took this long says so. A client can then keep its book out of the others' batches.
const SLOW: Duration = Duration::from_millis(100);

/// `elements` serves the elements, and must not contain this route.
pub fn route(elements: Router) -> OpenApiRouter<Arc<App>> {
    let elements = Extension(TowerToHyperService::new(elements));
    OpenApiRouter::new().routes(routes!(batch)).route_layer(elements)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch<'a> {
    /// Up to 1,000 requests. A malformed one gets an error in its own result and does not affect the
    /// rest.
    #[serde(borrow)]
    #[schema(value_type = Vec<BatchRequest>)]
    requests: Vec<&'a RawValue>,
}

/// A write to a sale or a ledger, a read of one of its records, or a take from a stock.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BatchRequest<'a> {
    /// `GET`, `PUT`, `POST` or `PATCH`.
    #[serde(borrow)]
    #[schema(value_type = String)]
    method: Cow<'a, str>,
    /// The path as it would be sent alone: percent-encoded, and with its query if it has one.
    #[serde(borrow)]
    #[schema(value_type = String)]
    path: Cow<'a, str>,
    /// The body, if the request has one.
    #[serde(borrow)]
    #[schema(value_type = Option<Object>)]
    body: Option<&'a RawValue>,
    /// The value of the `If-Match` header: a version or an ETag as a string, or `*`.
    if_match: Option<String>,
    /// The value of the `traceparent` header. The default is the batch's own header.
    #[serde(borrow)]
    #[schema(value_type = Option<String>)]
    traceparent: Option<Cow<'a, str>>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the response in the OpenAPI file")]
struct BatchResponses {
    /// One result per request, in the same order.
    results: Vec<BatchResponse>,
}

/// The response that the request would have received alone.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the response in the OpenAPI file")]
struct BatchResponse {
    status: u16,
    #[schema(value_type = Object)]
    body: (),
    /// How long this result took, if that was 100 ms or more.
    took_ms: Option<u64>,
}

/// Send many requests, for any sales and ledgers.
///
/// Each is authorised, rate-limited and decided on its own. Those for one book take effect in the
/// order given. The response is sent when the slowest has its result.
#[utoipa::path(post, path = "/v1/batch", tag = "batch", request_body = Batch,
    responses((status = 200, description = "One result per request", body = BatchResponses)))]
async fn batch(
    allowed: Allowed<AnyKey>,
    State(app): State<Arc<App>>,
    Extension(router): Extension<TowerToHyperService<Router>>,
    Traced(trace): Traced,
    body: JsonBody,
) -> Result<Response, Problem> {
    let Batch { requests } = body.parse()?;
    check::count("requests", requests.len(), 0)?;
    let _permit = (app.batch_elements.try_acquire_many(requests.len() as u32))
        .map_err(|_| Problem::overloaded("too many batches are open"))?;
    let elements: Vec<_> = body
        .work(|| requests.iter().map(|text| Element::parse(text, &body, trace.as_ref())).collect());
    let (app, router, allowed, began) = (&app, &router, &allowed, Instant::now());
    let calls = elements.into_iter().enumerate().map(|(index, element)| async move {
        let is_read = element.as_ref().is_ok_and(|element| element.method == Method::GET);
        let response = match element {
            Ok(mut element) => {
                let trace = element.trace.take();
                let logged =
                    LoggedCall::begin(trace.as_ref(), &element.method, element.target.path());
                let sent = element.send(app, router, allowed.caller_of_element(index));
                let response = rushlane::traced(trace, sent).await;
                logged.inspect(|call| call.end(response.status()));
                response
            }
            Err(rejection) => Problem::from(rejection).into_response(),
        };
        let status = response.status();
        app.metrics.count_if_refused(status);
        let json = to_bytes(response.into_body(), usize::MAX).await;
        let json = response_memory::keep_result(json.expect("a route's response is in memory"));
        let (status, json) = json.map_or_else(|| dropped_result(is_read), |json| (status, json));
        ElementResult { status, json, took: began.elapsed() }
    });
    let results = rushlane::in_order(calls).await;
    Ok(response(StatusCode::OK, "application/json", join_results(&results)))
}

/// A request of a batch that is well-formed, and of a kind that a batch may contain.
struct Element {
    method: Method,
    target: PathAndQuery,
    body: ElementBody,
    if_match: Option<HeaderValue>,
    trace: Option<TraceParent>,
}

impl Element {
    fn parse(
        text: &RawValue,
        batch: &JsonBody,
        batch_trace: Option<&TraceParent>,
    ) -> Result<Self, Rejection> {
        // `body` would name the wrong field here.
        let rename = |rejection| match rejection {
            Rejection::InvalidRequest { field, reason, .. } if field == "body" => {
                Rejection::invalid("request", reason)
            }
            other => other,
        };
        let BatchRequest { method, path, body, if_match, traceparent } =
            parse_object(text.get()).map_err(rename)?;
        let method = [Method::PUT, Method::POST, Method::GET, Method::PATCH]
            .into_iter()
            .find(|known| known.as_str() == method)
            .ok_or_else(|| Rejection::invalid("method", "must be GET, PUT, POST or PATCH"))?;
        // The parser would drop what follows a `#`, and so shorten an id.
        let target = (PathAndQuery::try_from(&*path).ok().filter(|_| !path.contains('#')))
            .ok_or_else(|| Rejection::invalid("path", "must be a percent-encoded path"))?;
        if !may_be_batched(&method, target.path()) {
            let reason = "must name a write to a sale or a ledger, a read of one record, or a take";
            return Err(Rejection::invalid("path", reason));
        }
        let if_match = (if_match.map(HeaderValue::try_from).transpose())
            .map_err(|_| Rejection::invalid("if_match", r#"must be one version, such as "3""#))?;
        let trace = traceparent.map_or_else(|| batch_trace.cloned(), |it| TraceParent::parse(&it));
        Ok(Self { method, target, body: batch.element_body(body), if_match, trace })
    }

    async fn send(
        self,
        app: &Arc<App>,
        router: &TowerToHyperService<Router>,
        caller: BatchCaller,
    ) -> Response {
        let Self { method, target, body, if_match, .. } = self;
        if let Some(path) = fast_path::claim_path(&method, target.path()) {
            let claim = async {
                let allowed = Allowed::in_batch(&caller, target.path())?;
                claims::claim(allowed, State(Arc::clone(app)), Path(path), body.into()).await
            };
            return claim.await.into_response();
        }
        let mut request = Request::new(Body::empty());
        (*request.method_mut(), *request.uri_mut()) = (method, target.into());
        request.headers_mut().extend(if_match.map(|value| (header::IF_MATCH, value)));
        request.extensions_mut().insert(caller);
        request.extensions_mut().insert(body);
        // The box keeps the router's large future out of the memory of every claim.
        let Ok(response) = Box::pin(router.call(request)).await;
        response
    }
}

/// Lists, audits and other batches are left out, because each can be as large as a whole batch.
fn may_be_batched(method: &Method, path: &str) -> bool {
    let mut parts = path.split('/');
    match std::array::from_fn(|_| parts.next()) {
        [Some(""), Some("v1"), Some("sales" | "ledgers"), Some(_book), list, id] => {
            let is_list = method == Method::GET
                && list.is_some_and(|list| list != "totals")
                && (id.is_none()
                    || matches!(parts.next(), Some("codes" | "refunds" | "statement")));
            !is_list && !matches!(list, Some("batch" | "verify"))
        }
        [Some(""), Some("v1"), Some("stocks"), ..] => true,
        _ => false,
    }
}

struct ElementResult {
    status: StatusCode,
    json: Bytes,
    took: Duration,
}

/// Replaces a result for which there is no memory. A write may have taken effect, so it gets no 503.
fn dropped_result(is_read: bool) -> (StatusCode, Bytes) {
    let detail = "there was no memory for this result; send the request again, in a smaller batch";
    let problem = match is_read {
        true => Problem::overloaded(detail),
        false => Problem::new(StatusCode::GATEWAY_TIMEOUT, Error::OutcomeUnknown.code(), detail),
    };
    (problem.status, to_json(&problem).into())
}

/// Each body is JSON already, so it is copied and not parsed again.
fn join_results(results: &[ElementResult]) -> Vec<u8> {
    let mut json = Vec::with_capacity(results.iter().map(|it| it.json.len() + 32).sum());
    json.extend_from_slice(br#"{"results":["#);
    for (index, ElementResult { status, json: body, took }) in results.iter().enumerate() {
        let start: &[u8] = if index == 0 { br#"{"status":"# } else { br#",{"status":"# };
        for part in [start, status.as_str().as_bytes(), br#","body":"#, body] {
            json.extend_from_slice(part);
        }
        if *took >= SLOW {
            json.extend_from_slice(format!(r#","took_ms":{}"#, took.as_millis()).as_bytes());
        }
        json.push(b'}');
    }
    json.extend_from_slice(b"]}");
    json
}
