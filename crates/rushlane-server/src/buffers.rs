//! The sizes of the server's own buffers, which follow the instance's memory size.

use rushlane_core::check::PAGE_BYTES;

/// The largest request body. This is enough for 1,000 claims with 4 KiB of metadata each.
pub const MAX_BODY_BYTES: usize = 8 << 20;

/// An element of `/v1/batch` takes about 2 KiB until it is answered. This allows twice as many as
/// there can be waiting claims, so that those alone cannot keep out a batch of confirms.
const MEMORY_PER_BATCH_ELEMENT: usize = 4 << 10;

/// However little memory there is, the largest body and page still fit. Sizes are in bytes, unless
/// they say otherwise.
pub struct BufferSizes {
    pub stock_cache: usize,
    pub uploads: usize,
    pub pages: usize,
    pub unsent_responses: usize,
    /// The number of elements of `/v1/batch` that may be open.
    pub batch_elements: usize,
}

impl BufferSizes {
    pub fn of(memory_bytes: usize) -> Self {
        Self {
            stock_cache: memory_bytes / 32,
            uploads: (memory_bytes / 32).max(MAX_BODY_BYTES),
            pages: (memory_bytes / 32).max(PAGE_BYTES),
            unsent_responses: (memory_bytes / 16).max(PAGE_BYTES),
            batch_elements: memory_bytes / MEMORY_PER_BATCH_ELEMENT,
        }
    }
}
