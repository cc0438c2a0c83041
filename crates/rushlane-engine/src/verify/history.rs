//! Works out from the journal which versions each checkpointed record may have, and compares the
//! stored records with them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use rushlane_core::body::{self, BodyRecord, Section};
use rushlane_core::checksum::{self, Integrity};
use rushlane_core::{Audit, Book, Kind, Millis, events};

use super::Report;
use super::reader::{Journal, Reader};
use crate::Error;
use crate::store::{Entry, Stored};

/// Each ambiguous record costs a rebuild another pass over the journal.
const MAX_AMBIGUOUS_RECORDS: usize = 10;

/// How a checkpointed record differs from the journal.
#[derive(Clone, Copy)]
pub(super) enum Mismatch {
    /// The record lacks a change past the watermark, which is allowed.
    Pending,
    Missing,
    Wrong {
        n: u64,
    },
}

pub(super) struct History<'a, B> {
    reader: Reader<'a>,
    watermark: u64,
    /// Whether no entry has broken a rule.
    pub is_valid: bool,
    /// The time of the newest entry.
    pub time: Millis,
    /// Stored records that differ from an entry without a checksum, so that either may be the
    /// damaged one. `None` once there are too many to look into.
    pub ambiguous_records: Option<Vec<(&'static Kind, Stored)>>,
    hasher: RandomState,
    /// One per kind, in the same order.
    shelves: Vec<ShelfHistory>,
    book: PhantomData<B>,
}

#[derive(Default)]
struct ShelfHistory {
    latest: HashMap<CompactString, Latest>,
    /// Hashes of earlier versions that a record may still have, because the next version lies
    /// past the watermark.
    superseded: HashMap<(CompactString, u64), u64>,
    mismatched: BTreeMap<CompactString, Mismatch>,
}

struct Latest {
    n: u64,
    hash: u64,
    /// Whether the record was created at or before the watermark, and has not been found in the
    /// store so far.
    is_missing: bool,
    /// Whether the store has exactly this version.
    is_saved: bool,
    has_checksum: bool,
}

impl<'a, B: Book> History<'a, B> {
    pub fn new(journal: Journal<'a>, watermark: u64) -> Self {
        Self {
            reader: Reader::new(journal),
            watermark,
            is_valid: true,
            time: Millis(i64::MIN),
            ambiguous_records: Some(Vec::new()),
            hasher: RandomState::new(),
            shelves: B::KINDS.iter().map(|_| ShelfHistory::default()).collect(),
            book: PhantomData,
        }
    }

    pub fn head(&self) -> u64 {
        self.reader.head.n
    }

    /// Reads to the journal's present end.
    pub async fn read_to_end(&mut self, report: &mut Report) -> Result<(), Error> {
        loop {
            let page = self.reader.next_page().await?;
            for entry in &page {
                let problems = report.problem_count;
                self.add_entry(entry, report)?;
                self.is_valid &= report.problem_count == problems;
            }
            if self.reader.is_at_end {
                return Ok(());
            }
        }
    }

    pub fn compare(&mut self, shelf: usize, record: &Stored, report: &mut Report) {
        let ShelfHistory { latest, superseded, mismatched } = &mut self.shelves[shelf];
        let Stored { key, n, json } = record;
        let fault = match latest.get_mut(key) {
            None => "is not in the journal".to_owned(),
            Some(latest) => {
                latest.is_missing = false;
                let expected = match latest.n == *n {
                    true => Some(latest.hash),
                    false => superseded.get(&(key.clone(), *n)).copied(),
                };
                match expected {
                    Some(hash) if hash == self.hasher.hash_one(&json[..]) => {
                        latest.is_saved = latest.n == *n;
                        return;
                    }
                    Some(_) => {
                        if latest.n == *n && !latest.has_checksum {
                            self.ambiguous_records
                                .take_if(|kept| kept.len() == MAX_AMBIGUOUS_RECORDS);
                            if let Some(kept) = &mut self.ambiguous_records {
                                kept.push((B::KINDS[shelf], record.clone()));
                            }
                        }
                        format!("differs from entry {n}")
                    }
                    None => format!("claims entry {n}, but was last changed by entry {}", latest.n),
                }
            }
        };
        mismatched.insert(key.clone(), Mismatch::Wrong { n: *n });
        report.add_problem(format!("record {key:?} in {} {fault}", B::KINDS[shelf].name));
    }

    /// Call once every stored record of the shelf has been compared.
    pub fn find_missing(&mut self, shelf: usize, report: &mut Report) {
        let ShelfHistory { latest, mismatched, .. } = &mut self.shelves[shelf];
        let mut missing: Vec<_> = latest.iter().filter(|(_, latest)| latest.is_missing).collect();
        missing.sort_unstable_by_key(|(key, _)| *key);
        for (key, _) in missing {
            mismatched.insert(key.clone(), Mismatch::Missing);
            report.add_problem(format!("record {key:?} in {} is missing", B::KINDS[shelf].name));
        }
    }

