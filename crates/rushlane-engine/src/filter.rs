//! Knows that a key is new without asking the store.

use std::hash::BuildHasher;

use fastbloom::BloomFilter;
use foldhash::quality::FixedState;
use rushlane_core::Kind;

use crate::Error;
use crate::book_store::BookStore;

/// One false "maybe" costs a whole batch a load, so they must be rare: about 4 in 100,000 keys
/// for a full layer.
const BITS_PER_KEY: usize = 24;
const HASHES: u32 = 8;
const FIRST_LAYER_KEYS: usize = 256;
/// Small layers grow faster, to keep their number down where unused room costs little.
const FAST_GROWTH_BELOW: usize = 1 << 20;
const PAGES_PER_SCAN: usize = 20;

/// A Bloom filter that grows by adding layers.
pub(crate) struct Filter {
    seed: u64,
    layers: Vec<BloomFilter>,
    /// The keys that the last layer is sized for, and how many more it takes.
    capacity: usize,
    room: usize,
}

impl Filter {
    pub fn new(seed: u64) -> Self {
        Self { seed, layers: Vec::new(), capacity: 0, room: 0 }
    }

    /// Collects every checkpointed key of a book.
    pub async fn fill(mut self, store: BookStore, kinds: &[&'static Kind]) -> Result<Self, Error> {
        let limit = store.shared.config.page_length * PAGES_PER_SCAN;
        for kind in kinds {
            let mut keys = store.keys(kind, "", limit).await?;
            while let Some(last) = keys.last() {
                keys.iter().for_each(|key| self.insert(kind, key));
                keys = store.keys(kind, last, limit).await?;
            }
        }
        Ok(self)
    }

    pub fn empty_twin(&self) -> Self {
        Self::new(self.seed)
    }

    /// Adds the keys of a filter made by [`Filter::empty_twin`].
    pub fn absorb(&mut self, mut other: Self) {
        if other.room > self.room {
            std::mem::swap(self, &mut other);
        }
        self.layers.splice(..0, other.layers);
    }

    pub fn insert(&mut self, kind: &Kind, key: &str) {
        if self.room == 0 {
            let growth = if self.capacity < FAST_GROWTH_BELOW { 16 } else { 2 };
            self.capacity = FIRST_LAYER_KEYS.max(self.capacity * growth);
            self.room = self.capacity;
            let builder = BloomFilter::with_num_bits(self.capacity * BITS_PER_KEY);
            self.layers.push(builder.seed(&0).hashes(HASHES));
        }
        self.room -= 1;
        let hash = self.hash(kind, key);
        if let Some(layer) = self.layers.last_mut() {
            layer.insert_hash(hash);
        }
    }

    pub fn may_contain(&self, kind: &Kind, key: &str) -> bool {
        let hash = self.hash(kind, key);
        self.layers.iter().any(|layer| layer.contains_hash(hash))
    }

    fn hash(&self, kind: &Kind, key: &str) -> u64 {
        FixedState::with_seed(self.seed).hash_one((kind.name, key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KIND: Kind = Kind { name: "claims", key_field: "id", resident: false, expires: false };

    #[test]
    fn it_forgets_nothing_and_rarely_errs() {
        let mut filter = Filter::new(7);
        let mut scanned = filter.empty_twin();
        let key = |number| format!("order-{number}");
        (0..5_000).for_each(|number| filter.insert(&KIND, &key(number)));
        (5_000..80_000).for_each(|number| scanned.insert(&KIND, &key(number)));
        filter.absorb(scanned);
        (80_000..90_000).for_each(|number| filter.insert(&KIND, &key(number)));

        assert!((0..90_000).all(|number| filter.may_contain(&KIND, &key(number))));
        let wrong = (90_000..190_000).filter(|&number| filter.may_contain(&KIND, &key(number)));
        assert!(wrong.count() < 50);
    }
}
