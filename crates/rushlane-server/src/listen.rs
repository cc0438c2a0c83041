//! Accepting connections, limiting their number, timing them out and draining them at shutdown.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use crate::router::RequestHandler;
use crate::{App, Tls};

const BACKLOG: u32 = 16_384;
const MAX_HEADER_BYTES: usize = 64 << 10;
/// This many connections beyond the limit are accepted, and each gets one quick response.
const OVERFLOW_CONNECTIONS: usize = 256;
const OVERFLOW_TIMEOUT: Duration = Duration::from_secs(1);
/// When every overflow slot is in use, a connection that has been open this long is closed, so that
/// idle connections cannot block new ones.
const OVERFLOW_GRACE_PERIOD: Duration = Duration::from_millis(50);
/// File descriptors that are kept free for the store and for overflow connections.
const RESERVED_FILES: u64 = 512;
pub const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(50);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const DRAIN_MARGIN: Duration = Duration::from_secs(3);

/// Opens a listening socket with a backlog that is long enough for the start of a sale.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// The limit and the settings for one class of connections: the normal ones, or the overflow.
struct ConnectionClass {
    slots: Arc<Semaphore>,
    http: http1::Builder,
    handler: Arc<RequestHandler>,
    io_timeout: Duration,
}

impl ConnectionClass {
    fn new(max_connections: usize, handler: RequestHandler, io_timeout: Duration) -> Self {
        let mut http = http1::Builder::new();
        // The timeout also runs between requests, so it closes idle connections too.
        http.timer(TokioTimer::new())
            .header_read_timeout(io_timeout)
            .max_buf_size(MAX_HEADER_BYTES);
        Self {
            slots: Arc::new(Semaphore::new(max_connections)),
            http,
            handler: Arc::new(handler),
            io_timeout,
        }
    }
}

/// Serves until `stop`, then answers the requests that have begun.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    app: Arc<App>,
    stop: impl Future<Output = ()>,
) {
    let tls = tls.map(Arc::new);
    let _reloading =
        tls.clone().map(|tls| AbortOnDropHandle::new(tokio::spawn(tls.reload_forever())));
    let files = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
    let file_limit = files.saturating_sub(RESERVED_FILES).max(files / 2).min(u32::MAX.into());
    let max_connections = app.limits.max_connections.min(file_limit as usize);
    let main =
        ConnectionClass::new(max_connections, RequestHandler::main(&app), app.limits.idle_timeout);
    let mut overflow = ConnectionClass::new(
        OVERFLOW_CONNECTIONS,
        RequestHandler::overflow(&app),
        OVERFLOW_TIMEOUT,
    );
    overflow.http.keep_alive(false);

    let connections = GracefulShutdown::new();
    let mut overflow_tasks = VecDeque::new();
    let accept = async {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                continue;
            };
            let (class, slot) = loop {
                tokio::select! {
                    biased;
                    slot = Arc::clone(&main.slots).acquire_owned() => break (&main, slot),
                    slot = Arc::clone(&overflow.slots).acquire_owned() => break (&overflow, slot),
                    () = close_oldest(&mut overflow_tasks) => {}
                }
            };
            _ = stream.set_nodelay(true);
            let mut stream = TimeoutStream::new(stream);
            stream.set_write_timeout(Some(class.io_timeout));
            let handler = Arc::clone(&class.handler);
            let watcher = connections.watcher();
            let http = class.http.clone();
            let acceptor = tls.as_deref().map(Tls::acceptor);
            let handshake_timeout = class.io_timeout.min(HANDSHAKE_TIMEOUT);
            let stream: Stream = Box::pin(stream);
            let task = tokio::spawn(async move {
                let serve = async {
                    let stream = match acceptor {
                        // The box keeps the handshake's state out of every connection's task.
                        Some(tls) => Box::pin(handshake(tls, stream, handshake_timeout)).await?,
                        None => stream,
                    };
                    let service = service_fn(|request| handler.answer(request));
                    let connection = http.serve_connection(TokioIo::new(stream), service);
                    let ended = watcher.watch(connection).await;
                    if ended.as_ref().is_err_and(hyper::Error::is_parse) {
                        handler.count_malformed();
                    }
                    anyhow::Ok(ended?)
                };
                if let Err(error) = serve.await {
                    tracing::debug!(%error, "a connection ended early");
                }
                drop(slot);
            });
            if std::ptr::eq(class, &overflow) {
                overflow_tasks.retain(|(_, task): &(_, AbortHandle)| !task.is_finished());
                overflow_tasks.push_back((Instant::now(), task.abort_handle()));
            }
        }
    };
    tokio::select! {
        () = stop => {}
        () = app.user_rate.forget_idle_users() => {}
        () = accept => {}
    }
    drop(listener);
    app.draining.cancel();
    if timeout(app.limits.max_wait + DRAIN_MARGIN, connections.shutdown()).await.is_err() {
        tracing::warn!("closing connections that are still sending or receiving");
    }
}

trait ReadWrite: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> ReadWrite for T {}

/// A connection, with or without TLS.
type Stream = Pin<Box<dyn ReadWrite>>;

async fn handshake(tls: TlsAcceptor, stream: Stream, limit: Duration) -> io::Result<Stream> {
    Ok(Box::pin(timeout(limit, tls.accept(stream)).await??))
}

async fn close_oldest(connections: &mut VecDeque<(Instant, AbortHandle)>) {
    let Some((accepted, task)) = connections.front() else { return std::future::pending().await };
    sleep_until(*accepted + OVERFLOW_GRACE_PERIOD).await;
    task.abort();
    connections.pop_front();
}
