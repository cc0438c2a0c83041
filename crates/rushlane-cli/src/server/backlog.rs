//! The memory of large answers that clients have not read yet.
//!
//! A write cannot be refused once it is done, so every large answer counts, and at the limit only
//! what can still be refused is: large pages and large requests.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;

const LARGE_BYTES: usize = 32 << 10;
const LIMIT_BYTES: usize = 64 << 20;

static UNSENT_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counted(Box<[u8]>);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        UNSENT_BYTES.fetch_sub(self.0.len(), Relaxed);
    }
}

pub fn is_full() -> bool {
    UNSENT_BYTES.load(Relaxed) >= LIMIT_BYTES
}

pub fn has_room_for(answer: &[u8]) -> bool {
    answer.len() < LARGE_BYTES || !is_full()
}

/// Counts a large answer until its connection has sent it or is gone.
pub fn count(answer: Vec<u8>) -> Bytes {
    if answer.len() < LARGE_BYTES {
        return answer.into();
    }
    UNSENT_BYTES.fetch_add(answer.len(), Relaxed);
    Bytes::from_owner(Counted(answer.into()))
}
