//! The entries past the watermark, and an index of the newest version of each record in them.
//!
//! In a burst this is nearly all of an instance's memory, and allocating new memory is slow. A
//! record is therefore only a range of its entry's body, and the index holds only [`VersionId`]s.

use std::collections::{BTreeSet, VecDeque};
use std::hash::BuildHasher;
use std::ops::{Bound, Range};

use compact_str::CompactString;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rushlane_core::body::{BodyRecord, Section};
use tokio::time::Instant;

use crate::store::{Entry, Stored};

/// The memory that a [`Version`] and its slot in the index use.
const RECORD_OVERHEAD_BYTES: usize = 72;
/// The memory that a [`PinnedEntry`] and its allocations use.
const ENTRY_OVERHEAD_BYTES: usize = 192;

pub(super) struct Pins {
    /// The entries are consecutive, and the oldest is first.
    entries: VecDeque<PinnedEntry>,
    /// One per kind.
    indexes: Vec<HashTable<Slot>>,
    /// One per kind.
    sorted: Vec<SortedKeys>,
    hasher: RandomState,
    /// The versions that the newest entry has replaced, each with the index of the version that
    /// replaced it. [`Pins::roll_back`] restores them.
    displaced: Vec<(u32, VersionId)>,
}

/// The pinned keys of one kind in sorted order, for list requests. It is updated only when a list
/// is read, so writes pay nothing for it. Reading a page costs its own length plus the keys that
/// were pinned since the last page.
#[derive(Default)]
struct SortedKeys {
    keys: BTreeSet<CompactString>,
    /// The newest entry whose keys have been added.
    through: u64,
}

pub(super) struct PinnedEntry {
    pub entry: Entry,
    pub since: Instant,
    pub versions: Vec<Version>,
}

/// The version of a record that one entry wrote.
pub(super) struct Version {
    pub key: CompactString,
    json: Range<u32>,
    /// The index of its kind.
    pub shelf: u8,
    pub in_store: InStore,
}

/// Which version of a record the store is believed to have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InStore {
    Nothing,
    OlderVersion,
    ThisVersion,
}

/// Identifies a [`Version`] by its entry's number and its index among that entry's versions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct VersionId {
    pub n: u64,
    index: u32,
}

/// An element of the index. It includes the key's hash, so that the index can grow without reading
/// the entries.
struct Slot {
    n: u64,
    index: u32,
    hash: u32,
}

impl Slot {
    fn id(&self) -> VersionId {
        VersionId { n: self.n, index: self.index }
    }
}

impl PinnedEntry {
    pub fn n(&self) -> u64 {
        self.entry.link.n
    }

    pub fn bytes(&self) -> usize {
        ENTRY_OVERHEAD_BYTES + self.entry.body.len() + self.versions.len() * RECORD_OVERHEAD_BYTES
    }

    pub fn json(&self, version: &Version) -> &[u8] {
        &self.entry.body[version.json.start as usize..version.json.end as usize]
    }
}

impl Pins {
    pub fn new(shelves: usize) -> Self {
        let indexes = (0..shelves).map(|_| HashTable::new()).collect();
        Self {
            entries: VecDeque::new(),
            indexes,
            sorted: (0..shelves).map(|_| SortedKeys::default()).collect(),
            hasher: RandomState::default(),
            displaced: Vec::new(),
        }
    }

    pub fn entries(&self) -> &VecDeque<PinnedEntry> {
        &self.entries
    }

    /// The number of pinned records.
    pub fn records(&self) -> usize {
        self.indexes.iter().map(HashTable::len).sum()
    }

    /// Where the newest version of a record is, if it is pinned.
    pub fn find(&self, shelf: usize, key: &str) -> Option<VersionId> {
        let hash = self.hash(key);
        let is_match = |slot: &Slot| slot.hash == hash && self.version(slot.id()).key == key;
        self.indexes[shelf].find(widen(hash), is_match).map(Slot::id)
    }

    /// The newest versions of one kind's records whose key sorts after `after`, in order. Every
    /// entry must be durable, because [`Pins::roll_back`] does not remove keys from the sorted set.
    pub fn ids_after(&mut self, shelf: usize, after: &str) -> impl Iterator<Item = VersionId> {
        let SortedKeys { keys, through } = &mut self.sorted[shelf];
        let unsorted = self.entries.iter().rev().take_while(|entry| entry.n() > *through);
        let versions = unsorted.flat_map(|entry| &entry.versions);
        let new = versions.filter(|it| usize::from(it.shelf) == shelf).map(|it| it.key.clone());
        if keys.is_empty() {
            // Sorting them at once is several times faster.
            *keys = new.collect();
        } else {
            keys.extend(new);
        }
        *through = self.entries.back().map_or(*through, PinnedEntry::n);
        let pins = &*self;
        let keys =
            pins.sorted[shelf].keys.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        keys.filter_map(move |key| pins.find(shelf, key))
    }

