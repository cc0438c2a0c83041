//! Building JSON responses, for successes and for errors.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use serde::Serialize;

use crate::response_memory;

pub const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(256);
    serde_json::to_writer(&mut json, value).expect("answers are plain data");
    json
}

pub fn response(status: StatusCode, media_type: &'static str, json: Vec<u8>) -> Response {
    response_of_bytes(status, media_type, response_memory::count(json))
}

/// `json` must already be counted by [`response_memory`].
pub fn response_of_bytes(status: StatusCode, media_type: &'static str, json: Bytes) -> Response {
    let mut response = Response::new(Body::from(json));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
