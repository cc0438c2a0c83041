//! Reads that span every book, and so every shard: the journals' heads, and the holds that are due.

use std::collections::{BTreeMap, HashMap};

use mongodb::bson::{DateTime, Document, doc};
use mongodb::options::Hint;
use rushlane_core::{Kind, Millis};
use rushlane_engine::store::{BookId, Due, Progress, Scope, StoreResult};

use super::all_shards::AllShards;
use super::documents::{read_count, to_due};
use super::schema::{BOOKS, EXPIRY_INDEX, JOURNAL, collection_of, id_range};

const BOOKS_PER_READ: usize = 5_000;
/// Each book is one clause of a filter.
const BOOKS_PER_PARTIAL_READ: usize = 200;
/// This many small documents still fit in one reply.
const PARTIAL_READ_LENGTH: usize = 100_000;

pub(super) async fn progress(
    shards: &AllShards,
    family: &str,
    scope: Scope,
) -> StoreResult<Vec<Progress>> {
    let mut filter = doc! { "book": id_range(family, "") };
    let mut index = doc! { "book": 1, "n": 1 };
    if let Scope::Active(span) = &scope {
        filter.insert("at", doc! { "$gte": date(*span.start()), "$lte": date(*span.end()) });
        index = doc! { "at": 1, "book": 1, "n": 1 };
    }
    let is_quick = matches!(scope, Scope::Active(_));
    let mut pipeline = vec![doc! { "$match": &filter }];
    if is_quick {
        // A `$group` here would cost the server seven times as much as sending every index key.
        pipeline.push(doc! { "$project": { "_id": 0, "book": 1, "n": 1 } });
    } else {
        // In this form, a full sweep costs one index seek per book.
        pipeline.push(doc! { "$sort": { "book": -1, "n": -1 } });
        pipeline.push(doc! { "$group": { "_id": "$book", "n": { "$first": "$n" } } });
    }
    let complete = async {
        let (mut heads, field) = (BTreeMap::new(), if is_quick { "book" } else { "_id" });
        let visit = |entry| note_entry(&mut heads, &entry, field);
        shards.for_each(JOURNAL, &pipeline, Hint::Keys(index.clone()), is_quick, visit).await?;
        let mut books = Vec::new();
        for ids in ids(&heads).chunks(BOOKS_PER_READ) {
            let pipeline = [doc! { "$match": { "_id": { "$in": ids } } }];
            let index = Hint::Keys(doc! { "_id": 1 });
            books.extend(shards.aggregate(BOOKS, &pipeline, index, is_quick).await?);
        }
        Ok(combine(heads, &books))
    };
    match scope {
        Scope::All => complete.await,
        Scope::Reachable => {
            shards.complete_or_partial(complete, reachable_books(shards, family)).await
        }
        Scope::Active(_) => {
            let partial = active_books(shards, family, (filter.clone(), index.clone()));
            shards.complete_or_partial(complete, partial).await
        }
    }
}

async fn active_books(
    shards: &AllShards,
    family: &str,
    (filter, index): (Document, Document),
) -> StoreResult<Vec<Progress>> {
    let mut find = find_numbers(filter);
    find.extend(doc! { "sort": { "at": -1 }, "hint": index });
    let entries = shards.find_on_every_shard(find, PARTIAL_READ_LENGTH, family).await?;
    let (heads, mut books) = (newest(&entries), Vec::new());
    for ids in ids(&heads).chunks(BOOKS_PER_READ) {
        let find = find_watermarks(doc! { "$in": ids });
        books.extend(shards.find_partial(find, ids.len()).await?);
    }
    Ok(combine(heads, &books))
}

