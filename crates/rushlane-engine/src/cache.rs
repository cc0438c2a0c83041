//! What a lane knows about its book's records, as of its head.
//!
//! Records stay encoded. A pinned one is a slice of its entry's body, so recovering, pinning and
//! checkpointing a record neither decodes nor copies it.

use std::collections::{VecDeque, hash_map};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use hashlink::LinkedHashMap;
use rushlane_core::body::Section;
use rushlane_core::{Kind, Lookup, Millis, Source};
use tokio::time::Instant;

use crate::Error;
use crate::budget::Meter;
use crate::engine::Shared;
use crate::filter::Filter;
use crate::store::{Change, Entry, Stored};
use crate::timers::Timers;

/// What the maps spend on a record, beside its JSON.
const RECORD_OVERHEAD_BYTES: usize = 128;
/// A sweep may already have passed the time of a hold that was saved this shortly before it.
const TIMER_KEPT_WITHIN: Duration = Duration::from_secs(1);

pub(crate) struct Cache {
    kinds: &'static [&'static Kind],
    /// One per kind, in the same order.
    shelves: Vec<Shelf>,
    /// The entries past the watermark, oldest first.
    unsaved: VecDeque<Unsaved>,
    /// Holds every key that was created past the watermark that the lane opened at.
    pub filter: Filter,
    /// Whether the filter also holds all older keys, and so may say "new" (invariant 6).
    pub filter_is_complete: bool,
    /// Keys that were looked up in the store in vain.
    pub misses: usize,
    pub timers: Timers,
    pub lag: Meter,
    clean_bytes: Meter,
}

#[derive(Default)]
struct Shelf {
    /// Records changed past the watermark, for which the store may be behind (invariant 5).
    pinned: HashMap<CompactString, Pinned>,
    /// Copies of checkpointed records, least recently used first.
    clean: LinkedHashMap<CompactString, Box<[u8]>>,
    /// Keys that the store did not have during this batch.
    absent: HashSet<CompactString>,
    /// Keys that deciding asked for, and that only the store can tell.
    wanted: Vec<CompactString>,
}

struct Pinned {
    n: u64,
    json: Bytes,
    in_store: InStore,
}

#[derive(Clone, Copy, PartialEq)]
enum InStore {
    Nothing,
    OlderVersion,
    ThisVersion,
}

struct Unsaved {
    n: u64,
    since: Instant,
    bytes: usize,
    /// Each with the index of its shelf.
    keys: Vec<(usize, CompactString)>,
}

/// What to save, per kind, so that the watermark may rise to `through`.
pub(crate) struct Round {
    pub through: u64,
    pub changes: Vec<(&'static Kind, Vec<Change>)>,
}

impl Cache {
    /// A cache for a book whose records are in the store up to `watermark`.
    pub fn new(kinds: &'static [&'static Kind], shared: &Shared, watermark: u64) -> Self {
        let filter = Filter::new(shared.token().unsigned_abs());
        Self::from_parts(kinds, watermark, filter, [shared.lag.meter(), shared.cache.meter()])
    }

