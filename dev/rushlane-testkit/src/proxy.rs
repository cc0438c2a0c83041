//! A TCP proxy that loses replies, so that the server does the work but the client never learns the
//! result.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// Forwards connections to one server.
pub struct Proxy {
    /// Its own address, as `127.0.0.1:port`.
    pub host: String,
    state: Arc<State>,
    _accepting: JoinSet<()>,
}

#[derive(Default)]
struct State {
    /// One in this many replies is lost. Zero turns that off.
    lose_one_in: AtomicU64,
    replies: AtomicU64,
    lost: AtomicU64,
}

impl Proxy {
    /// Starts a proxy of `upstream` that loses nothing yet.
    pub async fn start(upstream: &str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let state = Arc::<State>::default();
        let (upstream, shared) = (upstream.to_owned(), Arc::clone(&state));
        let mut accepting = JoinSet::new();
        accepting.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(forward(client, upstream.clone(), Arc::clone(&shared)));
            }
        });
        Self { host, state, _accepting: accepting }
    }

    /// From now on, loses one in every `replies` replies by closing the connection. Zero turns that
    /// off.
    pub fn lose_one_reply_in(&self, replies: u64) {
        self.state.lose_one_in.store(replies, Relaxed);
    }

    /// How many replies it has lost.
    pub fn lost(&self) -> u64 {
        self.state.lost.load(Relaxed)
    }
}

async fn forward(
    mut client: TcpStream,
    upstream: String,
    state: Arc<State>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(upstream).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let replies = async {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = from_server.read(&mut buffer).await?;
            let number = state.replies.fetch_add(1, Relaxed) + 1;
            if length == 0 {
                return Ok(());
            }
            if number.is_multiple_of(state.lose_one_in.load(Relaxed)) {
                state.lost.fetch_add(1, Relaxed);
                return Ok(());
            }
            to_client.write_all(&buffer[..length]).await?;
        }
    };
    tokio::select! {
        requests = tokio::io::copy(&mut from_client, &mut to_server) => requests.map(drop),
        replies = replies => replies,
    }
}
