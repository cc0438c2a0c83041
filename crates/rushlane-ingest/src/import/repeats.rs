//! Finds the rows that can be skipped because another row of the import has the same key.
//!
//! In an upsert, only the last row of each key matters. If the others are skipped, a first import
//! consists only of inserts, and importing the same file again changes nothing, not even briefly.

use std::hash::{BuildHasher, RandomState};

use rushlane_collections::Key;

/// Keys are compared within windows of this many rows, at 16 bytes of memory for each row. If two
/// rows with the same key fall into different windows, both are written.
const WINDOW_ROWS: usize = 4 << 20;

#[derive(Default)]
pub struct RepeatedRows {
    /// Whether the first row of each key is written, rather than the last.
    keeps_first: bool,
    hashers: [RandomState; 2],
    /// For each row of the window, 96 bits of its key's hash and its offset from `window_start`.
    window: Vec<(u64, u32, u32)>,
    window_start: u64,
    /// A bit for each row of the import, which is set if the row can be skipped.
    bits: Vec<u64>,
}

impl RepeatedRows {
    pub fn new(keeps_first: bool) -> Self {
        Self { keeps_first, ..Self::default() }
    }

    /// Add the rows in order, and call [`RepeatedRows::finish_window`] after the last.
    pub fn add(&mut self, row: u64, key: &Key) {
        if row - self.window_start >= WINDOW_ROWS as u64 {
            self.finish_window();
            self.window_start = row;
        }
        let [high, low] = self.hashers.each_ref().map(|hasher| hasher.hash_one(key));
        self.window.push((high, low as u32, (row - self.window_start) as u32));
    }

    /// Marks the repeated rows of the current window, and empties the window.
    pub fn finish_window(&mut self) {
        let mut window = std::mem::take(&mut self.window);
        window.sort_unstable();
        for pair in
            window.windows(2).filter(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1))
        {
            let row = self.window_start + u64::from(pair[usize::from(self.keeps_first)].2);
            let word = (row / 64) as usize;
            self.bits.resize(self.bits.len().max(word + 1), 0);
            self.bits[word] |= 1 << (row % 64);
        }
    }

    pub fn contains(&self, row: u64) -> bool {
        self.bits.get((row / 64) as usize).is_some_and(|word| word & (1 << (row % 64)) != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.bits.is_empty()
    }
}
