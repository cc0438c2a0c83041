//! Successful answers.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use rushlane::Written;
use serde::Serialize;

use super::backlog;
use super::problem::Problem;

pub const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub type Answer<T> = Result<Reply<T>, Problem>;

pub struct Reply<T> {
    pub status: StatusCode,
    pub value: T,
    is_replay: bool,
    version: Option<u64>,
    /// Whether the request changed nothing, and so may still be refused.
    is_read: bool,
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self { status: StatusCode::OK, value, is_replay: false, version: None, is_read: false }
    }

    /// The answer to a read that may be large.
    pub fn read(value: T) -> Self {
        Self { is_read: true, ..Self::ok(value) }
    }

    /// 201 the first time, and 200 for a replay.
    pub fn written(written: Written<T>) -> Self {
        let status = if written.replayed { StatusCode::OK } else { StatusCode::CREATED };
        Self { status, is_replay: written.replayed, ..Self::ok(written.value) }
    }

    /// Sends the value's version as its ETag.
    pub fn versioned(self, version: fn(&T) -> u64) -> Self {
        Self { version: Some(version(&self.value)), ..self }
    }
}

impl<T: Serialize> IntoResponse for Reply<T> {
    fn into_response(self) -> Response {
        let json = to_json(&self.value);
        if self.is_read
            && let Err(reason) = backlog::admit_read(json.len())
        {
            return Problem::overloaded(reason).into_response();
        }
        let mut response = response(self.status, "application/json", json);
        if self.is_replay {
            response.headers_mut().insert(REPLAYED, HeaderValue::from_static("true"));
        }
        if let Some(Ok(tag)) = self.version.map(|version| format!("\"{version}\"").try_into()) {
            response.headers_mut().insert(header::ETAG, tag);
        }
        response
    }
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(256);
    serde_json::to_writer(&mut json, value).expect("answers are plain data");
    json
}

pub fn response(status: StatusCode, media_type: &'static str, json: Vec<u8>) -> Response {
    let mut response = Response::new(Body::from(backlog::count(json)));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
