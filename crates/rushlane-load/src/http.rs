//! Buying over HTTP.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use reqwest::{Client, Method};
use rushlane::sale::NewSale;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

use crate::protocol::{ErrorBody, base_url, headers, unexpected};
use crate::{Attempt, Outcome, SKU, Shop, Totals};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A sale on a running server.
#[derive(Clone)]
pub struct HttpShop {
    client: Client,
    sale_url: Arc<str>,
}

impl HttpShop {
    /// `server` is the base URL, and `key` an API key.
    pub fn new(server: &str, sale: &str, key: Option<&str>) -> anyhow::Result<Self> {
        Ok(Self {
            client: Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .timeout(TIMEOUT)
                .default_headers(headers(key)?)
                .build()?,
            sale_url: format!("{}/v1/sales/{sale}", base_url(server)?).into(),
        })
    }

    /// Creates the sale.
    pub async fn create(&self, sale: &NewSale) -> anyhow::Result<()> {
        self.call::<IgnoredAny>(Method::PUT, "", json!(sale).to_string()).await.map(drop)
    }

    /// Sends a request that must succeed.
    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: String,
    ) -> anyhow::Result<T> {
        let (status, body) = self.send(method, path, body).await.map_err(|error| {
            let error = anyhow::Error::from(error);
            anyhow!("cannot reach the server: {}", error.root_cause())
        })?;
        if !(200..300).contains(&status) {
            return Err(unexpected(status, &serde_json::from_slice(&body).unwrap_or_default()));
        }
        serde_json::from_slice(&body).context("the server's answer is not Rushlane's")
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: String,
    ) -> reqwest::Result<(u16, Bytes)> {
        let request = self.client.request(method, format!("{}{path}", self.sale_url));
        let response = request.body(body).send().await?;
        Ok((response.status().as_u16(), response.bytes().await?))
    }
}

impl Shop for HttpShop {
    async fn buy(&self, attempts: Vec<Attempt>) -> anyhow::Result<Vec<Outcome>> {
        #[derive(Deserialize)]
        struct Batch {
            results: Vec<Element>,
        }
        #[derive(Deserialize)]
        struct Element {
            status: u16,
            body: ErrorBody,
        }

        // The generated ids and user names need no JSON escaping.
        let fields =
            |attempt: &Attempt| format!(r#""user":"{}","items":[{{"sku":"{SKU}"}}]"#, attempt.user);
        let sent = if let [attempt] = &attempts[..] {
            let (path, body) =
                (format!("/claims/{}", attempt.id), format!("{{{}}}", fields(attempt)));
            self.send(Method::PUT, &path, body).await
        } else {
            let claims =
                attempts.iter().map(|it| format!(r#"{{"id":"{}",{}}}"#, it.id, fields(it)));
            let body = format!(r#"{{"claims":[{}]}}"#, claims.collect::<Vec<_>>().join(","));
            self.send(Method::POST, "/batch", body).await
        };
        match sent {
            Ok((200, body)) if attempts.len() > 1 => {
                let Batch { results } = serde_json::from_slice(&body)?;
                results.iter().map(|result| outcome(result.status, &result.body)).collect()
            }
            Ok((status, body)) => {
                let error_body = serde_json::from_slice(&body).unwrap_or_default();
                Ok(vec![outcome(status, &error_body)?; attempts.len()])
            }
            Err(_) => Ok(vec![Outcome::TryAgain; attempts.len()]),
        }
    }

    async fn totals(&self) -> anyhow::Result<Totals> {
        #[derive(Deserialize)]
        struct Stock {
            total: u64,
            available: u64,
        }
        #[derive(Deserialize)]
        struct Page {
            data: Vec<IgnoredAny>,
            next: Option<String>,
        }

        let stock: Stock = self.call(Method::GET, &format!("/items/{SKU}"), String::new()).await?;
        let (mut claims, mut after) = (0, Some(String::new()));
        while let Some(cursor) = after {
            let path = format!("/claims?limit=1000&after={cursor}");
            let page: Page = self.call(Method::GET, &path, String::new()).await?;
            claims += page.data.len() as u64;
            after = page.next;
        }
        let Some(deducted) = stock.total.checked_sub(stock.available) else {
            bail!("the item has more units available than in all");
        };
        Ok(Totals { deducted, claims })
    }
}

fn outcome(status: u16, error_body: &ErrorBody) -> anyhow::Result<Outcome> {
    Ok(match (status, error_body.code.as_str()) {
        (201, _) => Outcome::Won,
        (200, _) => Outcome::Replayed,
        (409, "sold_out") => Outcome::SoldOut,
        (409, "limit_reached") => Outcome::LimitReached,
        (429 | 502..=504, _) => Outcome::TryAgain,
        _ => return Err(unexpected(status, error_body)),
    })
}
