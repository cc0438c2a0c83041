//! Reading request bodies, with limits on their size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use rushlane::Rejection;
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::value::RawValue;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::buffers::MAX_BODY_BYTES;
use crate::json_errors::{explain, reason};
use crate::problem::Problem;
use crate::upload_memory::Evicted;
use crate::{App, response_memory};

/// A body up to this size is exempt from the memory budget, so large bodies cannot block single
/// claims or confirms.
const SMALL_BYTES: usize = 8 << 10;
const BLOCKING_BYTES: usize = 256 << 10;
const TIMEOUT: Duration = Duration::from_secs(15);

/// A request's body. It keeps its share of the memory budget until the request is answered.
pub struct JsonBody {
    bytes: Bytes,
    permit: Option<OwnedSemaphorePermit>,
}

/// The body of one element of `/v1/batch`. The batch's share of the memory budget covers it.
#[derive(Clone)]
pub struct ElementBody(Bytes);

impl From<ElementBody> for JsonBody {
    fn from(ElementBody(bytes): ElementBody) -> Self {
        Self { bytes, permit: None }
    }
}

impl FromRequest<Arc<App>> for JsonBody {
    type Rejection = Problem;

    async fn from_request(mut request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        if let Some(element) = request.extensions_mut().remove::<ElementBody>() {
            return Ok(element.into());
        }
        let time_limit = TIMEOUT.min(app.limits.idle_timeout);
        timeout(time_limit, read(request.into_body(), app)).await.unwrap_or_else(|_| {
            let detail = format!("the body did not arrive within {time_limit:?}");
            Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", detail))
        })
    }
}

async fn read(mut body: Body, app: &App) -> Result<JsonBody, Problem> {
    let mut whole = Vec::new();
    while let Some(bytes) = next_bytes(&mut body, whole.len()).await? {
        if whole.len() + bytes.len() > SMALL_BYTES {
            return Box::pin(read_large(body, whole, bytes, app)).await;
        }
        if whole.is_empty() && body.is_end_stream() {
            return Ok(JsonBody { bytes, permit: None });
        }
        whole.extend_from_slice(&bytes);
    }
    Ok(JsonBody { bytes: whole.into(), permit: None })
}

/// Reads the rest of a large body, of which `whole` and then `bytes` have already arrived.
async fn read_large(
    mut body: Body,
    mut whole: Vec<u8>,
    bytes: Bytes,
    app: &App,
) -> Result<JsonBody, Problem> {
    let over_budget = |Evicted| Problem::overloaded("too many large requests are open");
    if !response_memory::accepts_large_requests() {
        return Err(Problem::overloaded("too many large answers are unread"));
    }
    let (mut upload, mut next) = (app.uploads.begin(), Some(bytes));
    while let Some(bytes) = next {
        upload.grow_to(whole.len() + bytes.len()).map_err(over_budget)?;
        whole.extend_from_slice(&bytes);
        next = tokio::select! {
            next = next_bytes(&mut body, whole.len()) => next?,
            () = upload.evicted() => return Err(over_budget(Evicted)),
        };
    }
    Ok(JsonBody { bytes: whole.into(), permit: Some(upload.finish().map_err(over_budget)?) })
}

/// Reads the next part of a body of which `length` bytes have been read.
async fn next_bytes(body: &mut Body, length: usize) -> Result<Option<Bytes>, Problem> {
    if body.size_hint().lower().saturating_add(length as u64) > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let frame =
        body.frame().await.transpose().map_err(|cause| Rejection::invalid("body", cause))?;
    // A frame of trailers counts as empty data.
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn too_large() -> Problem {
    Rejection::too_large("body", format!("must be at most {} MiB", MAX_BODY_BYTES >> 20)).into()
}

impl JsonBody {
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Rejection> {
        let text = self.utf8()?;
        self.work(|| parse_object(text))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `part` must have been parsed from this body.
    pub fn element_body(&self, part: Option<&RawValue>) -> ElementBody {
        ElementBody(part.map_or_else(Bytes::new, |it| self.bytes.slice_ref(it.get().as_bytes())))
    }

    /// Drops the bytes but keeps the memory permit. The bytes are part of the connection's buffer,
    /// which can then be reused.
    pub fn into_permit(self) -> Option<OwnedSemaphorePermit> {
        self.permit
    }

    /// Runs work whose cost grows with the body. If the body is large, the thread's other tasks
    /// move to another thread first.
    pub fn work<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.bytes.len() > BLOCKING_BYTES { tokio::task::block_in_place(work) } else { work() }
    }

    /// Parses an optional body. Many clients send `null` when they have none.
    pub fn parse_or_default<T: DeserializeOwned + Default>(&self) -> Result<T, Rejection> {
        if matches!(self.bytes.trim_ascii(), b"" | b"null") {
            Ok(T::default())
        } else {
            self.parse()
        }
    }

    pub fn utf8(&self) -> Result<&str, Rejection> {
        let text = str::from_utf8(&self.bytes).map_err(|error| {
            let reason = format!("must be UTF-8, but byte {} is not", error.valid_up_to() + 1);
            Rejection::invalid("body", reason)
        })?;
        Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
    }
}

/// Serde alone would also read a struct from an array.
pub fn parse_object<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Rejection> {
    // Tracking the path costs allocations, so only a text that has failed pays for it.
    let explain = |error| explain::<T, _>(&mut serde_json::Deserializer::from_str(text), &error);
    match text.trim_ascii_start().bytes().next() {
        Some(b'{') => serde_json::from_str(text).map_err(explain),
        None => Err(Rejection::invalid("body", "must be a JSON object, but is empty")),
        Some(_) => Err(Rejection::invalid("body", "must be a JSON object")),
    }
}

/// Reads one element of a book's batch: the body of a single request, with its `id` beside its fields.
pub fn parse_element<T: DeserializeOwned>(element: &RawValue) -> Result<(String, T), Rejection> {
    let members = serde_json::from_str::<rushlane_core::body::Members<&RawValue>>(element.get());
    let mut members = members.map_err(|_| Rejection::invalid("body", "must be a JSON object"))?.0;
    let position = members.iter().position(|(name, _)| name == "id");
    let (_, id) = members.remove(position.ok_or_else(|| Rejection::invalid("id", "is missing"))?);
    let id = String::deserialize(id).map_err(|error| Rejection::invalid("id", reason(&error)))?;
    let rest = || {
        let members =
            members.iter().map(|(name, value)| (name.as_str(), value.into_deserializer()));
        MapDeserializer::<_, serde_json::Error>::new(members)
    };
    Ok((id, T::deserialize(rest()).map_err(|error| explain::<T, _>(rest(), &error))?))
}
