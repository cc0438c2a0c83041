//! Filling a page with records whose sizes are known only once they are read.

use crate::check::PAGE_BYTES;

/// A default page takes one read. This many of the largest claims are about 32 MiB.
const FIRST_READ_LENGTH: usize = 128;

/// Counts the records of a page, which ends at its limit or once it holds [`PAGE_BYTES`].
#[derive(Clone, Debug)]
pub struct PageBudget {
    records_left: usize,
    bytes: usize,
    largest_bytes: Option<usize>,
}

impl PageBudget {
    /// For an empty page of at most `limit` records.
    pub fn new(limit: usize) -> Self {
        Self { records_left: limit, bytes: 0, largest_bytes: None }
    }

    /// Whether the page takes no further record.
    pub fn is_full(&self) -> bool {
        self.records_left == 0 || self.bytes >= PAGE_BYTES
    }

    /// Counts a record of `bytes`, unless the page is full. Returns whether it did.
    pub fn take(&mut self, bytes: usize) -> bool {
        if self.is_full() {
            return false;
        }
        self.records_left -= 1;
        self.bytes += bytes;
        self.largest_bytes = self.largest_bytes.max(Some(bytes.max(1)));
        true
    }

    /// How many records to read next: those that fit if each is like the largest so far.
    pub fn next_read_length(&self) -> usize {
        let fitting = |largest| PAGE_BYTES.saturating_sub(self.bytes).div_ceil(largest);
        self.largest_bytes.map_or(FIRST_READ_LENGTH, fitting).min(self.records_left)
    }
}
