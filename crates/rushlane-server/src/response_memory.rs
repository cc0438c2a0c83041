//! The memory budget for large responses that clients have not read yet.
//!
//! Every large response counts towards the budget. A write cannot be refused after it has taken
//! effect, so at the limit the server refuses only large reads and large new requests.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;

const LARGE_BYTES: usize = 32 << 10;
/// The limit on open elements of `/v1/batch` covers a result up to this size.
const LARGE_RESULT_BYTES: usize = 2 << 10;

static READ_LIMIT_BYTES: AtomicUsize = AtomicUsize::new(0);
static UNSENT_BYTES: AtomicUsize = AtomicUsize::new(0);

struct CountedBytes(Bytes);

impl AsRef<[u8]> for CountedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for CountedBytes {
    fn drop(&mut self) {
        UNSENT_BYTES.fetch_sub(self.0.len(), Relaxed);
    }
}

/// Sets the number of unsent bytes from which large reads are refused, for the whole process.
pub fn set_limit(bytes: usize) {
    READ_LIMIT_BYTES.store(bytes, Relaxed);
}

pub fn accepts_large_requests() -> bool {
    // Reads alone cannot reach this limit, so clients that leave pages unread cannot block batches.
    UNSENT_BYTES.load(Relaxed) < 2 * READ_LIMIT_BYTES.load(Relaxed)
}

/// Checks that a read may return a response of this size. The error is the message for the client.
pub fn admit_read(bytes: usize) -> Result<(), &'static str> {
    let fits = bytes < LARGE_BYTES || UNSENT_BYTES.load(Relaxed) < READ_LIMIT_BYTES.load(Relaxed);
    if fits { Ok(()) } else { Err("too many large answers are unread") }
}

/// Counts a large response towards the budget until it is sent or its connection closes.
pub fn count(answer: Vec<u8>) -> Bytes {
    if answer.len() < LARGE_BYTES {
        return answer.into();
    }
    count_shared(answer.into_boxed_slice().into())
}

/// Like [`count`], for a cached response. An unread one keeps its bytes after their eviction.
pub fn count_shared(answer: Bytes) -> Bytes {
    if answer.len() < LARGE_BYTES { answer } else { count_always(answer) }
}

/// Counts the result of an element while its batch waits for the others. Returns `None` if there is
/// no room for it: a small batch can ask for a thousand large results.
pub fn keep_result(result: Bytes) -> Option<Bytes> {
    match result.len() {
        ..LARGE_RESULT_BYTES => Some(result),
        _ if !accepts_large_requests() => None,
        // It was counted as a response.
        LARGE_BYTES.. => Some(result),
        _ => Some(count_always(result)),
    }
}

fn count_always(answer: Bytes) -> Bytes {
    UNSENT_BYTES.fetch_add(answer.len(), Relaxed);
    Bytes::from_owner(CountedBytes(answer))
}