    /// If entry `n` holds the record's last version: its shelf, and how the store differs.
    pub fn if_last_version(
        &self,
        record: &BodyRecord,
        n: u64,
    ) -> Option<(usize, Option<Mismatch>)> {
        let shelf = record.kind.index_in(B::KINDS);
        let ShelfHistory { latest, mismatched, .. } = &self.shelves[shelf];
        let latest = latest.get(&record.key).filter(|latest| latest.n == n)?;
        let mismatch = mismatched.get(&record.key).copied();
        Some((shelf, mismatch.or((!latest.is_saved).then_some(Mismatch::Pending))))
    }

    /// Whether a stored record comes from an entry beyond the journal's end.
    pub fn has_records_past_head(&self) -> bool {
        let mut mismatches = self.shelves.iter().flat_map(|shelf| shelf.mismatched.values());
        mismatches.any(|mismatch| matches!(mismatch, Mismatch::Wrong { n } if *n > self.head()))
    }

    /// Whether a key in an entry may be damaged. The sign is an entry without a checksum that has a
    /// record which the store lacks, while the store has a record from that entry under an unknown
    /// key.
    pub fn may_have_damaged_key(&self) -> bool {
        let unknown_records: HashSet<_> =
            self.unknown_records().iter().map(|(kind, _, n)| (kind.name, *n)).collect();
        B::KINDS.iter().zip(&self.shelves).any(|(kind, shelf)| {
            let mut unsaved = shelf.latest.values().filter(|it| !it.has_checksum && !it.is_saved);
            unsaved.any(|latest| unknown_records.contains(&(kind.name, latest.n)))
        })
    }

    /// Stored records that the journal never held, each with the number that it claims.
    pub fn unknown_records(&self) -> Vec<(&'static Kind, &str, u64)> {
        let mut unknown_records = Vec::new();
        for (&kind, shelf) in B::KINDS.iter().zip(&self.shelves) {
            for (key, mismatch) in &shelf.mismatched {
                if let (Mismatch::Wrong { n }, false) = (mismatch, shelf.latest.contains_key(key)) {
                    unknown_records.push((kind, key.as_str(), *n));
                }
            }
        }
        unknown_records
    }

    fn add_entry(&mut self, entry: &Entry, report: &mut Report) -> Result<(), Error> {
        let n = entry.link.n;
        let integrity = checksum::check(&entry.body);
        let has_checksum = integrity != Integrity::Unchecked;
        if integrity == Integrity::Damaged {
            report.add_journal_problem(entry.checksum_mismatch());
        }
        if let Err(cause) = check_events::<B>(entry) {
            report.add_journal_problem(entry.unreadable(&cause));
        }
        if entry.at < self.time && !body::resets_clock(&entry.body) {
            report.add_problem(format!("entry {n} is dated before entry {}", n - 1));
        }
        self.time = entry.at;
        for BodyRecord { kind, key, section, json } in entry.records(B::KINDS)? {
            if let Err(problem) = B::Audit::check_version(kind, &key, json) {
                report.add_problem(format!("entry {n}: {problem}"));
            }
            let ShelfHistory { latest, superseded, .. } =
                &mut self.shelves[kind.index_in(B::KINDS)];
            let hash = self.hasher.hash_one(json);
            let earlier = latest.get_mut(&key);
            if earlier.is_some() == (section == Section::Created) {
                let fault = if earlier.is_some() { "creates again" } else { "changes the unknown" };
                report.add_problem(format!("entry {n} {fault} record {key:?} in {}", kind.name));
            }
            if let Some(earlier) = earlier {
                if n > self.watermark {
                    superseded.insert((key, earlier.n), earlier.hash);
                }
                (earlier.n, earlier.hash, earlier.is_saved) = (n, hash, false);
                earlier.has_checksum = has_checksum;
            } else {
                let is_missing = n <= self.watermark;
                latest.insert(key, Latest { n, hash, is_missing, is_saved: false, has_checksum });
            }
        }
        Ok(())
    }
}

/// Decodes an entry's events, as a reader or a relay would.
pub(super) fn check_events<B: Book>(entry: &Entry) -> Result<(), String> {
    let events = events::read::<B>(&entry.body, entry.at, usize::MAX, &|_| String::new())?;
    match events.iter().find(|event| !B::EVENT_TYPES.contains(&&*event.kind)) {
        Some(event) => Err(format!("it holds an event of unknown type {:?}", event.kind)),
        None => Ok(()),
    }
}
