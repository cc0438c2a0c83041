//! Webhooks, as the Standard Webhooks specification has them.

use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, Mac};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode};
use rushlane::relay::Failure;
use sha2::Sha256;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// An answer is read this far, so that its connection can be used again.
const ANSWER_BYTES: usize = 64 << 10;

pub struct Webhook {
    client: Client,
    pub url: Url,
    keys: Vec<Hmac<Sha256>>,
}

impl Webhook {
    pub fn new(address: &str, secrets: &[String]) -> anyhow::Result<Self> {
        let url = Url::parse(address).context("the webhook's address is not a URL")?;
        ensure!(
            !secrets.is_empty(),
            "a webhook needs a secret to sign with; `echo whsec_$(openssl rand -base64 32)` makes one"
        );
        let mut client = Client::builder().redirect(Policy::none()).no_proxy();
        if url.scheme() == "http" {
            // It must also work on a machine that has no root certificates.
            client = client.tls_certs_only([]);
        }
        let agent = concat!("rushlane/", env!("CARGO_PKG_VERSION"));
        let client = client.timeout(TIMEOUT).connect_timeout(CONNECT_TIMEOUT).user_agent(agent);
        let keys = secrets.iter().map(|secret| key(secret)).collect::<anyhow::Result<_>>()?;
        Ok(Self { client: client.build()?, url, keys })
    }

    /// The path and the query may hold a token.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub async fn send(&self, id: &str, body: Vec<u8>) -> Result<(), Failure> {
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
        let mut answer = request.body(body).send().await.map_err(|error| self.unanswered(error))?;
        let mut bytes = 0;
        while bytes < ANSWER_BYTES
            && let Ok(Some(chunk)) = answer.chunk().await
        {
            bytes += chunk.len();
        }
        if answer.status().is_success() { Ok(()) } else { Err(self.declined(&answer)) }
    }

    fn unanswered(&self, error: reqwest::Error) -> Failure {
        let (origin, is_unreached) = (self.origin(), error.is_connect());
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        match is_unreached {
            true => Failure::unavailable(format!("cannot reach {origin}: {cause}")),
            // This event may be what hangs or crashes the receiver.
            false => Failure::refused(format!("{origin} did not answer: {cause}")),
        }
    }

    fn declined(&self, answer: &Response) -> Failure {
        let cause = format!("{} answered {}", self.origin(), answer.status());
        let failure = match answer.status() {
            status if status.is_redirection() => Failure::unavailable(
                cause + "; redirects are not followed, so give the final address",
            ),
            StatusCode::UNAUTHORIZED => Failure::unavailable(cause + "; check the secret"),
            StatusCode::GONE | StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Failure::unavailable(cause)
            }
            // A gateway's 502 or 504 may also be this event's doing.
            _ => Failure::refused(cause),
        };
        let pause = answer.headers().get(RETRY_AFTER).and_then(|value| pause(value.to_str().ok()?));
        failure.retry_after(pause.unwrap_or_default())
    }
}

fn key(secret: &str) -> anyhow::Result<Hmac<Sha256>> {
    let secret = secret.trim();
    let key = STANDARD_NO_PAD.decode(secret.trim_start_matches("whsec_").trim_end_matches('='));
    let key =
        key.ok().filter(|key| key.len() >= 24).and_then(|key| Hmac::new_from_slice(&key).ok());
    key.context("a secret must be whsec_ and then at least 24 bytes in base64")
}

/// `Retry-After` holds seconds or a date.
fn pause(text: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_holds_seconds_or_a_date() {
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3_630));
        let minutes = |text| pause(text).map(|pause| pause.as_secs() / 60);
        let texts = ["120", &in_an_hour, "Sun, 06 Nov 1994 08:49:37 GMT", "-1", "soon"];
        assert_eq!(texts.map(minutes), [Some(2), Some(60), None, None, None]);
    }
}
