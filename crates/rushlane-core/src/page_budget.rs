//! Filling a page with records whose sizes are known only once they are read.

use crate::check::PAGE_BYTES;

/// The number of records in a page's first read. It is enough for a page of the default size, and
/// this many of the largest possible claims are about 32 MiB.
const FIRST_READ_LENGTH: usize = 128;

/// Counts the records of a page, which ends at its limit or once it holds [`PAGE_BYTES`].
#[derive(Clone, Debug)]
pub struct PageBudget {
    records_left: usize,
    bytes: usize,
    largest_bytes: Option<usize>,
}

impl PageBudget {
    /// The budget of an empty page that may hold `limit` records.
    pub fn new(limit: usize) -> Self {
        Self { records_left: limit, bytes: 0, largest_bytes: None }
    }

    /// Whether the page has reached its limit of records or of bytes.
    pub fn is_full(&self) -> bool {
        self.records_left == 0 || self.bytes >= PAGE_BYTES
    }

    /// Counts a record of size `bytes`, unless the page is full. Returns whether it was counted.
    pub fn take(&mut self, bytes: usize) -> bool {
        if self.is_full() {
            return false;
        }
        self.records_left -= 1;
        self.bytes += bytes;
        self.largest_bytes = self.largest_bytes.max(Some(bytes.max(1)));
        true
    }

    /// How many records to read next: the number that would fit if each were as large as the
    /// largest so far.
    pub fn next_read_length(&self) -> usize {
        let fitting = |largest| PAGE_BYTES.saturating_sub(self.bytes).div_ceil(largest);
        self.largest_bytes.map_or(FIRST_READ_LENGTH, fitting).min(self.records_left)
    }
}
