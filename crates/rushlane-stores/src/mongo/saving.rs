//! Writing records by the cheapest statements that can never move one backwards.
//!
//! An insert is several times cheaper than an update and eight times cheaper than a duplicate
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
/// Fewer replacements than this do not pay for a transaction's second round trip.
const MIN_RECORDS_PER_TRANSACTION: usize = 16;
/// A transaction stays in the server's cache until it commits, so it must be small.
const BYTES_PER_TRANSACTION: usize = 1 << 20;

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
    let replaced = writer.replace(&old).await?;

    // If a group missed any record, the version that kept it out may be older or not yet durable.
    // The group's unsaved records are then written with the slower upsert, which always works.
    let groups = [(!inserted.duplicates.is_empty(), new), (replaced < old.len(), old)];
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

    /// Replaces older versions, and returns how many.
    ///
    /// Outside a transaction, each update is an oplog entry of its own, and secondaries apply and flush
    /// those a few at a time. That costs a replica set several times as much. Through a router, a
    /// transaction could span shards, and one that is down would hold it up.
    async fn replace(&self, writes: &[&Write<'_>]) -> StoreResult<usize> {
        let (collection, mut statements) = (collection_of(self.kind), self.replace_older(writes)?);
        let mut replaced = 0;
        if self.commands.shards.is_none() && writes.len() >= MIN_RECORDS_PER_TRANSACTION {
            while !statements.is_empty() {
                let mut bytes = 0;
                let fitting = statements.iter().take_while(|statement| {
                    bytes += statement.as_bytes().len();
                    bytes <= BYTES_PER_TRANSACTION
                });
                let part = ..fitting.count().max(1);
                // Plain updates take over after any failure. They wait for a conflicting write, and
                // their errors name the cause.
                let updated = self.commands.update_in_transaction(&collection, &statements[part]);
                let Ok(count) = updated.await else { break };
                replaced += count;
                statements.drain(part);
            }
        }
        let rest = self.commands.update(&collection, statements, WriteMode::Durable).await?;
        Ok(replaced + rest.modified)
    }

    /// Statements that replace older versions, and miss a record that is absent or newer.
    ///
    /// Half of an update's cost is the planning of its statement, so each statement covers many
    /// records. Deleting and inserting them would show as deletions in a user's change stream.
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
