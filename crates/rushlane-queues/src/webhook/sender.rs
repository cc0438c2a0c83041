//! Sends signed webhooks that follow the Standard Webhooks specification.

use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Identity, Response, StatusCode};
use rushlane::Event;
use rushlane::relay::Failure;
use sha2::Sha256;
use url::Url;

use crate::envelope::Envelope;
use crate::tls::{TlsFiles, TlsPem};

const TIMEOUT: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Up to this much of a response is read, so that its connection can be reused.
const MAX_RESPONSE_BYTES: usize = 64 << 10;

pub struct Sender {
    client: Client,
    pub url: Url,
    keys: Vec<Hmac<Sha256>>,
}

impl Sender {
    pub fn new(address: &str, secrets: &[String], tls: &TlsFiles) -> anyhow::Result<Self> {
        let url = Url::parse(address).context("the webhook's address is not a URL")?;
        ensure!(
            !secrets.is_empty(),
            "a webhook needs a secret to sign with; `echo whsec_$(openssl rand -base64 32)` makes one"
        );
        let mut client = Client::builder().redirect(Policy::none()).no_proxy();
        if url.scheme() == "http" {
            // Plain HTTP must also work on a machine that has no root certificates.
            client = client.tls_certs_only([]);
        }
        let TlsPem { authorities, identity } = tls.read(url.scheme() == "https")?;
        if let Some(pem) = authorities {
            client = client.tls_certs_only(
                Certificate::from_pem_bundle(pem.as_bytes()).context("the CA's file")?,
            );
        }
        if let Some((certificate, key)) = identity {
            let pem = [certificate, key].join("\n");
            client = client
                .identity(Identity::from_pem(pem.as_bytes()).context("the client certificate")?);
        }
        let agent = concat!("rushlane/", env!("CARGO_PKG_VERSION"));
        let client = client.timeout(TIMEOUT).connect_timeout(CONNECT_TIMEOUT).user_agent(agent);
        let keys =
            secrets.iter().map(|secret| signing_key(secret)).collect::<anyhow::Result<_>>()?;
        Ok(Self { client: client.build()?, url, keys })
    }

    /// The part of the URL that is safe to show. The path and the query may hold a token.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub async fn send_event(&self, book: &str, event: &Event) -> Result<(), Failure> {
        self.send(
            &event.id,
            Envelope::for_webhook(book, event).json(),
            event.traceparent.as_deref(),
        )
        .await
    }

    pub async fn send(&self, id: &str, body: Vec<u8>, trace: Option<&str>) -> Result<(), Failure> {
        let timestamp = jiff::Timestamp::now().as_second().to_string();
        let sign = |key: &Hmac<Sha256>| {
            let signed = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(&body);
            format!("v1,{}", STANDARD.encode(signed.finalize().into_bytes()))
        };
        let request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", &timestamp)
            .header("webhook-signature", self.keys.iter().map(sign).collect::<Vec<_>>().join(" "));
        let request = trace.into_iter().fold(request, |it, trace| it.header("traceparent", trace));
        let mut response =
            request.body(body).send().await.map_err(|error| self.request_failure(error))?;
        let mut bytes = 0;
        while bytes < MAX_RESPONSE_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            bytes += chunk.len();
        }
        if response.status().is_success() { Ok(()) } else { Err(self.status_failure(&response)) }
    }

    fn request_failure(&self, error: reqwest::Error) -> Failure {
        let (origin, is_unreachable) = (self.origin(), error.is_connect());
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        // In TLS 1.3, a server refuses a client's certificate only after the client has begun to send.
        match is_unreachable || cause.contains("received fatal alert") {
            true => Failure::unavailable(format!("cannot reach {origin}: {cause}")),
            // This event may be what makes the receiver hang or crash, so it counts as refused.
            false => Failure::refused(format!("{origin} did not answer: {cause}")),
        }
    }

    fn status_failure(&self, response: &Response) -> Failure {
        let cause = format!("{} answered {}", self.origin(), response.status());
        let failure = match response.status() {
            status if status.is_redirection() => Failure::unavailable(
                cause + "; redirects are not followed, so give the final address",
            ),
            StatusCode::UNAUTHORIZED => {
                Failure::unavailable(cause + "; check the secret and any password")
            }
            StatusCode::GONE | StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Failure::unavailable(cause)
            }
            // This includes a gateway's 502 and 504, which this event may also have caused.
            _ => Failure::refused(cause),
        };
        let delay = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| parse_retry_after(value.to_str().ok()?));
        failure.retry_after(delay.unwrap_or_default())
    }
}

fn signing_key(secret: &str) -> anyhow::Result<Hmac<Sha256>> {
    let secret = secret.trim();
    let key = STANDARD_NO_PAD.decode(secret.trim_start_matches("whsec_").trim_end_matches('='));
    let key =
        key.ok().filter(|key| key.len() >= 24).and_then(|key| Hmac::new_from_slice(&key).ok());
    key.context("a secret must be whsec_ and then at least 24 bytes in base64")
}

/// Parses a `Retry-After` header, which holds either seconds or a date.
fn parse_retry_after(text: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_holds_seconds_or_a_date() {
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3_630));
        let minutes = |text| parse_retry_after(text).map(|delay| delay.as_secs() / 60);
        let texts = ["120", &in_an_hour, "Sun, 06 Nov 1994 08:49:37 GMT", "-1", "soon"];
        assert_eq!(texts.map(minutes), [Some(2), Some(60), None, None, None]);
    }
}
