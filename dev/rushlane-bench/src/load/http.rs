//! An HTTP client for the driver. It shares the cores with the server, so it does little more than
//! the system calls.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rushlane_testkit::Api;
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::driver::Client;
use super::tally::{Failure, Outcome};

/// The server promises an answer within 2 s.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Request {
    pub method: &'static str,
    pub path: String,
    pub body: String,
    /// The statuses that count as a win.
    pub success: Range<u16>,
}

/// Builds the request for some numbered operations.
pub type Requests = Arc<dyn Fn(Range<u64>) -> Request + Send + Sync>;

pub struct HttpClient {
    address: SocketAddr,
    stream: Option<TcpStream>,
    buffer: Vec<u8>,
    requests: Requests,
}

struct Head {
    status: u16,
    /// Where the body is in the buffer.
    body: Range<usize>,
    closes: bool,
}

#[derive(Deserialize)]
struct BatchResults {
    results: Vec<BatchResult>,
}

#[derive(Deserialize)]
struct BatchResult {
    status: u16,
}

impl Request {
    pub fn new(method: &'static str, path: String, body: String) -> Self {
        Self { method, path, body, success: 200..300 }
    }
}

impl HttpClient {
    /// Connects `count` clients, so that a measurement does not include connecting.
    pub async fn pool(server: &Api, count: u64, requests: &Requests) -> Vec<Self> {
        let address = server.url.trim_start_matches("http://").parse().unwrap();
        let mut pool = Vec::new();
        for _ in 0..count {
            let stream = Some(connect(address).await.expect("cannot connect; check ulimit -n"));
            pool.push(Self { address, stream, buffer: Vec::new(), requests: Arc::clone(requests) });
        }
        pool
    }

    /// Leaves the response in the buffer. The connection is kept only after a complete response.
    async fn exchange(&mut self, request: &Request) -> io::Result<Head> {
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => connect(self.address).await?,
        };
        let Request { method, path, body, .. } = request;
        self.buffer.clear();
        write!(
            self.buffer,
            "{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        )?;
        stream.write_all(&self.buffer).await?;
        self.buffer.clear();
        loop {
            self.buffer.reserve(1_024);
            if stream.read_buf(&mut self.buffer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if let Some(head) = parse(&self.buffer).filter(|it| it.body.end <= self.buffer.len()) {
                self.stream = (!head.closes).then_some(stream);
                return Ok(head);
            }
        }
    }
}

impl Client for HttpClient {
    async fn send(&mut self, numbers: Range<u64>) -> Outcome {
        let operations = numbers.end - numbers.start;
        let request = (self.requests)(numbers);
        let Ok(Ok(head)) = timeout(TIMEOUT, self.exchange(&request)).await else {
            return Outcome::failed(Failure::NoAnswer, operations);
        };
        let mut outcome = Outcome::default();
        let mut count = |status| {
            if request.success.contains(&status) {
                outcome.wins += 1;
            } else {
                outcome.failures.push(Failure::Status(status));
            }
        };
        if head.status == 200 && request.path.ends_with("/batch") {
            let batch: BatchResults = serde_json::from_slice(&self.buffer[head.body]).unwrap();
            batch.results.iter().for_each(|it| count(it.status));
        } else {
            (0..operations).for_each(|_| count(head.status));
        }
        outcome
    }
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Returns `None` while the head is incomplete.
fn parse(bytes: &[u8]) -> Option<Head> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = response.parse(bytes).unwrap() else { return None };
    let header = |name: &str| {
        let header = response.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(header.value).ok()
    };
    let length: usize = header("content-length").expect("a response's length").parse().unwrap();
    let closes = header("connection") == Some("close");
    Some(Head { status: response.code?, body: start..start + length, closes })
}
