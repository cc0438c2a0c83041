//! The memory budget for large responses that clients have not read yet.
//!
//! Every large response counts towards the budget. A write cannot be refused after it has taken
//! effect, so at the limit the server refuses only large reads and large new requests.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;

const LARGE_BYTES: usize = 32 << 10;
const READ_LIMIT_BYTES: usize = 64 << 20;
/// Reads alone cannot reach this limit, so clients that leave pages unread cannot block batches.
const REQUEST_LIMIT_BYTES: usize = 2 * READ_LIMIT_BYTES;

static UNSENT_BYTES: AtomicUsize = AtomicUsize::new(0);

struct CountedBytes(Box<[u8]>);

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

pub fn accepts_large_requests() -> bool {
    UNSENT_BYTES.load(Relaxed) < REQUEST_LIMIT_BYTES
}

/// Checks that a read may return a response of this size. The error is the message for the client.
pub fn admit_read(bytes: usize) -> Result<(), &'static str> {
    let fits = bytes < LARGE_BYTES || UNSENT_BYTES.load(Relaxed) < READ_LIMIT_BYTES;
    if fits { Ok(()) } else { Err("too many large answers are unread") }
}

/// Counts a large response towards the budget until it is sent or its connection closes.
pub fn count(answer: Vec<u8>) -> Bytes {
    if answer.len() < LARGE_BYTES {
        return answer.into();
    }
    UNSENT_BYTES.fetch_add(answer.len(), Relaxed);
    Bytes::from_owner(CountedBytes(answer.into()))
}
