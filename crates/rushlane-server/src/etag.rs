//! The ETags of reads with `max_age`, and the `If-None-Match` header that is compared with them.
//!
//! Such a tag is the version followed by a digest of the content, as in `"3-9f86d081884c7d65"`.
//! `If-Match` uses the version, and `If-None-Match` the whole tag. The version alone could hide a
//! change, because versions are used again after a backup has been restored.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, header};
use rushlane::Page;
use rushlane::sale::{Item, Sale};
use sha2::{Digest, Sha256};

use crate::response::to_json;

const DIGEST_DIGITS: usize = 16;

/// A value whose ETag depends only on its content, so that every instance gives the same tag.
pub trait Tagged {
    /// `json` is this value, serialized.
    fn etag(&self, json: &[u8]) -> String;
}

impl Tagged for Item {
    fn etag(&self, json: &[u8]) -> String {
        format!("\"{}-{}\"", self.version, digest(json))
    }
}

impl Tagged for Page<Item> {
    fn etag(&self, json: &[u8]) -> String {
        format!("\"page-{}\"", digest(json))
    }
}

impl Tagged for Sale {
    /// The tag is weak because it leaves out `now`, which differs in every read.
    fn etag(&self, _: &[u8]) -> String {
        let mut settings = self.clone();
        settings.now = settings.created_at;
        format!("W/\"{}-{}\"", self.version, digest(&to_json(&settings)))
    }
}

fn digest(json: &[u8]) -> String {
    hex::encode(&Sha256::digest(json)[..DIGEST_DIGITS / 2])
}

/// Strips a tag's `W/` and quotes. A proxy that compresses responses marks their ETags as weak, and
/// a shell strips the quotes.
pub fn unquoted(tag: &str) -> &str {
    tag.trim().trim_start_matches("W/").trim_matches('"')
}

/// The version in an unquoted tag, with or without a digest.
pub fn version(tag: &str) -> Option<u64> {
    let version = match tag.split_once('-') {
        Some((version, digest)) if digest.len() == DIGEST_DIGITS => version,
        _ => tag,
    };
    version.parse().ok()
}

/// The `If-None-Match` headers. A malformed one matches nothing.
pub struct IfNoneMatch(Vec<HeaderValue>);

impl IfNoneMatch {
    pub fn of(headers: &HeaderMap) -> Self {
        Self(headers.get_all(header::IF_NONE_MATCH).iter().cloned().collect())
    }

    pub fn matches(&self, etag: &HeaderValue) -> bool {
        let is_match = |tag: &str| {
            tag.trim() == "*" || etag.to_str().is_ok_and(|etag| unquoted(etag) == unquoted(tag))
        };
        let lists = self.0.iter().filter_map(|list| list.to_str().ok());
        lists.flat_map(|list| list.split(',')).any(is_match)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for IfNoneMatch {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.headers))
    }
}
