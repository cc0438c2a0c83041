//! Reads the records of one kind.

use std::collections::HashMap;
use std::sync::Arc;

use compact_str::CompactString;
use mongodb::bson::{Bson, Document, doc};
use rushlane_core::Kind;
use rushlane_engine::store::{BookId, Shelf, StoreResult, Stored};

use super::commands::{Commands, ReadMode};
use super::documents::{id_of, record_id, split_id, to_record};
use super::schema::{collection_of, id_range, one_of};

/// A batch of records whose JSON is smaller than this was not cut short at 16 MiB of BSON.
const UNTRUNCATED_BATCH_BYTES: usize = 1 << 20;

/// `_id` already contains the book, so only a router needs the `book` field, as the shard key.
/// Without that field, the `_id` index covers a scan of keys.
pub(super) fn filter(commands: &Commands, books: &[&str], id: impl Into<Bson>) -> Document {
    let mut filter = doc! { "_id": id.into() };
    if commands.shards.is_some() {
        filter.insert("book", one_of(books));
    }
    filter
}

pub(super) fn find(commands: &Commands, kind: &Kind, books: &[&str], ids: Document) -> Document {
    doc! {
        "find": collection_of(kind),
        "filter": filter(commands, books, ids),
        "sort": { "_id": 1 },
        "hint": { "_id": 1 },
    }
}

pub(super) async fn load(
    commands: &Commands,
    kind: &Kind,
    keys: &[(BookId, Arc<[CompactString]>)],
) -> StoreResult<Vec<Vec<Stored>>> {
    let books = Vec::from_iter(keys.iter().map(|(book, _)| book.as_str()));
    let ids = keys.iter().flat_map(|(book, keys)| keys.iter().map(|key| record_id(book, key)));
    let ids = Vec::from_iter(ids);
    let found = read(commands, kind, &books, doc! { "$in": &ids }, ids.len().max(1)).await?;
    let (found, mut ids) = (HashMap::<_, _>::from_iter(found), ids.iter());
    let next = |count| ids.by_ref().take(count).filter_map(|id| found.get(id).cloned()).collect();
    Ok(keys.iter().map(|(_, keys)| keys.len()).map(next).collect())
}

pub(super) async fn scan(
    commands: &Commands,
    Shelf { book, kind }: &Shelf,
    after: &str,
    limit: usize,
) -> StoreResult<Vec<Stored>> {
    let found =
        read(commands, kind, &[book.as_str()], id_range(book.as_str(), after), limit).await?;
    Ok(found.into_iter().map(|(_, record)| record).collect())
}

pub(super) async fn keys(
    commands: &Commands,
    Shelf { book, kind }: &Shelf,
    after: &str,
    limit: usize,
) -> StoreResult<Vec<CompactString>> {
    let mut find = find(commands, kind, &[book.as_str()], id_range(book.as_str(), after));
    find.insert("projection", doc! { "_id": 1 });
    let batch = commands.find(find, limit, ReadMode::Causal).await?;
    Ok(batch.iter().map(|document| split_id(id_of(document)).1.into()).collect())
}

/// Reads records with their ids, in order, in as many batches as their size takes.
async fn read(
    commands: &Commands,
    kind: &Kind,
    books: &[&str],
    mut ids: Document,
    limit: usize,
) -> StoreResult<Vec<(String, Stored)>> {
    let mut records = Vec::new();
    loop {
        let find = find(commands, kind, books, ids.clone());
        let batch = commands.find(find, limit - records.len(), ReadMode::Causal).await?;
        let start = records.len();
        records.extend(batch.iter().map(|it| (id_of(it).to_owned(), to_record(kind, it))));
        let bytes: usize = records[start..].iter().map(|(id, it)| id.len() + it.json.len()).sum();
        match records.last() {
            Some((last, _)) if records.len() < limit && bytes >= UNTRUNCATED_BATCH_BYTES => {
                ids.insert("$gt", last);
            }
            _ => return Ok(records),
        }
    }
}
