//! A small client of the HTTP API.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Certificate, Client, Method};
use serde_json::Value;

use crate::identity::Identity;

/// A client of one server. Unless a method says otherwise, it panics if no answer comes.
#[derive(Clone)]
pub struct Api {
    /// The server, as `http://host:port`.
    pub url: String,
    client: Client,
    headers: HeaderMap,
}

/// An HTTP response.
#[derive(Debug)]
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, or null if it is not JSON.
    pub body: Value,
    /// The raw body.
    pub text: String,
}

impl Api {
    /// A client that sends JSON.
    pub fn new(url: &str) -> Self {
        Self::with_roots(url, None)
    }

    /// The same for a server with this certificate.
    pub fn trusting(url: &str, identity: &Identity) -> Self {
        Self::with_roots(url, Some(Certificate::from_pem(identity.certificate.as_bytes()).unwrap()))
    }

    fn with_roots(url: &str, root: Option<Certificate>) -> Self {
        let client = Client::builder()
            .no_proxy()
            .tls_certs_only(root)
            .timeout(Duration::from_secs(20))
            .build()
            .unwrap();
        let api = Self { url: url.to_owned(), client, headers: HeaderMap::new() };
        api.with_header("content-type", "application/json")
    }

    /// The same client with one header set.
    #[must_use]
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        api
    }

    /// Sends a request with any body. It returns an error, and does not panic, if no response
    /// arrives.
    pub async fn try_send(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Vec<u8>>,
    ) -> reqwest::Result<Answer> {
        let method = Method::from_bytes(method.as_bytes()).unwrap();
        let request = self.client.request(method, format!("{}{path}", self.url));
        let response = request.headers(self.headers.clone()).body(body.into()).send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await?;
        Ok(Answer { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    /// Sends a request with any body.
    pub async fn send(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Answer {
        self.try_send(method, path, body).await.unwrap()
    }

    /// Sends a GET.
    pub async fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "").await
    }

    /// Sends a PUT.
    pub async fn put(&self, path: &str, body: Value) -> Answer {
        self.send("PUT", path, body.to_string()).await
    }

    /// Sends a POST.
    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.send("POST", path, body.to_string()).await
    }

    /// Reads every page of a list. `path` must have a query already.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut all, mut url) = (Vec::new(), reqwest::Url::parse(&self.url).unwrap());
        loop {
            let mut page =
                self.get(&format!("{path}&{}", url.query().unwrap_or(""))).await.expect("200");
            all.append(page["data"].as_array_mut().unwrap());
            let Some(next) = page["next"].as_str() else { return all };
            url.query_pairs_mut().clear().append_pair("after", next);
        }
    }
}

impl Answer {
    /// The status, followed by the error code if there is one: `201` or `409 sold_out`.
    pub fn summary(&self) -> String {
        match self.body["code"].as_str().filter(|_| self.status >= 400) {
            Some(code) => format!("{} {code}", self.status),
            None => self.status.to_string(),
        }
    }

    /// Asserts the [`Answer::summary`], and returns the body.
    #[track_caller]
    pub fn expect(self, summary: &str) -> Value {
        assert_eq!(self.summary(), summary, "{}", self.body);
        self.body
    }
}
