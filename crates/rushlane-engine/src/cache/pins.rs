//! The entries past the watermark, and an index of the newest version of each record in them.
//!
//! In a burst this is nearly all of an instance's memory, and fresh memory is dear. So a record is
//! only a range of its entry's body, and the index holds only places.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;

use bytes::Bytes;
use compact_str::CompactString;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rushlane_core::body::{BodyRecord, Section};
use tokio::time::Instant;

use crate::store::Stored;

/// What a [`Version`] and its place in the index take.
const RECORD_OVERHEAD_BYTES: usize = 72;

pub(super) struct Pins {
    /// Oldest first, without gaps.
    entries: VecDeque<PinnedEntry>,
    /// One per kind.
    indexes: Vec<HashTable<Slot>>,
    hasher: RandomState,
    /// The places that the newest entry took over, by the index of the record that did.
    displaced: Vec<(u32, Place)>,
}

pub(super) struct PinnedEntry {
    pub n: u64,
    pub since: Instant,
    body: Bytes,
    pub versions: Vec<Version>,
}

/// A record as one entry has it.
pub(super) struct Version {
    pub key: CompactString,
    json: Range<u32>,
    /// The index of its kind.
    pub shelf: u8,
    pub in_store: InStore,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum InStore {
    Nothing,
    OlderVersion,
    ThisVersion,
}

/// An entry's number, and an index of its versions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place(pub u64, pub u32);

/// The hash lets the index grow without touching the entries.
struct Slot {
    n: u64,
    index: u32,
    hash: u32,
}

impl Slot {
    fn place(&self) -> Place {
        Place(self.n, self.index)
    }
}

impl PinnedEntry {
    pub fn bytes(&self) -> usize {
        self.body.len() + self.versions.len() * RECORD_OVERHEAD_BYTES
    }

    pub fn json(&self, version: &Version) -> &[u8] {
        &self.body[version.json.start as usize..version.json.end as usize]
    }
}

impl Pins {
    pub fn new(shelves: usize) -> Self {
        let indexes = (0..shelves).map(|_| HashTable::new()).collect();
        Self {
            entries: VecDeque::new(),
            indexes,
            hasher: RandomState::default(),
            displaced: Vec::new(),
        }
    }

    pub fn entries(&self) -> &VecDeque<PinnedEntry> {
        &self.entries
    }

    /// Where the newest version of a record is, if it is pinned.
    pub fn find(&self, shelf: usize, key: &str) -> Option<Place> {
        let hash = self.hash(key);
        let is_it = |slot: &Slot| slot.hash == hash && self.version(slot.place()).key == key;
        self.indexes[shelf].find(widen(hash), is_it).map(Slot::place)
    }

    /// The newest version of every pinned record of one kind, in no order.
    pub fn places(&self, shelf: usize) -> impl Iterator<Item = Place> {
        self.indexes[shelf].iter().map(Slot::place)
    }

    pub fn version(&self, place: Place) -> &Version {
        &self.entry(place).versions[place.1 as usize]
    }

    pub fn set_in_store(&mut self, Place(n, index): Place, in_store: InStore) {
        let position = (n - self.entries[0].n) as usize;
        self.entries[position].versions[index as usize].in_store = in_store;
    }

    pub fn json(&self, place: Place) -> &[u8] {
        self.entry(place).json(self.version(place))
    }

    pub fn stored(&self, place: Place) -> Stored {
        let json = self.entry(place).body.slice_ref(self.json(place));
        Stored { key: self.version(place).key.clone(), n: place.0, json }
    }

    /// Starts entry `n`, which follows the newest. [`Pins::pin`] adds its `count` records.
    pub fn begin_entry(&mut self, n: u64, body: Bytes, count: usize) {
        self.displaced.clear();
        let versions = Vec::with_capacity(count);
        self.entries.push_back(PinnedEntry { n, since: Instant::now(), body, versions });
    }

    /// Pins a record of the newest entry, and returns the place of the version that it replaces.
    pub fn pin(&mut self, shelf: usize, record: BodyRecord) -> Option<Place> {
        let (hash, old) = (self.hash(&record.key), self.find(shelf, &record.key));
        let is_unsaved = |old| self.version(old).in_store == InStore::Nothing;
        let is_new = record.section == Section::Created || old.is_some_and(is_unsaved);
        let in_store = if is_new { InStore::Nothing } else { InStore::OlderVersion };

        let entry = self.entries.back_mut()?;
        let start = (record.json.as_ptr().addr() - entry.body.as_ptr().addr()) as u32;
        let (json, index) = (start..start + record.json.len() as u32, entry.versions.len() as u32);
        entry.versions.push(Version { key: record.key, json, shelf: shelf as u8, in_store });
        let place = Place(entry.n, index);
        self.displaced.extend(old.map(|old| (index, old)));
        self.repoint(shelf, hash, old, Some(place));
        old
    }

    /// Undoes the newest entry. `restored` hears of each record's JSON, and of that before it.
    pub fn retract(
        &mut self,
        mut restored: impl FnMut(&Version, &[u8], Option<&[u8]>),
    ) -> Option<PinnedEntry> {
        let entry = self.entries.pop_back()?;
        for (index, version) in entry.versions.iter().enumerate().rev() {
            let old = self.displaced.pop_if(|(by, _)| *by as usize == index).map(|(_, old)| old);
            self.repoint(
                version.shelf.into(),
                self.hash(&version.key),
                Some(Place(entry.n, index as u32)),
                old,
            );
            restored(version, entry.json(version), old.map(|old| self.json(old)));
        }
        Some(entry)
    }

    /// Drops the oldest entry if the store has it. `unpinned` hears of each record that has not
    /// changed since.
    pub fn release_one(
        &mut self,
        watermark: u64,
        mut unpinned: impl FnMut(&Version, &[u8]),
    ) -> Option<PinnedEntry> {
        let oldest = self.entries.front().filter(|entry| entry.n <= watermark)?;
        let n = oldest.n;
        for own in (0..oldest.versions.len() as u32).map(|index| Place(n, index)) {
            let version = self.version(own);
            let (shelf, hash) = (version.shelf.into(), self.hash(&version.key));
            let Some(newest) = self.find(shelf, &version.key) else { continue };
            if newest == own {
                unpinned(version, self.json(own));
                self.repoint(shelf, hash, Some(newest), None);
            } else if self.version(newest).in_store == InStore::Nothing {
                self.set_in_store(newest, InStore::OlderVersion);
            }
        }
        if self.entries.len() == 1 {
            self.indexes.iter_mut().for_each(|index| index.shrink_to(64, |slot| widen(slot.hash)));
        }
        self.entries.pop_front()
    }

    /// Makes the index lead to `new` where it led to `old`.
    fn repoint(&mut self, shelf: usize, hash: u32, old: Option<Place>, new: Option<Place>) {
        let table = &mut self.indexes[shelf];
        if let Some(Ok(slot)) = old.map(|old| table.find_entry(widen(hash), |it| it.place() == old))
        {
            slot.remove();
        }
        if let Some(Place(n, index)) = new {
            table.insert_unique(widen(hash), Slot { n, index, hash }, |slot| widen(slot.hash));
        }
    }

    fn entry(&self, Place(n, _): Place) -> &PinnedEntry {
        &self.entries[(n - self.entries[0].n) as usize]
    }

    fn hash(&self, key: &str) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
