//! Checks a deployment, and creates the collections and indexes that it lacks.

use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use mongodb::Database;
use mongodb::bson::{Document, doc};
use mongodb::error::Error;
use rushlane_core::Kind;
use rushlane_engine::store::BASE_FORMAT;

use super::documents::read_count;
use super::schema::{BOOKS, EXPIRY_INDEX, JOURNAL, collection_of};
use super::suitability;
use super::write_errors::check_write;
use crate::OpenError;
use crate::open_error::check_format;
use rushlane_mongo::Connection;
use rushlane_mongo::codes::{NAMESPACE_EXISTS, UNAUTHORIZED};
use rushlane_mongo::errors::{describe, has_code};
use rushlane_mongo::is_router;

const META: &str = "rushlane_meta";

pub(super) async fn prepare(
    connection: &Connection,
    may_create: bool,
    kinds: &[&Kind],
) -> Result<(), OpenError> {
    let Connection { database, hello, description, .. } = connection;
    suitability::check_database(connection, may_create).await?;
    let failed = |error: Error| {
        OpenError::Unavailable(format!("cannot prepare {description}: {}", describe(&error)))
    };
    let existing = database.list_collection_names().await.map_err(failed)?;
    let meta = database.collection::<Document>(META);
    match meta.find_one(doc! { "_id": "format" }).await.map_err(failed)? {
        Some(format) => check_format(read_count(&format, "version").cast_signed(), description)?,
        // Everything else can be rebuilt from a journal, whose entries carry their own format.
        None if may_create || existing.iter().any(|name| name == JOURNAL) => {}
        None => {
            return Err(OpenError::Unsuitable(format!("{description} is not a Rushlane store")));
        }
    }
    suitability::check_reads(connection, META, may_create).await?;
    if !may_create {
        return Ok(());
    }

    // Each collection with the field that keeps a book's documents on one shard.
    let mut collections = vec![(JOURNAL.to_owned(), "book"), (BOOKS.to_owned(), "_id")];
    collections.extend(kinds.iter().map(|kind| (collection_of(kind), "book")));
    let mut unsharded = Vec::new();
    if is_router(hello) {
        unsharded = check_shard_keys(database, &collections).await?;
    }
    let missing = collections.iter().map(|(name, _)| name).filter(|name| !existing.contains(name));
    let creations: Vec<_> = missing.map(|name| create_collection(database, name)).collect();
    try_join_all(creations).await.map_err(failed)?;
    let journal_indexes = vec![
        doc! { "name": "book_1_n_1", "key": { "book": 1, "n": 1 }, "unique": true },
        doc! { "name": "at_1_book_1_n_1", "key": { "at": 1, "book": 1, "n": 1 } },
    ];
    let expiry_index = doc! {
        "name": EXPIRY_INDEX,
        "key": { "expires_at": 1, "_id": 1 },
        "partialFilterExpression": { "expires_at": { "$exists": true } },
    };
    let expiring: Vec<_> =
        kinds.iter().filter(|it| it.expires).map(|it| collection_of(it)).collect();
    let mut indexes = vec![create_indexes(database, JOURNAL, journal_indexes)];
    for name in &expiring {
        indexes.push(create_indexes(database, name, vec![expiry_index.clone()]));
    }
    try_join_all(indexes).await.map_err(failed)?;
    for (name, field) in unsharded {
        shard(database, name, field).await.map_err(failed)?;
    }
    let version = doc! { "$max": { "version": BASE_FORMAT.cast_signed() } };
    meta.update_one(doc! { "_id": "format" }, version).upsert(true).await.map_err(failed)?;
    Ok(())
}

/// Returns the collections that are not sharded yet.
async fn check_shard_keys<'a>(
    database: &Database,
    collections: &'a [(String, &'static str)],
) -> Result<Vec<&'a (String, &'static str)>, OpenError> {
    let namespace = |name: &str| format!("{}.{name}", database.name());
    let names: Vec<_> = collections.iter().map(|(name, _)| namespace(name)).collect();
    let config = database.client().database("config").collection::<Document>("collections");
    let filter = doc! { "_id": { "$in": names }, "unsplittable": { "$ne": true } };
    let sharded: Vec<Document> =
        match async { config.find(filter).await?.try_collect().await }.await {
            Ok(sharded) => sharded,
            // Skipping the check is tolerable, because the server refuses to create the journal's
            // unique index under a wrong shard key.
            Err(error) => {
                tracing::warn!(cause = describe(&error), "cannot read or set the shard keys");
                return Ok(Vec::new());
            }
        };
    let mut unsharded = Vec::new();
    for collection @ (name, field) in collections {
        let entry =
            sharded.iter().find(|it| it.get_str("_id").is_ok_and(|id| id == namespace(name)));
        match entry.and_then(|entry| entry.get_document("key").ok()) {
            None => unsharded.push(collection),
            Some(key) if key.len() == 1 && key.contains_key(field) => {}
            Some(key) => {
                return Err(OpenError::Unsuitable(format!(
                    "{} is sharded by {key}, which does not keep a book's keys unique on one \
                     shard; reshard it by {{ {field}: \"hashed\" }}",
                    namespace(name)
                )));
            }
        }
    }
    Ok(unsharded)
}

async fn shard(database: &Database, name: &str, field: &str) -> Result<(), Error> {
    let key = doc! { field: "hashed" };
    create_indexes(database, name, vec![doc! { "name": format!("{field}_hashed"), "key": &key }])
        .await?;
    let command = doc! { "shardCollection": format!("{}.{name}", database.name()), "key": key };
    if let Err(error) = database.client().database("admin").run_command(command).await {
        ignore(UNAUTHORIZED, error)?;
        tracing::warn!("not allowed to shard {name}; it stays on the database's primary shard");
    }
    Ok(())
}

async fn create_collection(database: &Database, name: &str) -> Result<(), Error> {
    database.create_collection(name).await.or_else(|error| ignore(NAMESPACE_EXISTS, error))
}

async fn create_indexes(
    database: &Database,
    name: &str,
    indexes: Vec<Document>,
) -> Result<(), Error> {
    let concern = doc! { "w": "majority", "wtimeout": 30_000 };
    let command = doc! { "createIndexes": name, "indexes": indexes, "writeConcern": concern };
    let reply = database.run_command(command).await?;
    check_write(&reply, name).map(drop).map_err(|cause| std::io::Error::other(cause).into())
}

fn ignore(code: i32, error: Error) -> Result<(), Error> {
    if has_code(&error, code) { Ok(()) } else { Err(error) }
}
