//! The documents that list the books, with their watermarks, leases and tickets.

use std::collections::HashMap;

use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, DateTime, Document, RawDocumentBuf, doc, rawdoc};
use rushlane_core::Millis;
use rushlane_engine::store::{BookId, Lease, StoreResult};

use super::commands::{Commands, ReadMode, WriteMode, raw};
use super::documents::{integer, read_count};
use super::schema::{BOOKS, one_of};

/// A book's document remembers who took this many of its latest tickets.
const TAKERS_KEPT: i32 = 8;

pub(super) fn books_of<T>(requests: &[(BookId, T)]) -> Vec<&BookId> {
    requests.iter().map(|(book, _)| book).collect()
}

/// Reads each book's document, and returns what `convert` makes of it and of the book's index.
pub(super) async fn read<T>(
    commands: &Commands,
    books: Vec<&BookId>,
    mode: ReadMode,
    convert: impl Fn(usize, Option<&Document>) -> T,
) -> StoreResult<Vec<T>> {
    let ids = Vec::from_iter(books.into_iter().map(BookId::as_str));
    let find = doc! { "find": BOOKS, "filter": { "_id": one_of(&ids) } };
    let found = commands.find(find, ids.len(), mode).await?;
    let by_id: HashMap<_, _> = found.iter().map(|it| (it.get_str("_id").ok(), it)).collect();
    let documents = ids.iter().map(|id| by_id.get(&Some(*id)).copied());
    Ok(documents.enumerate().map(|(index, document)| convert(index, document)).collect())
}

pub(super) async fn update(
    commands: &Commands,
    statements: Vec<RawDocumentBuf>,
) -> StoreResult<()> {
    commands.update(BOOKS, statements, WriteMode::Causal).await.map(drop)
}

pub(super) async fn register(commands: &Commands, books: &[BookId]) -> StoreResult<()> {
    let statement = |book: &BookId| {
        let insert = rawdoc! { "$setOnInsert": { "watermark": 0_i64 } };
        rawdoc! { "q": { "_id": book.as_str() }, "u": insert, "upsert": true }
    };
    update(commands, books.iter().map(statement).collect()).await
}

pub(super) async fn raise_watermarks(
    commands: &Commands,
    watermarks: &[(BookId, u64)],
) -> StoreResult<()> {
    let statement = |(book, n): &(BookId, u64)| {
        rawdoc! { "q": { "_id": book.as_str() }, "u": { "$max": { "watermark": n.cast_signed() } } }
    };
    update(commands, watermarks.iter().map(statement).collect()).await
}

pub(super) async fn lease(
    commands: &Commands,
    leases: &[(BookId, Lease)],
) -> StoreResult<Vec<bool>> {
    let date = |time: Millis| DateTime::from_millis(time.0);
    let statement = |(book, lease): &(BookId, Lease)| {
        let running = rawdoc! { "$gte": date(lease.now), "$lte": date(lease.horizon) };
        rawdoc! {
            "q": {
                "_id": book.as_str(),
                "$or": [{ "lease_holder": lease.holder }, { "lease_until": { "$not": running } }],
            },
            "u": { "$set": { "lease_holder": lease.holder, "lease_until": date(lease.until) } },
        }
    };
    let statements = leases.iter().map(statement).collect();
    let won = commands.update(BOOKS, statements, WriteMode::Local).await?.matched;
    if won == 0 || won == leases.len() {
        return Ok(vec![won > 0; leases.len()]);
    }
    // The reply counts the statements that matched, but does not name them.
    let is_holder = |index: usize, book: Option<&Document>| {
        book.and_then(|it| integer(it.get("lease_holder")?)) == Some(leases[index].1.holder)
    };
    read(commands, books_of(leases), ReadMode::Local, is_holder).await
}

/// No command both updates many documents and returns them, and another instance may take a ticket
/// between the update and the read. Each taker therefore adds an id to a list, and its place in the
/// list says which ticket it got.
pub(super) async fn take_tickets(
    commands: &Commands,
    floors: &[(BookId, u64)],
) -> StoreResult<Vec<u64>> {
    let takers = Vec::from_iter(floors.iter().map(|_| Bson::from(ObjectId::new())));
    let take = |index: usize| {
        let next = doc! { "$add": [{ "$max": ["$ticket", floors[index].1.cast_signed()] }, 1_i64] };
        let list = doc! { "$concatArrays": [{ "$ifNull": ["$takers", []] }, [&takers[index]]] };
        doc! { "$set": { "ticket": next, "takers": { "$slice": [list, -TAKERS_KEPT] } } }
    };
    let ticket = |index: usize, book: Option<&Document>| {
        let Some(book) = book else { return floors[index].1 };
        let list = book.get_array("takers").map_or(&[][..], Vec::as_slice);
        let later = list.iter().rev().position(|taker| *taker == takers[index]).unwrap_or(0);
        read_count(book, "ticket").saturating_sub(later as u64)
    };
    if let [(book, _)] = floors {
        let command = doc! {
            "findAndModify": BOOKS,
            "query": { "_id": book.as_str() },
            "update": [take(0)],
            "new": true,
            "writeConcern": { "w": 1 },
            "maxTimeMS": commands.time_limit_ms(),
        };
        return Ok(vec![ticket(0, commands.run(&command).await?.get_document("value").ok())]);
    }
    let statements = floors
        .iter()
        .enumerate()
        .map(|(index, (book, _))| raw(&doc! { "q": { "_id": book.as_str() }, "u": [take(index)] }));
    commands.update(BOOKS, statements.collect::<Result<_, _>>()?, WriteMode::Local).await?;
    read(commands, books_of(floors), ReadMode::Local, ticket).await
}