    pub fn version(&self, id: VersionId) -> &Version {
        &self.entry(id).versions[id.index as usize]
    }

    pub fn set_in_store(&mut self, VersionId { n, index }: VersionId, in_store: InStore) {
        let position = (n - self.entries[0].n()) as usize;
        self.entries[position].versions[index as usize].in_store = in_store;
    }

    pub fn json(&self, id: VersionId) -> &[u8] {
        self.entry(id).json(self.version(id))
    }

    pub fn stored(&self, id: VersionId) -> Stored {
        let json = self.entry(id).entry.body.slice_ref(self.json(id));
        Stored { key: self.version(id).key.clone(), n: id.n, json }
    }

    /// Starts `entry`, which follows the newest. [`Pins::pin`] adds its `count` records.
    pub fn begin_entry(&mut self, entry: Entry, count: usize) {
        self.displaced.clear();
        let versions = Vec::with_capacity(count);
        self.entries.push_back(PinnedEntry { entry, since: Instant::now(), versions });
    }

    /// Pins a record of the newest entry, and returns the version that it replaces.
    pub fn pin(&mut self, shelf: usize, record: BodyRecord) -> Option<VersionId> {
        let (hash, old) = (self.hash(&record.key), self.find(shelf, &record.key));
        let is_unsaved = |old| self.version(old).in_store == InStore::Nothing;
        let is_new = record.section == Section::Created || old.is_some_and(is_unsaved);
        let in_store = if is_new { InStore::Nothing } else { InStore::OlderVersion };

        let entry = self.entries.back_mut()?;
        let start = (record.json.as_ptr().addr() - entry.entry.body.as_ptr().addr()) as u32;
        let (json, index) = (start..start + record.json.len() as u32, entry.versions.len() as u32);
        entry.versions.push(Version { key: record.key, json, shelf: shelf as u8, in_store });
        let id = VersionId { n: entry.n(), index };
        self.displaced.extend(old.map(|old| (index, old)));
        self.repoint(shelf, hash, old, Some(id));
        old
    }

    /// Removes the newest entry. For each of its records, `on_restored` is called with the removed
    /// JSON and the JSON that is current again, if any is pinned.
    pub fn roll_back(
        &mut self,
        mut on_restored: impl FnMut(&Version, &[u8], Option<&[u8]>),
    ) -> Option<PinnedEntry> {
        let entry = self.entries.pop_back()?;
        for (index, version) in entry.versions.iter().enumerate().rev() {
            let old = self.displaced.pop_if(|(by, _)| *by as usize == index).map(|(_, old)| old);
            self.repoint(
                version.shelf.into(),
                self.hash(&version.key),
                Some(VersionId { n: entry.n(), index: index as u32 }),
                old,
            );
            on_restored(version, entry.json(version), old.map(|old| self.json(old)));
        }
        Some(entry)
    }

    /// Removes the oldest entry if it is at or below `watermark`. `on_unpinned` is called for each
    /// of its records that no later entry has changed.
    pub fn unpin_oldest(
        &mut self,
        watermark: u64,
        mut on_unpinned: impl FnMut(&Version, &[u8]),
    ) -> Option<PinnedEntry> {
        let oldest = self.entries.front().filter(|entry| entry.n() <= watermark)?;
        let n = oldest.n();
        for own in (0..oldest.versions.len() as u32).map(|index| VersionId { n, index }) {
            let version = self.version(own);
            let (shelf, hash) = (usize::from(version.shelf), self.hash(&version.key));
            let Some(newest) = self.find(shelf, &version.key) else { continue };
            if newest == own {
                on_unpinned(version, self.json(own));
                self.sorted[shelf].keys.remove(&self.entries[0].versions[own.index as usize].key);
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

    /// Replaces `old` with `new` in the index.
    fn repoint(&mut self, shelf: usize, hash: u32, old: Option<VersionId>, new: Option<VersionId>) {
        let table = &mut self.indexes[shelf];
        if let Some(Ok(slot)) = old.map(|old| table.find_entry(widen(hash), |it| it.id() == old)) {
            slot.remove();
        }
        if let Some(VersionId { n, index }) = new {
            table.insert_unique(widen(hash), Slot { n, index, hash }, |slot| widen(slot.hash));
        }
    }

    fn entry(&self, VersionId { n, .. }: VersionId) -> &PinnedEntry {
        &self.entries[(n - self.entries[0].n()) as usize]
    }

    fn hash(&self, key: &str) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

/// Repeats the hash in both halves, because the hash table uses both the high and the low bits.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
