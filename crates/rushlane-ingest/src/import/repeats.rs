//! Finds the rows of a key that another row of the import stands for.
//!
//! In an upsert only a key's last row matters. Leaving the others out makes a first import all
//! inserts, and lets a second one change nothing even for a moment.

use std::hash::{BuildHasher, RandomState};

use rushlane::collections::Key;

/// At 16 bytes each. Repeats that lie further apart are simply written twice.
const WINDOW_ROWS: usize = 4 << 20;

#[derive(Default)]
pub struct Repeats {
    keeps_first: bool,
    hashers: [RandomState; 2],
    /// 96 bits of each key's hash, and its row counted from `window_start`.
    window: Vec<(u64, u32, u32)>,
    window_start: u64,
    bits: Vec<u64>,
}

impl Repeats {
    pub fn new(keeps_first: bool) -> Self {
        Self { keeps_first, ..Self::default() }
    }

    /// Rows come in order, and [`Repeats::settle`] after the last.
    pub fn add(&mut self, row: u64, key: &Key) {
        if row - self.window_start >= WINDOW_ROWS as u64 {
            self.settle();
            self.window_start = row;
        }
        let [high, low] = self.hashers.each_ref().map(|hasher| hasher.hash_one(key));
        self.window.push((high, low as u32, (row - self.window_start) as u32));
    }

    pub fn settle(&mut self) {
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
