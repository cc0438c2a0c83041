//! A receiver of webhooks.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use crate::authority::Authority;
use crate::process::free_port;

/// One request, and the status that it got.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// Its path.
    pub path: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its raw body.
    pub bytes: Vec<u8>,
    /// Its body, parsed as JSON.
    pub event: Value,
    /// When it arrived.
    pub at: Instant,
    /// The status of the response.
    pub status: u16,
}

/// Chooses the response's status and headers from the event and the number of earlier attempts.
type Policy = fn(&Value, usize) -> (u16, &'static [(&'static str, &'static str)]);

/// An HTTP server that records every request.
pub struct Receiver {
    /// Where to send events.
    pub url: String,
    port: u16,
    tls: Option<TlsAcceptor>,
    state: Arc<Mutex<State>>,
    serving: JoinSet<()>,
}

struct State {
    policy: Policy,
    deliveries: Vec<Delivery>,
    /// The number of earlier attempts, by body.
    attempts: HashMap<Vec<u8>, usize>,
    delay: Duration,
    unanswered: usize,
    most_unanswered: usize,
}

impl Receiver {
    /// Starts a receiver that accepts every event.
    pub async fn start() -> Self {
        Self::start_with(None).await
    }

    /// The same with HTTPS. It lets in only clients that have a certificate of `authority`.
    pub async fn with_tls(authority: &Authority) -> Self {
        let certificate = |file| CertificateDer::from_pem_file(file).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(certificate(&authority.ca_file)).unwrap();
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
        let key = PrivateKeyDer::from_pem_file(&authority.server.key_file).unwrap();
        let config = (ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap())
        .with_client_cert_verifier(verifier.build().unwrap())
        .with_single_cert(vec![certificate(&authority.server.cert_file)], key);
        Self::start_with(Some(Arc::new(config.unwrap()).into())).await
    }

    async fn start_with(tls: Option<TlsAcceptor>) -> Self {
        let (port, policy): (_, Policy) = (free_port(), |_, _| (204, &[]));
        let (deliveries, attempts, delay) = Default::default();
        let state =
            State { policy, deliveries, attempts, delay, unanswered: 0, most_unanswered: 0 };
        let url =
            format!("{}://127.0.0.1:{port}/hook", if tls.is_some() { "https" } else { "http" });
        let mut receiver =
            Self { url, port, tls, state: Arc::new(Mutex::new(state)), serving: JoinSet::new() };
        receiver.listen().await;
        receiver
    }

    /// From now on, `policy` chooses the responses.
    pub fn answer(&self, policy: Policy) {
        self.state.lock().unwrap().policy = policy;
    }

    /// From now on, each response takes this long.
    pub fn delay(&self, delay: Duration) {
        self.state.lock().unwrap().delay = delay;
    }

    /// The most requests that have waited for their responses at one time.
    pub fn most_at_once(&self) -> usize {
        self.state.lock().unwrap().most_unanswered
    }

    /// Every request so far.
    pub fn deliveries(&self) -> Vec<Delivery> {
        self.state.lock().unwrap().deliveries.clone()
    }

    /// The number of requests so far.
    pub fn request_count(&self) -> usize {
        self.state.lock().unwrap().deliveries.len()
    }

    /// The events that it has accepted, including duplicates.
    pub fn accepted(&self) -> Vec<Value> {
        self.deliveries().into_iter().filter(|it| it.status < 300).map(|it| it.event).collect()
    }

    /// Whether it has accepted an event that matches `wanted`.
    pub fn has_accepted(&self, wanted: impl Fn(&Value) -> bool) -> bool {
        let deliveries = &self.state.lock().unwrap().deliveries;
        deliveries.iter().rev().any(|it| it.status < 300 && wanted(&it.event))
    }

    /// Closes its port and every connection.
    pub async fn stop(&mut self) {
        self.serving.shutdown().await;
    }

    /// Listens on its port.
    pub async fn listen(&mut self) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await.unwrap();
        let (state, tls) = (Arc::clone(&self.state), self.tls.clone());
        self.serving.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let state = Arc::clone(&state);
                let service = service_fn(move |request| handle(Arc::clone(&state), request));
                let (tls, http) = (tls.clone(), http1::Builder::new());
                connections.spawn(async move {
                    match tls {
                        Some(tls) => match tls.accept(stream).into_fallible().await {
                            Ok(stream) => {
                                _ = http.serve_connection(TokioIo::new(stream), service).await
                            }
                            // Closing with unread bytes would reset the connection before the alert is read.
                            Err((_, mut stream)) => {
                                _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
                            }
                        },
                        None => _ = http.serve_connection(TokioIo::new(stream), service).await,
                    }
                });
            }
        });
    }
}

async fn handle(
    state: Arc<Mutex<State>>,
    request: Request<Incoming>,
) -> Result<Response<String>, Infallible> {
    let (parts, body) = request.into_parts();
    // A sender that is killed can leave an incomplete request.
    let Ok(body) = body.collect().await else { return Ok(Response::default()) };
    let (response, delay) = state.lock().unwrap().record(parts, body.to_bytes().to_vec());
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    state.lock().unwrap().unanswered -= 1;
    Ok(response)
}

impl State {
    /// Returns the response to a request, and its delay.
    fn record(&mut self, parts: Parts, bytes: Vec<u8>) -> (Response<String>, Duration) {
        let event: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let attempts = self.attempts.entry(bytes.clone()).and_modify(|count| *count += 1);
        let (status, headers) = (self.policy)(&event, *attempts.or_default());
        let (path, at) = (parts.uri.path().to_owned(), Instant::now());
        self.deliveries.push(Delivery { path, headers: parts.headers, bytes, event, at, status });
        self.unanswered += 1;
        self.most_unanswered = self.most_unanswered.max(self.unanswered);
        let response =
            headers.iter().fold(Response::builder(), |it, (name, value)| it.header(*name, *value));
        (response.status(status).body(String::new()).unwrap(), self.delay)
    }
}
