//! Writing records by the cheapest statements that can never move one backwards.
//!
//! An insert is about ten times cheaper than an update or a duplicate insert, and a read is cheaper
//! still.

use std::collections::HashMap;

use mongodb::bson::{RawDocumentBuf, doc, rawdoc};
use rushlane_engine::Store;
use rushlane_engine::store::{Change, Shelf, StoreResult, Stored};

use super::MongoStore;
use super::commands::{WriteMode, raw};
use super::documents::{from_record, record_id};
use super::schema::collection_of;

/// With at least this many new records, one extra read checks whether they really are new.
const MIN_RECORDS_TO_PROBE: usize = 200;

impl MongoStore {
    pub(super) async fn save_changes(&self, shelf: &Shelf, changes: &[Change]) -> StoreResult<()> {
        let collection = collection_of(shelf.kind);
        let (mut new, old): (Vec<&Change>, Vec<_>) = changes.iter().partition(|it| it.is_new);
        // An instance that died or lost its lease may have saved part of this round. It used the
        // same order, so checking the first record is enough.
        if new.len() >= MIN_RECORDS_TO_PROBE
            && !self.load(shelf, &[new[0].record.key.clone()]).await?.is_empty()
        {
            new = self.unsaved(shelf, new).await?;
        }
        let documents = new.iter().map(|change| from_record(shelf, &change.record));
        let inserted =
            self.commands.insert(&collection, documents.collect::<Result<_, _>>()?).await?;
        let statements = old.iter().map(|change| self.replace_older(shelf, &change.record));
        let replaced = self
            .commands
            .update(&collection, statements.collect::<Result<_, _>>()?, WriteMode::Durable)
            .await?;

        // Neither result says which records were not written. If a group missed any, its unsaved
        // records are written with the slower upsert, which always works.
        let groups =
            [(inserted.had_duplicate_key, new), (replaced.matched < old.len() as i64, old)];
        let unsure =
            groups.into_iter().filter(|(has_missed, _)| *has_missed).flat_map(|(_, group)| group);
        let rest = self.unsaved(shelf, unsure.collect()).await?;
        let rest = rest.iter().map(|change| self.upsert_if_newer(shelf, &change.record));
        self.commands
            .update(&collection, rest.collect::<Result<_, _>>()?, WriteMode::Durable)
            .await
            .map(drop)
    }

    /// Leaves out the changes whose record is already durable at the same or a newer entry number.
    async fn unsaved<'a>(
        &self,
        shelf: &Shelf,
        mut changes: Vec<&'a Change>,
    ) -> StoreResult<Vec<&'a Change>> {
        if !changes.is_empty() {
            let keys: Vec<_> = changes.iter().map(|change| change.record.key.clone()).collect();
            let stored: HashMap<_, _> =
                self.load(shelf, &keys).await?.into_iter().map(|it| (it.key, it.n)).collect();
            changes.retain(|change| {
                stored.get(&change.record.key).is_none_or(|n| *n < change.record.n)
            });
        }
        Ok(changes)
    }

    /// Cheaper than [`MongoStore::upsert_if_newer`], but it misses a record that is absent or newer.
    fn replace_older(&self, shelf: &Shelf, record: &Stored) -> StoreResult<RawDocumentBuf> {
        let mut is_older = self.record_filter(shelf, record_id(shelf, &record.key));
        is_older.insert("n", doc! { "$lt": record.n.cast_signed() });
        Ok(rawdoc! { "q": raw(&is_older)?, "u": from_record(shelf, record)?, "hint": "_id_" })
    }

    /// An upsert that compares the entry numbers in an update pipeline. It therefore does not fail
    /// on a newer record, and does not rely on a duplicate-key error.
    fn upsert_if_newer(&self, shelf: &Shelf, record: &Stored) -> StoreResult<RawDocumentBuf> {
        let is_older = rawdoc! { "$lt": ["$n", record.n.cast_signed()] };
        let replacement = rawdoc! { "$literal": from_record(shelf, record)? };
        Ok(rawdoc! {
            "q": raw(&self.record_filter(shelf, record_id(shelf, &record.key)))?,
            "u": [{ "$replaceWith": { "$cond": [is_older, replacement, "$$ROOT"] } }],
            "upsert": true,
        })
    }
}
