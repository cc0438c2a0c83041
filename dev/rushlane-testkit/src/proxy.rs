//! A TCP proxy that loses replies: the server has done the work, and the client never hears.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{RwLock, RwLockWriteGuard};
use tokio::task::JoinSet;

/// Forwards connections to one server.
pub struct Proxy {
    /// Its own address, as `127.0.0.1:port`.
    pub host: String,
    losses: Arc<Losses>,
    _accepting: JoinSet<()>,
}

#[derive(Default)]
struct Losses {
    /// Zero for none.
    one_in: AtomicU64,
    replies: AtomicU64,
    lost: AtomicU64,
    next: AtomicU64,
    gate: RwLock<()>,
}

impl Proxy {
    /// Starts a proxy of `upstream` that loses nothing yet.
    pub async fn start(upstream: &str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let losses = Arc::<Losses>::default();
        let (upstream, shared) = (upstream.to_owned(), Arc::clone(&losses));
        let mut accepting = JoinSet::new();
        accepting.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(forward(client, upstream.clone(), Arc::clone(&shared)));
            }
        });
        Self { host, losses, _accepting: accepting }
    }

    /// From now on, closes the connection in place of one reply in `replies`. Zero stops that.
    pub fn lose_one_reply_in(&self, replies: u64) {
        self.losses.one_in.store(replies, Relaxed);
    }

    /// Closes the connection in place of each of the next `replies`.
    pub fn lose_next(&self, replies: u64) {
        self.losses.next.store(replies, Relaxed);
    }

    /// Keeps replies back until the guard is dropped.
    pub async fn hold_replies(&self) -> RwLockWriteGuard<'_, ()> {
        self.losses.gate.write().await
    }

    /// How many times the server has sent something or closed.
    pub fn replies(&self) -> u64 {
        self.losses.replies.load(Relaxed)
    }

    /// How many replies it has lost.
    pub fn lost(&self) -> u64 {
        self.losses.lost.load(Relaxed)
    }
}

async fn forward(
    mut client: TcpStream,
    upstream: String,
    losses: Arc<Losses>,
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
            let number = losses.replies.fetch_add(1, Relaxed) + 1;
            if length == 0 {
                return Ok(());
            }
            let is_next =
                losses.next.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
            if is_next || number.is_multiple_of(losses.one_in.load(Relaxed)) {
                losses.lost.fetch_add(1, Relaxed);
                return Ok(());
            }
            drop(losses.gate.read().await);
            to_client.write_all(&buffer[..length]).await?;
        }
    };
    tokio::select! {
        requests = tokio::io::copy(&mut from_client, &mut to_server) => requests.map(drop),
        replies = replies => replies,
    }
}