    fn from_parts(
        kinds: &'static [&'static Kind],
        watermark: u64,
        filter: Filter,
        [lag, clean_bytes]: [Meter; 2],
    ) -> Self {
        Self {
            kinds,
            shelves: kinds.iter().map(|_| Shelf::default()).collect(),
            unsaved: VecDeque::new(),
            filter,
            filter_is_complete: watermark == 0,
            misses: 0,
            timers: Timers::default(),
            lag,
            clean_bytes,
        }
    }

    /// Lays a durable entry over the records.
    pub fn apply(&mut self, entry: &Entry) -> Result<(), Error> {
        let records = entry.records(self.kinds)?;
        let bytes = entry.body.len() + records.len() * RECORD_OVERHEAD_BYTES;
        let mut keys = Vec::with_capacity(records.len());
        for record in records {
            let index = record.kind.index_in(self.kinds);
            let shelf = &mut self.shelves[index];
            let in_store = if record.section == Section::Created {
                self.filter.insert(record.kind, &record.key);
                InStore::Nothing
            } else {
                if let Some(json) = shelf.clean.remove(&record.key) {
                    self.clean_bytes.remove(json.len() + RECORD_OVERHEAD_BYTES);
                }
                match shelf.pinned.get(&record.key) {
                    Some(Pinned { in_store: InStore::Nothing, .. }) => InStore::Nothing,
                    _ => InStore::OlderVersion,
                }
            };
            let json = entry.body.slice_ref(record.json);
            let pinned = Pinned { n: entry.link.n, json, in_store };
            let old = shelf.pinned.insert(record.key.clone(), pinned);
            if record.kind.expires {
                self.timers.follow(&record.key, old.as_ref().map(|it| &*it.json), record.json);
            }
            keys.push((index, record.key));
        }
        // The entry may hold a key that was absent or wanted. The store's answer for it is stale.
        self.forget_lookups();
        self.lag.add(bytes);
        self.unsaved.push_back(Unsaved { n: entry.link.n, since: Instant::now(), bytes, keys });
        Ok(())
    }

    /// Unpins what the store has, now that its watermark is known to be `watermark`.
    pub fn release(&mut self, watermark: u64, now: Millis) {
        while let Some(entry) = self.unsaved.pop_front_if(|entry| entry.n <= watermark) {
            self.lag.remove(entry.bytes);
            for (index, key) in entry.keys {
                let hash_map::Entry::Occupied(mut slot) = self.shelves[index].pinned.entry(key)
                else {
                    continue;
                };
                if slot.get().n <= watermark {
                    let (key, pinned) = slot.remove_entry();
                    if self.kinds[index].expires {
                        self.timers.hand_over(&key, &pinned.json, now.plus(TIMER_KEPT_WITHIN));
                    }
                    if self.kinds[index].resident {
                        self.keep(index, key, &pinned.json);
                    }
                } else if slot.get().in_store == InStore::Nothing {
                    slot.get_mut().in_store = InStore::OlderVersion;
                }
            }
        }
        if self.unsaved.is_empty() {
            self.shelves.iter_mut().for_each(|shelf| shelf.pinned.shrink_to(64));
        }
    }

    /// When the oldest entry past the watermark became known.
    pub fn unsaved_since(&self) -> Option<Instant> {
        self.unsaved.front().map(|entry| entry.since)
    }

    /// Folds the oldest entries, up to about `limit` records, into one write per record. Each
    /// record goes in its newest version, which spares a later round an update.
    pub fn next_round(&self, limit: usize) -> Option<Round> {
        let mut changes: Vec<_> = self.kinds.iter().map(|&kind| (kind, Vec::new())).collect();
        let mut seen = HashSet::default();
        let mut through = None;
        for entry in &self.unsaved {
            if seen.len() >= limit {
                break;
            }
            through = Some(entry.n);
            for slot @ (index, key) in entry.keys.iter() {
                let pinned = &self.shelves[*index].pinned[key];
                if seen.insert(slot) && pinned.in_store != InStore::ThisVersion {
                    let is_new = pinned.in_store == InStore::Nothing;
                    changes[*index].1.push(Change { record: pinned.stored(key), is_new });
                }
            }
        }
        Some(Round { through: through?, changes })
    }

    /// Notes which records a finished round saved ahead of its watermark.
    pub fn mark_saved(&mut self, round: &Round) {
        for (shelf, (_, changes)) in self.shelves.iter_mut().zip(&round.changes) {
            for Change { record, .. } in changes.iter().filter(|it| it.record.n > round.through) {
                if let Some(pinned) = shelf.pinned.get_mut(&record.key)
                    && pinned.n == record.n
                {
                    pinned.in_store = InStore::ThisVersion;
                }
            }
        }
    }

    /// The first `limit` pinned records of a kind whose key sorts after `after`.
    pub fn pinned_after(&self, kind: &Kind, after: &str, limit: usize) -> Vec<Stored> {
        let pinned = &self.shelves[kind.index_in(self.kinds)].pinned;
        let mut found: Vec<_> = pinned.iter().filter(|(key, _)| key.as_str() > after).collect();
        if found.len() > limit {
            found.select_nth_unstable_by_key(limit, |(key, _)| *key);
            found.truncate(limit);
        }
        found.into_iter().map(|(key, pinned)| pinned.stored(key)).collect()
    }

    /// Hands over the keys that must be loaded, in chunks of at most `limit`.
    pub fn take_wanted(&mut self, limit: usize) -> Vec<(&'static Kind, Arc<[CompactString]>)> {
        let mut loads = Vec::new();
        for (&kind, shelf) in self.kinds.iter().zip(&mut self.shelves) {
            let mut keys = std::mem::take(&mut shelf.wanted);
            keys.sort_unstable();
            keys.dedup();
            loads.extend(keys.chunks(limit).map(|chunk| (kind, Arc::from(chunk))));
        }
        loads
    }

    /// Takes what the store had under `keys`. No record may be newer than the head.
    pub fn loaded(&mut self, kind: &Kind, keys: &[CompactString], records: Vec<Stored>) {
        let index = kind.index_in(self.kinds);
        self.misses += keys.len().saturating_sub(records.len());
        for record in records {
            self.keep(index, record.key, &record.json);
        }
        let Shelf { clean, absent, .. } = &mut self.shelves[index];
        absent.extend(keys.iter().filter(|&key| !clean.contains_key(key)).cloned());
    }

    /// Drops what only the last batch needed. Nothing is evicted during a batch, so its loads end.
    pub fn trim(&mut self) {
        self.forget_lookups();
        for resident in [false, true] {
            for (kind, shelf) in self.kinds.iter().zip(&mut self.shelves) {
                while kind.resident == resident
                    && self.clean_bytes.is_full()
                    && let Some((_, json)) = shelf.clean.pop_front()
                {
                    self.clean_bytes.remove(json.len() + RECORD_OVERHEAD_BYTES);
                }
            }
        }
    }

    fn forget_lookups(&mut self) {
        for shelf in &mut self.shelves {
            shelf.absent.clear();
            shelf.wanted.clear();
        }
    }

    fn keep(&mut self, index: usize, key: CompactString, json: &[u8]) {
        self.clean_bytes.add(json.len() + RECORD_OVERHEAD_BYTES);
        if let Some(replaced) = self.shelves[index].clean.insert(key, json.into()) {
            self.clean_bytes.remove(replaced.len() + RECORD_OVERHEAD_BYTES);
        }
    }
}

