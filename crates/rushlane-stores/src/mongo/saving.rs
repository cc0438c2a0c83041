//! Writing records by the cheapest statements that can never move one backwards.
//!
//! An insert is about five times cheaper than an update and eight times cheaper than a duplicate
//! insert, and a read is cheaper still.

use std::collections::HashMap;
use std::sync::Arc;

use mongodb::bson::raw::cstr;
use mongodb::bson::{RawArrayBuf, RawDocumentBuf, doc, rawdoc};
use rushlane_core::Kind;
use rushlane_engine::store::{BookId, Change, StoreResult};

use super::commands::{Commands, ReadMode, WriteMode, raw};
use super::documents::{from_record, id_of, read_count, record_id};
use super::records;
use super::schema::collection_of;

/// With at least this many new records, one extra read checks whether they really are new.
const MIN_RECORDS_TO_PROBE: usize = 200;
/// One statement replaces up to this many records, with about this much JSON.
const RECORDS_PER_STATEMENT: usize = 256;
const BYTES_PER_STATEMENT: usize = 512 << 10;

/// A record to write.
struct Write<'a> {
    id: String,
    book: &'a BookId,
    change: &'a Change,
}

pub(super) async fn save(
    commands: &Commands,
    kind: &Kind,
    changes: &[(BookId, Arc<[Change]>)],
) -> StoreResult<()> {
    let (writer, collection) = (Writer { commands, kind }, collection_of(kind));
    let writes = changes.iter().flat_map(|(book, changes)| {
        changes.iter().map(move |change| Write {
            id: record_id(book, &change.record.key),
            book,
            change,
        })
    });
    // Neighbours in the index are cheaper to write. A record that comes twice keeps its newest
    // version.
    let mut writes = Vec::from_iter(writes);
    writes.sort_unstable_by(|a, b| a.id.cmp(&b.id).then(b.change.record.n.cmp(&a.change.record.n)));
    writes.dedup_by(|older, newer| older.id == newer.id);
    let (mut new, old): (Vec<_>, Vec<_>) = writes.iter().partition(|write| write.change.is_new);

    // An instance that died or lost its lease may have saved these records. It saved about the same
    // ones together, so checking one record of each book is enough.
    if new.len() >= MIN_RECORDS_TO_PROBE {
        let firsts = Vec::from_iter(new.chunk_by(|a, b| a.book == b.book).map(|book| book[0]));
        if !writer.stored_numbers(&firsts).await?.is_empty() {
            new = writer.unsaved(new).await?;
        }
    }
    let documents = new.iter().map(|write| writer.document(write));
    let inserted = commands.insert(&collection, documents.collect::<Result<_, _>>()?).await?;
    let statements = writer.replace_older(&old)?;
    let replaced = commands.update(&collection, statements, WriteMode::Durable).await?;

    // If a group missed any record, the version that kept it out may be older or not yet durable.
    // The group's unsaved records are then written with the slower upsert, which always works.
    let groups = [(!inserted.duplicates.is_empty(), new), (replaced.modified < old.len(), old)];
    let unsure =
        groups.into_iter().filter(|(has_missed, _)| *has_missed).flat_map(|(_, group)| group);
    let rest = writer.unsaved(unsure.collect()).await?;
    let rest = rest.iter().map(|write| writer.upsert_if_newer(write));
    commands
        .update(&collection, rest.collect::<Result<_, _>>()?, WriteMode::Durable)
        .await
        .map(drop)
}

struct Writer<'a> {
    commands: &'a Commands,
    kind: &'a Kind,
}

impl Writer<'_> {
    fn document(&self, write: &Write) -> StoreResult<RawDocumentBuf> {
        from_record(write.book, self.kind, &write.change.record)
    }

    /// The entry number of each of these records that is durable in the store, by its id.
    async fn stored_numbers(&self, writes: &[&Write<'_>]) -> StoreResult<HashMap<String, u64>> {
        if writes.is_empty() {
            return Ok(HashMap::new());
        }
        let mut books = Vec::from_iter(writes.iter().map(|write| write.book.as_str()));
        books.dedup();
        let ids = Vec::from_iter(writes.iter().map(|write| write.id.as_str()));
        let mut find = records::find(self.commands, self.kind, &books, doc! { "$in": ids });
        find.insert("projection", doc! { "n": 1 });
        let found = self.commands.find(find, writes.len(), ReadMode::Causal).await?;
        Ok(found.iter().map(|it| (id_of(it).to_owned(), read_count(it, "n"))).collect())
    }

    /// Leaves out the records that are already durable at the same or a newer entry number.
    async fn unsaved<'a>(&self, mut writes: Vec<&'a Write<'a>>) -> StoreResult<Vec<&'a Write<'a>>> {
        let stored = self.stored_numbers(&writes).await?;
        writes.retain(|write| stored.get(&write.id).is_none_or(|n| *n < write.change.record.n));
        Ok(writes)
    }

    /// Statements that replace older versions, and miss a record that is absent or newer.
    ///
    /// Half of an update's cost is the planning of its statement, so each statement covers many
    /// records. Deleting and inserting them in a transaction is cheaper still, but the transaction
    /// of a killed process would lock those records for a minute, and change streams would report
    /// deletions.
    fn replace_older(&self, writes: &[&Write]) -> StoreResult<Vec<RawDocumentBuf>> {
        let (mut statements, mut writes) = (Vec::new(), writes.iter().peekable());
        while let Some(book) = writes.peek().map(|write| write.book) {
            // A router sends a statement to one shard only if it names one book.
            let may_join = |write: &&&Write| self.commands.shards.is_none() || write.book == book;
            let (mut ids, mut documents, mut count) = (RawArrayBuf::new(), RawArrayBuf::new(), 0);
            while count < RECORDS_PER_STATEMENT
                && documents.as_bytes().len() < BYTES_PER_STATEMENT
                && let Some(write) = writes.next_if(may_join)
            {
                ids.push(write.id.as_str());
                documents.push(self.document(write)?);
                count += 1;
            }
            let mut filter = rawdoc! { "_id": { "$in": ids.clone() } };
            if self.commands.shards.is_some() {
                filter.append(cstr!("book"), book.as_str());
            }
            let index = rawdoc! { "$indexOfArray": [{ "$literal": ids }, "$_id"] };
            let newest = rawdoc! { "$let": {
                "vars": { "new": { "$arrayElemAt": [{ "$literal": documents }, index] } },
                "in": { "$cond": [{ "$lt": ["$n", "$$new.n"] }, "$$new", "$$ROOT"] },
            } };
            statements.push(rawdoc! {
                "q": filter, "u": [{ "$replaceWith": newest }], "multi": true, "hint": "_id_",
            });
        }
        Ok(statements)
    }

    /// An upsert that compares the entry numbers in an update pipeline. It therefore does not fail
    /// on a newer record, and does not rely on a duplicate-key error.
    fn upsert_if_newer(&self, write: &Write) -> StoreResult<RawDocumentBuf> {
        let is_older = rawdoc! { "$lt": ["$n", write.change.record.n.cast_signed()] };
        let replacement = rawdoc! { "$literal": self.document(write)? };
        Ok(rawdoc! {
            "q": raw(&records::filter(self.commands, &[write.book.as_str()], &write.id))?,
            "u": [{ "$replaceWith": { "$cond": [is_older, replacement, "$$ROOT"] } }],
            "upsert": true,
        })
    }
}
