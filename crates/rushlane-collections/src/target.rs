//! Inspects a collection and its server for the guarantees that they can give, and finds or creates
//! the unique index.

use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};
use mongodb::{Collection, Database};

use crate::Error;
use crate::key;
use crate::path::get;
use crate::retry::Retries;
use crate::value::{self, type_name};
use rushlane_mongo::codes::{DUPLICATE_KEY, INDEX_CONFLICTS, NAMESPACE_EXISTS, UNAUTHORIZED};
use rushlane_mongo::errors::{describe, has_code, is_transient};
use rushlane_mongo::is_router;

const SAMPLED_DOCUMENTS: i64 = 50;

/// Retries `prepare` while it fails with a transient error, for up to `limit`.
pub(crate) async fn prepare_with_retries<T, F: Future<Output = Result<T, Error>>>(
    limit: Duration,
    prepare: impl Fn() -> F,
) -> Result<T, Error> {
    let mut retries = Retries::with_limit(limit);
    loop {
        match prepare().await {
            Err(Error::Database(error)) => {
                retries.wait_after(error).await.map_err(Error::from_read)?
            }
            result => return result,
        }
    }
}

pub(crate) struct Target {
    pub database: Database,
    pub collection: Collection<Document>,
    pub has_transactions: bool,
    is_on_router: bool,
    /// Distinguishes the collection from an earlier one of the same name. It is `None` while the
    /// collection does not exist.
    pub uuid: Option<Bson>,
}

impl Target {
    pub async fn inspect<T: Send + Sync>(collection: &Collection<T>) -> Result<Self, Error> {
        let database = collection.client().database(&collection.namespace().db);
        let hello = database.run_command(doc! { "hello": 1 }).await?;
        let is_on_router = is_router(&hello);
        let mut target = Self {
            database,
            collection: collection.clone_with_type(),
            has_transactions: is_on_router || hello.contains_key("setName"),
            is_on_router,
            uuid: None,
        };
        target.read_listing().await?;
        Ok(target)
    }

    pub fn unsuitable(&self, fault: impl std::fmt::Display) -> Error {
        Error::Unsuitable(format!("{} {fault}", self.collection.namespace()))
    }

    async fn list(&self, command: Document) -> Result<Vec<Document>, Error> {
        Ok(self.database.run_cursor_command(command).await?.try_collect().await?)
    }

    async fn read_listing(&mut self) -> Result<(), Error> {
        let filter = doc! { "name": self.collection.name() };
        let listed = self.list(doc! { "listCollections": 1, "filter": filter }).await?;
        let Some(listing) = listed.first() else { return Ok(()) };
        match listing.get_str("type").unwrap_or_default() {
            "view" => return Err(self.unsuitable("is a view")),
            "timeseries" => {
                return Err(self.unsuitable("is a time series, which can have no unique index"));
            }
            _ => {}
        }
        if get(listing, "options.collation.locale").is_some_and(|it| it.as_str() != Some("simple"))
        {
            return Err(
                self.unsuitable("has a default collation, under which different keys may be equal")
            );
        }
        self.uuid = get(listing, "info.uuid").cloned();
        Ok(())
    }

    pub async fn create(&mut self) -> Result<(), Error> {
        if self.uuid.is_none() {
            self.create_sibling(self.collection.name()).await?;
            self.read_listing().await?;
        }
        Ok(())
    }

