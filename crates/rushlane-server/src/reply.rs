//! Successful responses.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use rushlane::Written;
use serde::Serialize;

use crate::problem::Problem;
use crate::response::{REPLAYED, response, to_json};
use crate::response_memory;

pub type Answer<T> = Result<Reply<T>, Problem>;

pub struct Reply<T> {
    pub status: StatusCode,
    pub value: T,
    is_replay: bool,
    version: Option<u64>,
    /// Whether the request changed nothing. Only such a request may still be refused for lack of
    /// memory.
    is_read: bool,
}

impl<T> Reply<T> {
    pub fn ok(value: T) -> Self {
        Self { status: StatusCode::OK, value, is_replay: false, version: None, is_read: false }
    }

    /// Builds the response to a read, which may be large.
    pub fn read(value: T) -> Self {
        Self { is_read: true, ..Self::ok(value) }
    }

    /// Responds with 201 the first time, and with 200 for a replay.
    pub fn created_unless(is_replay: bool, value: T) -> Self {
        let status = if is_replay { StatusCode::OK } else { StatusCode::CREATED };
        Self { status, is_replay, ..Self::ok(value) }
    }

    pub fn written(written: Written<T>) -> Self {
        Self::created_unless(written.replayed, written.value)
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
            && let Err(reason) = response_memory::admit_read(json.len())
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
