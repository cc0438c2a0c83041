//! Discarding the part of a request's body that its route did not read.
//!
//! A connection can take another request only after the body has been read to its end. Most clients
//! also read no response until they have sent everything. So the rest is read and dropped. If that
//! fails, the response gets `Connection: close`.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderValue, Request, StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Frame, Incoming, SizeHint};
use tokio::sync::oneshot;
use tokio::time::timeout;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Receives the rest of a body from the route that dropped it.
pub struct UnreadBody(Option<oneshot::Receiver<Rest>>);

enum Rest {
    Readable(Incoming),
    /// The body is malformed, or its client awaits `100 Continue` and need not send it.
    Unreadable,
}

/// A body that sends its unread part to [`UnreadBody`] if it is dropped before its end.
struct WatchedBody {
    /// `None` once it has ended or failed.
    open: Option<(Incoming, oneshot::Sender<Rest>)>,
    awaits_continue: bool,
}

impl UnreadBody {
    /// Wraps the request's body, and returns the request to pass to the route.
    pub fn watch(request: Request<Incoming>) -> (Request<Body>, Self) {
        if request.body().is_end_stream() {
            return (request.map(|_| Body::empty()), Self(None));
        }
        let awaits_continue = request.headers().contains_key(header::EXPECT);
        let (sender, receiver) = oneshot::channel();
        let wrap = |body| Body::new(WatchedBody { open: Some((body, sender)), awaits_continue });
        (request.map(wrap), Self(Some(receiver)))
    }

    /// Reads and drops the rest of the body, or else adds `Connection: close` to `response`.
    pub async fn discard(self, response: &mut Response) {
        let is_reusable = match self.0.and_then(|mut rest| rest.try_recv().ok()) {
            None => true,
            Some(Rest::Readable(body)) if response.status() != StatusCode::REQUEST_TIMEOUT => {
                Box::pin(timeout(DRAIN_TIMEOUT, drain(body))).await.is_ok_and(|it| it.is_ok())
            }
            Some(_) => false,
        };
        if !is_reusable {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
    }
}

async fn drain(mut body: Incoming) -> hyper::Result<()> {
    while body.frame().await.transpose()?.is_some() {}
    Ok(())
}

impl HttpBody for WatchedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        // The first read sends `100 Continue`.
        self.awaits_continue = false;
        let Some((body, _)) = &mut self.open else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(body).poll_frame(context));
        if !matches!(frame, Some(Ok(_)))
            && let Some((_, sender)) = self.open.take()
            && frame.is_some()
        {
            _ = sender.send(Rest::Unreadable);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.open.as_ref().is_none_or(|(body, _)| body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        self.open.as_ref().map_or(SizeHint::with_exact(0), |(body, _)| body.size_hint())
    }
}

impl Drop for WatchedBody {
    fn drop(&mut self) {
        if let Some((body, sender)) = self.open.take().filter(|(body, _)| !body.is_end_stream()) {
            let rest = if self.awaits_continue { Rest::Unreadable } else { Rest::Readable(body) };
            // The send fails if the connection is gone, and then there is nothing to discard.
            _ = sender.send(rest);
        }
    }
}
