//! Successful answers.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use rushlane::Written;
use serde::Serialize;

use super::problem::Problem;

const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub type Answer<T> = Result<Reply<T>, Problem>;

pub struct Reply<T> {
    status: StatusCode,
    value: T,
    is_replay: bool,
    version: Option<u64>,
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self { status: StatusCode::OK, value, is_replay: false, version: None }
    }

    /// 201 the first time, and 200 for a replay.
    pub fn written(written: Written<T>) -> Self {
        let status = if written.replayed { StatusCode::OK } else { StatusCode::CREATED };
        Self { status, value: written.value, is_replay: written.replayed, version: None }
    }

    /// Sends the value's version as its ETag.
    pub fn versioned(self, version: fn(&T) -> u64) -> Self {
        Self { version: Some(version(&self.value)), ..self }
    }
}

impl<T: Serialize> IntoResponse for Reply<T> {
    fn into_response(self) -> Response {
        let mut response = json_response(self.status, "application/json", &self.value);
        if self.is_replay {
            response.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
        }
        if let Some(Ok(tag)) = self.version.map(|version| format!("\"{version}\"").try_into()) {
            response.headers_mut().insert(header::ETAG, tag);
        }
        response
    }
}

/// The answers to a batch, in the order of its elements.
#[derive(Serialize, utoipa::ToSchema)]
pub struct BatchResults<T> {
    #[schema(inline)]
    results: Vec<BatchResult<T>>,
}

/// What the element would have got as a request of its own.
#[derive(Serialize, utoipa::ToSchema)]
struct BatchResult<T> {
    status: u16,
    #[schema(inline)]
    body: BatchBody<T>,
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(untagged)]
enum BatchBody<T> {
    Done(T),
    #[schema(value_type = super::problem::ProblemSchema)]
    Failed(Problem),
}

impl<T> FromIterator<Answer<T>> for BatchResults<T> {
    fn from_iter<I: IntoIterator<Item = Answer<T>>>(answers: I) -> Self {
        let result = |answer: Answer<T>| {
            let (status, body) = match answer {
                Ok(reply) => (reply.status, BatchBody::Done(reply.value)),
                Err(problem) => (problem.status, BatchBody::Failed(problem)),
            };
            BatchResult { status: status.as_u16(), body }
        };
        Self { results: answers.into_iter().map(result).collect() }
    }
}

pub fn json_response(
    status: StatusCode,
    media_type: &'static str,
    value: &impl Serialize,
) -> Response {
    let mut json = Vec::with_capacity(256);
    serde_json::to_writer(&mut json, value).expect("answers are plain data");
    let mut response = Response::new(Body::from(json));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