async fn reachable_books(shards: &AllShards, family: &str) -> StoreResult<Vec<Progress>> {
    let find = find_watermarks(id_range(family, ""));
    let books = shards.find_on_every_shard(find, PARTIAL_READ_LENGTH, family).await?;
    let mut heads = BTreeMap::new();
    for books in books.chunks(BOOKS_PER_PARTIAL_READ) {
        // Few entries lie past a watermark, and the head is among them or at it.
        let tails = books.iter().map(|book| {
            let watermark = read_count(book, "watermark").cast_signed();
            doc! { "book": book.get("_id"), "n": { "$gte": watermark } }
        });
        let find = find_numbers(doc! { "$or": tails.collect::<Vec<_>>() });
        let entries = shards.find_partial(find, PARTIAL_READ_LENGTH).await?;
        heads.append(&mut newest(&entries));
    }
    Ok(combine(heads, &books))
}

pub(super) async fn due(
    shards: &AllShards,
    kind: &Kind,
    (after, until): (&Due, Millis),
    limit: usize,
) -> StoreResult<Vec<Due>> {
    let (from, to) = (date(after.at), date(until));
    // The remaining holds with the same expiry as `after` are read separately, so that each read is
    // one range of the index.
    let filters = match after.key.as_str() {
        "" => vec![doc! { "expires_at": { "$gte": from, "$lte": to } }],
        key => vec![
            doc! { "expires_at": from, "_id": { "$gt": format!("{}/{key}", after.book) } },
            doc! { "expires_at": { "$gt": from, "$lte": to } },
        ],
    };
    let (collection, fields) = (collection_of(kind), doc! { "expires_at": 1, "_id": 1 });
    let mut holds = Vec::new();
    for filter in filters {
        let limit = limit - holds.len();
        if limit > 0 {
            let pipeline = [
                doc! { "$match": &filter },
                doc! { "$sort": &fields },
                doc! { "$limit": limit as i64 },
                doc! { "$project": &fields },
            ];
            let find = doc! {
                "find": &collection, "filter": filter, "sort": &fields, "projection": &fields,
                "hint": EXPIRY_INDEX,
            };
            let complete =
                shards.aggregate(&collection, &pipeline, Hint::Name(EXPIRY_INDEX.to_owned()), true);
            let partial = shards.find_on_every_shard(find, limit, "");
            holds.extend(
                shards.complete_or_partial(complete, partial).await?.iter().filter_map(to_due),
            );
        }
    }
    Ok(holds)
}

fn find_numbers(filter: Document) -> Document {
    doc! { "find": JOURNAL, "filter": filter, "projection": { "_id": 0, "book": 1, "n": 1 } }
}

fn find_watermarks(ids: Document) -> Document {
    doc! { "find": BOOKS, "filter": { "_id": ids }, "projection": { "watermark": 1 } }
}

/// The highest `n` of each book.
fn newest(entries: &[Document]) -> BTreeMap<BookId, u64> {
    let mut heads = BTreeMap::new();
    entries.iter().for_each(|entry| note_entry(&mut heads, entry, "book"));
    heads
}

/// Raises the head of the entry's book, whose id is in `field`.
fn note_entry(heads: &mut BTreeMap<BookId, u64>, entry: &Document, field: &str) {
    let head = heads.entry(entry.get_str(field).unwrap_or_default().into()).or_default();
    *head = read_count(entry, "n").max(*head);
}

fn ids(heads: &BTreeMap<BookId, u64>) -> Vec<&str> {
    heads.keys().map(BookId::as_str).collect()
}

fn combine(heads: BTreeMap<BookId, u64>, books: &[Document]) -> Vec<Progress> {
    let watermarks: HashMap<_, _> = books
        .iter()
        .map(|book| (book.get_str("_id").ok(), read_count(book, "watermark")))
        .collect();
    let progress = heads.into_iter().map(|(book, head)| {
        let watermark = watermarks.get(&Some(book.as_str())).copied().unwrap_or(0);
        Progress { book, head, watermark }
    });
    progress.collect()
}

fn date(time: Millis) -> DateTime {
    DateTime::from_millis(time.0)
}
