//! What the HTTP clients share: a server's address, the headers of a request, and error responses.

use anyhow::{Context, anyhow, ensure};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde::Deserialize;

/// The fields of an error response that say why a request was refused.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ErrorBody {
    pub code: String,
    detail: String,
}

/// Checks a server's URL, and returns it without a final slash.
pub fn base_url(server: &str) -> anyhow::Result<&str> {
    let is_http = Url::parse(server).is_ok_and(|url| url.scheme() == "http");
    ensure!(is_http, "the server must be a URL such as http://127.0.0.1:8711");
    Ok(server.trim().trim_end_matches('/'))
}

/// The headers of every request. `key` is an API key.
pub fn headers(key: Option<&str>) -> anyhow::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if let Some(key) = key {
        let value = format!("Bearer {key}").parse().context("the key is not printable")?;
        headers.insert(AUTHORIZATION, value);
    }
    Ok(headers)
}

pub fn unexpected(status: u16, ErrorBody { code, detail }: &ErrorBody) -> anyhow::Error {
    anyhow!("the server answered {status} {code}: {detail}")
}
