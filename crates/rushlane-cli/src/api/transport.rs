//! Sends one request, to a server or to the same routes in this process.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Url};
use rushlane::Rushlane;
use rushlane_server::{Limits, LocalApi};

use super::flags::ApiFlags;
use crate::flags::StoreFlags;

const MAX_WAIT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(20);

pub type Request = http::Request<Vec<u8>>;

pub enum Transport {
    Server(Client, Url),
    Store(LocalApi, Rushlane),
}

/// A request that got no response.
pub struct NoResponse {
    pub cause: anyhow::Error,
    pub may_have_arrived: bool,
}

impl Transport {
    /// Only with `may_create` does it create a store, so that a mistyped path leaves none behind.
    pub async fn open(flags: &ApiFlags, may_create: bool) -> anyhow::Result<Self> {
        if let Some(server) = flags.server()? {
            return Self::to_server(server, flags);
        }
        let store = flags.store.as_deref().map(StoreFlags::at).unwrap_or_default();
        let options = store.options().without_upkeep().max_wait(MAX_WAIT);
        let options = if may_create { options } else { options.existing_only() };
        let rushlane = Rushlane::open_with(store.location(), options).await?;
        Ok(Self::Store(
            LocalApi::new(rushlane.clone(), Limits { max_wait: MAX_WAIT, ..Limits::default() }),
            rushlane,
        ))
    }

    fn to_server(server: &str, flags: &ApiFlags) -> anyhow::Result<Self> {
        let url =
            Url::parse(server.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("--server must be a URL such as http://localhost:8711")?;
        ensure!(
            url.password().is_none() && url.query().is_none(),
            "--server takes no password or query; use --api-key"
        );
        let mut headers = HeaderMap::new();
        if let Some(key) = &flags.api_key {
            let value = HeaderValue::try_from(format!("Bearer {}", key.trim()));
            headers.insert(
                AUTHORIZATION,
                value.ok().context("--api-key has characters that no key has")?,
            );
        }
        let mut client =
            Client::builder().default_headers(headers).redirect(Policy::none()).no_proxy();
        if let Some(path) = &flags.ca_file {
            let read = || anyhow::Ok(Certificate::from_pem_bundle(&std::fs::read(path)?)?);
            client = client
                .tls_certs_only(read().with_context(|| format!("cannot read {}", path.display()))?);
        } else if url.scheme() == "http" {
            // Plain HTTP must also work on a machine that has no root certificates.
            client = client.tls_certs_only([]);
        }
        Ok(Self::Server(
            client.connect_timeout(CONNECT_TIMEOUT).timeout(RESPONSE_TIMEOUT).build()?,
            url,
        ))
    }

    /// Returns the status and the body.
    pub async fn send(&self, mut request: Request) -> Result<(u16, Vec<u8>), NoResponse> {
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let (client, url) = match self {
            Self::Server(client, url) => (client, url),
            Self::Store(api, _) => {
                let response = api.send(request).await;
                return Ok((response.status().as_u16(), response.into_body().into()));
            }
        };
        let (parts, body) = request.into_parts();
        let target = format!("{}{}", url.as_str().trim_end_matches('/'), parts.uri);
        let exchange = async {
            let response = client
                .request(parts.method, target)
                .headers(parts.headers)
                .body(body)
                .send()
                .await?;
            Ok((response.status().as_u16(), response.bytes().await?.into()))
        };
        exchange.await.map_err(|error: reqwest::Error| NoResponse {
            may_have_arrived: !error.is_connect(),
            cause: anyhow::anyhow!(
                "cannot reach {url}: {}",
                anyhow::Error::from(error).root_cause()
            ),
        })
    }

    /// Copies what was written to the store's plain collections, because no server may be there to do it.
    pub async fn close(self) {
        if let Self::Store(_, rushlane) = self {
            rushlane.close().await;
        }
    }
}