    /// Creates a collection in the same database, unless it is there.
    pub async fn create_sibling(&self, name: &str) -> Result<(), Error> {
        match self.database.create_collection(name).await {
            Err(error) if !has_code(&error, NAMESPACE_EXISTS) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The name of an index that keeps any two documents from sharing `key`, if there is one.
    /// It fails if the index, or the one that would be created, is unique only within each shard.
    pub async fn unique_index(&self, key: &[String]) -> Result<Option<String>, Error> {
        let index = self.find_unique_index(key).await?;
        let pattern = index.as_ref().and_then(|index| index.get_document("key").ok());
        // The server refuses every other unique index that does not start with the shard key.
        if pattern.map_or(key.first(), |it| it.keys().next()).is_some_and(|first| first == "_id") {
            self.check_key_holds_shard_key(key).await?;
        }
        Ok(index.and_then(|it| it.get_str("name").ok().map(str::to_owned)))
    }

    async fn find_unique_index(&self, key: &[String]) -> Result<Option<Document>, Error> {
        if self.uuid.is_none() {
            return Ok(None);
        }
        if key == ["_id"] {
            return Ok(Some(doc! { "name": "_id_", "key": { "_id": 1 } }));
        }
        let indexes = self.list(doc! { "listIndexes": self.collection.name() }).await?;
        let enforces = |index: &&Document| {
            let is_set = |option| {
                index.get(option).is_some_and(|it| {
                    it.as_bool() == Some(true) || value::as_integer(it) == Some(1)
                })
            };
            let fields = index.get_document("key").map(|it| Vec::from_iter(it.keys()));
            fields.is_ok_and(|it| {
                it.len() == key.len() && key.iter().all(|field| it.contains(&field))
            }) && is_set("unique")
                && !is_set("hidden")
                && !index.contains_key("partialFilterExpression")
                && !index.contains_key("collation")
        };
        Ok(indexes.iter().find(enforces).cloned())
    }

    /// Like [`Target::unique_index`], but it creates the collection and the index if it may.
    pub async fn require_unique_index(
        &mut self,
        key: &[String],
        may_create: bool,
    ) -> Result<String, Error> {
        if may_create || key == ["_id"] {
            self.create().await?;
        }
        if let Some(name) = self.unique_index(key).await? {
            return Ok(name);
        }
        let fields = key.join(",");
        if !may_create {
            return Err(self.unsuitable(format_args!(
                "has no unique index on {fields} that is visible, not partial and without a collation"
            )));
        }
        let pattern: Document = key.iter().map(|field| (field.clone(), Bson::Int32(1))).collect();
        let name = format!("{}_unique", key.join("_"));
        let index = doc! { "name": &name, "key": pattern, "unique": true };
        let command = doc! { "createIndexes": self.collection.name(), "indexes": [index] };
        match self.database.run_command(command).await {
            Ok(_) => Ok(name),
            Err(error) if has_code(&error, DUPLICATE_KEY) => Err(self.unsuitable(format_args!(
                "cannot have a unique index on {fields}, because documents share that key or lack \
                 it; see `rushlane dedupe --key {fields}`"
            ))),
            Err(error) if INDEX_CONFLICTS.iter().any(|&code| has_code(&error, code)) => Err(self
                .unsuitable(format_args!(
                    "has an index that is in the way of {name}; drop it or, if it is a plain index \
                     on {fields}, make it unique with `rushlane dedupe --key {fields} --apply`: {}",
                    describe(&error)
                ))),
            Err(error) if is_transient(&error) => Err(error.into()),
            Err(error) => Err(self.unsuitable(format_args!(
                "needs a unique index on {fields}, which cannot be created: {}",
                describe(&error)
            ))),
        }
    }

    async fn check_key_holds_shard_key(&self, key: &[String]) -> Result<(), Error> {
        match self.shard_key(self.collection.name()).await {
            Ok(Some(shard_key)) if !shard_key.keys().all(|field| key.contains(field)) => Err(self
                .unsuitable(format_args!(
                    "is sharded by {shard_key}, so _id is unique only within a shard; use a key \
                     that starts with the shard key"
                ))),
            Err(error) if has_code(&error, UNAUTHORIZED) => Err(self.unsuitable(
                "may be sharded so that _id is not unique, and the MongoDB user cannot find out: \
                 it lacks find on config.collections (role read@config). Nothing was changed",
            )),
            result => Ok(result.map(drop)?),
        }
    }

    /// The shard key of a collection in the same database.
    pub async fn shard_key(&self, name: &str) -> mongodb::error::Result<Option<Document>> {
        if !self.is_on_router {
            return Ok(None);
        }
        let sharded =
            self.database.client().database("config").collection::<Document>("collections");
        let filter = doc! { "_id": format!("{}.{name}", self.database.name()) };
        Ok(sharded.find_one(filter).await?.and_then(|it| it.get_document("key").ok().cloned()))
    }

    /// Samples the types that each key field has in stored documents. An index sorts by type, so
    /// reading from both of its ends finds the most types.
    pub async fn key_types(
        &self,
        key: &[String],
        index: Option<&str>,
    ) -> Result<Vec<Vec<&'static str>>, Error> {
        let mut types = vec![Vec::new(); key.len()];
        let projection: Document = key.iter().map(|it| (it.clone(), Bson::Int32(1))).collect();
        for direction in [1, -1] {
            let first = key.first().filter(|_| index.is_some()).map_or("$natural", String::as_str);
            let find = self.collection.find(doc! {}).projection(projection.clone());
            let mut sample = find.sort(doc! { first: direction }).limit(SAMPLED_DOCUMENTS).await?;
            while let Some(document) = sample.try_next().await? {
                for (field, types) in key.iter().zip(&mut types) {
                    let found = key::check_value(get(&document, field)).map(type_name);
                    types.extend(found.ok().filter(|name| !types.contains(name)));
                }
            }
        }
        Ok(types)
    }
}
