//! The result of one read, serialized once and sent to many callers.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use rushlane::{Error, Rejection};
use serde::Serialize;
use tokio::time::Instant;

use crate::etag::{IfNoneMatch, Tagged};
use crate::problem::{self, Problem};
use crate::response::{response_of_bytes, to_json};
use crate::response_memory;

pub struct Snapshot {
    /// When the read began. It includes everything that was acknowledged before then.
    pub began: Instant,
    pub json: Bytes,
    /// `None` if the sale or item does not exist. `json` is then the error.
    etag: Option<HeaderValue>,
}

impl Snapshot {
    /// Fails with any error but "not found", which is a fact about the sale like any other.
    pub fn new<T: Serialize + Tagged>(
        began: Instant,
        read: Result<T, Error>,
    ) -> Result<Self, Error> {
        let (json, etag) = match read {
            Ok(value) => {
                let json = to_json(&value);
                let etag = value.etag(&json).try_into().expect("a tag is ASCII");
                (json, Some(etag))
            }
            Err(Error::Rejected(missing @ Rejection::NotFound { .. })) => {
                (to_json(&Problem::from(missing)), None)
            }
            Err(error) => return Err(error),
        };
        Ok(Self { began, json: json.into_boxed_slice().into(), etag })
    }

    pub fn respond(&self, known: &IfNoneMatch) -> Response {
        let with_body = |status, media_type| {
            response_of_bytes(status, media_type, response_memory::count_shared(self.json.clone()))
        };
        let mut response = match &self.etag {
            Some(etag) if known.matches(etag) => StatusCode::NOT_MODIFIED.into_response(),
            Some(_) => match response_memory::admit_read(self.json.len()) {
                Ok(()) => with_body(StatusCode::OK, "application/json"),
                Err(reason) => return Problem::overloaded(reason).into_response(),
            },
            None => with_body(StatusCode::NOT_FOUND, problem::MEDIA_TYPE),
        };
        let age = match self.began.elapsed().as_secs() {
            // The usual case needs no allocation.
            0 => HeaderValue::from_static("0"),
            seconds => seconds.into(),
        };
        response.headers_mut().insert(header::AGE, age);
        if let Some(etag) = &self.etag {
            response.headers_mut().insert(header::ETAG, etag.clone());
        }
        response
    }
}