impl Source for Cache {
    fn get(&mut self, kind: &'static Kind, key: &str) -> Lookup<'_> {
        if self.filter_is_complete && !self.filter.may_contain(kind, key) {
            return Lookup::Absent;
        }
        let index = kind.index_in(self.kinds);
        let Shelf { pinned, clean, absent, wanted } = &mut self.shelves[index];
        if let Some(pinned) = pinned.get(key) {
            Lookup::Present(&pinned.json)
        } else if let Some(json) = clean.to_back(key) {
            Lookup::Present(json)
        } else if absent.contains(key) {
            Lookup::Absent
        } else {
            wanted.push(key.into());
            Lookup::NotLoaded
        }
    }
}

impl Pinned {
    fn stored(&self, key: &CompactString) -> Stored {
        Stored { key: key.clone(), n: self.n, json: self.json.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Budget;
    use crate::store::{FORMAT, Link};

    const KIND: &Kind =
        &Kind { name: "buyers", key_field: "user", resident: false, expires: false };

    /// Its old version would outlast the pinned one, and be taken for current.
    #[test]
    fn a_key_that_was_asked_for_is_not_loaded_once_an_entry_has_changed_it() {
        let meters = [(); 2].map(|()| Budget::new(1 << 20).meter());
        let mut cache = Cache::from_parts(&[KIND], 1, Filter::new(1), meters);
        assert!(matches!(cache.get(KIND, "u"), Lookup::NotLoaded));
        let body = Bytes::from(r#"{"created":{},"changed":{"buyers":{"u":{}}},"events":[]}"#);
        let link = Link { n: 2, token: 1 };
        let entry = Entry { format: FORMAT, link, previous: 1, at: Millis(0), ticket: 0, body };
        cache.apply(&entry).unwrap();
        assert!(cache.take_wanted(9).is_empty());
    }
}
