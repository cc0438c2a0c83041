//! A client of the HTTP API, for `rushlane sale` and `rushlane ledger`. It reaches a store through the same
//! routes, so the two ways cannot differ.

mod flags;
mod object;
mod request_id;
mod transport;

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use flags::ApiFlags;
pub use object::Object;
pub use request_id::RequestId;

use crate::output::printable;
use request_id::InDoubt;
use transport::{NoResponse, Request, Transport};

/// Every write has an id or sets a value, so it is safe to send again.
const RETRY_TIME: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// The most elements of a page, and of a request.
pub const MAX_ELEMENTS: usize = 1_000;

pub struct Api(Transport);

/// The response to a write.
pub struct Written {
    pub object: Object,
    /// Whether an earlier command had made the same request. An attempt of this command does not count.
    pub existed: bool,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Object>,
    next: Option<String>,
}

impl Api {
    /// Runs `work`, and then closes the store. Only with `may_create` does it create one.
    pub async fn with<T>(
        flags: &ApiFlags,
        may_create: bool,
        work: impl AsyncFnOnce(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let api = Self(Transport::open(flags, may_create).await?);
        let result = work(&api).await;
        api.0.close().await;
        result
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<Object> {
        Ok(self.send(&http::Request::builder().uri(path).body(Vec::new())?, false).await?.0)
    }

    /// Reads a list to its end, or its first `limit` elements. Parameters without a value are left out.
    pub async fn list(
        &self,
        path: &str,
        parameters: &[(&str, Option<&str>)],
        limit: Option<usize>,
    ) -> anyhow::Result<Vec<Object>> {
        self.list_after(path, parameters, None, limit).await
    }

    /// Like [`Api::list`], from a cursor on.
    pub async fn list_after(
        &self,
        path: &str,
        parameters: &[(&str, Option<&str>)],
        after: Option<&str>,
        limit: Option<usize>,
    ) -> anyhow::Result<Vec<Object>> {
        let (mut all, mut after, limit) =
            (Vec::new(), after.map(str::to_owned), limit.unwrap_or(usize::MAX));
        while all.len() < limit {
            let length = (limit - all.len()).min(MAX_ELEMENTS).to_string();
            let paging = [("limit", Some(&*length)), ("after", after.as_deref())];
            let request =
                http::Request::builder().uri(with_query(path, &[parameters, &paging].concat()));
            let (Page { data, next }, _) = self.send(&request.body(Vec::new())?, false).await?;
            all.extend(data);
            let Some(next) = next else { break };
            after = Some(next);
        }
        Ok(all)
    }

    /// Reads many records with few requests. One that cannot be read is `None`.
    pub async fn get_each(&self, paths: &[String]) -> anyhow::Result<Vec<Option<Object>>> {
        #[derive(Deserialize)]
        struct Batch {
            results: Vec<Element>,
        }
        #[derive(Deserialize)]
        struct Element {
            status: u16,
            body: Object,
        }
        let mut all = Vec::new();
        // Each opens a book, and a server keeps only so many open.
        for paths in paths.chunks(100) {
            let reads = Vec::from_iter(
                paths.iter().map(|path| serde_json::json!({ "method": "GET", "path": path })),
            );
            let body = serde_json::to_vec(&serde_json::json!({ "requests": reads }))?;
            let (Batch { results }, _) =
                self.send(&http::Request::post("/v1/batch").body(body)?, false).await?;
            all.extend(results.into_iter().map(|it| (it.status == 200).then_some(it.body)));
        }
        Ok(all)
    }

    pub async fn write(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<Written> {
        let request =
            http::Request::builder().method(method).uri(path).body(serde_json::to_vec(body)?)?;
        let (object, existed) = self.send(&request, true).await?;
        Ok(Written { object, existed })
    }

    /// With a `version`, the edit is refused if the record has changed since.
    pub async fn edit(
        &self,
        path: &str,
        fields: &impl Serialize,
        version: Option<u64>,
    ) -> anyhow::Result<Object> {
        let condition = version.map_or("*".to_owned(), |version| format!("\"{version}\""));
        let request = http::Request::patch(path)
            .header("if-match", condition)
            .body(serde_json::to_vec(fields)?)?;
        Ok(self.send(&request, true).await?.0)
    }

    /// Retries through a short outage. Also returns whether the first attempt that arrived got 200.
    async fn send<T: DeserializeOwned>(
        &self,
        request: &Request,
        is_write: bool,
    ) -> anyhow::Result<(T, bool)> {
        let (began, mut is_in_doubt) = (Instant::now(), false);
        let error = loop {
            let (error, may_pass) = match self.0.send(request.clone()).await {
                Ok((status @ 200..300, body)) => {
                    let parsed = serde_json::from_slice(&body)
                        .context("the response is not Rushlane's; check --server")?;
                    return Ok((parsed, status == 200 && !is_in_doubt));
                }
                Ok((status, body)) => {
                    is_in_doubt |= matches!(status, 502 | 504);
                    (refusal(status, &body), matches!(status, 429 | 502..=504))
                }
                Err(NoResponse { cause, may_have_arrived }) => {
                    is_in_doubt |= may_have_arrived;
                    // A server that was never reached is more likely mistyped than restarting.
                    (cause, is_in_doubt)
                }
            };
            if !may_pass || began.elapsed() > RETRY_TIME {
                break error;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        };
        Err(if is_write && is_in_doubt { error.context(InDoubt) } else { error })
    }
}

fn refusal(status: u16, body: &[u8]) -> anyhow::Error {
    let problem: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    match (problem["detail"].as_str(), problem["code"].as_str()) {
        (_, Some("unauthorized")) => {
            anyhow!("the server needs a valid key; set RUSHLANE_API_KEY or give --api-key")
        }
        (Some(detail), Some(code)) => anyhow!(printable(&format!("{detail} ({code})"))),
        _ => anyhow!("the server answered {status}, and not as Rushlane does; check --server"),
    }
}

/// The path under `/v1` with these parts, which may be any text.
pub fn path(parts: &[&str]) -> anyhow::Result<String> {
    let mut path = "/v1".to_owned();
    for part in parts {
        // A URL drops these parts, and would then name something else.
        ensure!(!matches!(*part, "" | "." | ".."), "{part:?} cannot be a name or an id");
        path = format!("{path}/{}", encode(part));
    }
    Ok(path)
}

pub fn with_query(path: &str, parameters: &[(&str, Option<&str>)]) -> String {
    let pairs =
        parameters.iter().filter_map(|(name, value)| Some(format!("{name}={}", encode((*value)?))));
    format!("{path}?{}", Vec::from_iter(pairs).join("&"))
}

/// A key's books are compared with the path as it is sent, so the signs of a book's name stay as they are.
fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
