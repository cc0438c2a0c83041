//! Learns what a collection and its server can promise, and sees to the unique index.

use futures_util::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};
use mongodb::{Collection, Database};

use super::Error;
use super::key;
use super::path::get;
use super::value::{self, type_name};
use crate::replies::{DUPLICATE_KEY, NAMESPACE_EXISTS, describe, has_code, is_router};

const SAMPLED_DOCUMENTS: i64 = 50;

pub(super) struct Target {
    pub database: Database,
    pub collection: Collection<Document>,
    pub has_transactions: bool,
    is_on_router: bool,
    /// Tells the collection from an earlier one of its name. `None` while it does not exist.
    pub uuid: Option<Bson>,
}

impl Target {
    pub async fn inspect<T: Send + Sync>(collection: &Collection<T>) -> Result<Self, Error> {
        let database = collection.client().database(&collection.namespace().db);
        let hello = database.run_command(doc! { "hello": 1 }).await.map_err(Error::of_read)?;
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
            self.create_beside(self.collection.name()).await?;
            self.read_listing().await?;
        }
        Ok(())
    }

    /// Creates a collection in the same database, unless it is there.
    pub async fn create_beside(&self, name: &str) -> Result<(), Error> {
        match self.database.create_collection(name).await {
            Err(error) if !has_code(&error, NAMESPACE_EXISTS) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The name of an index that keeps any two documents from sharing `key`, if there is one.
    pub async fn unique_index(&self, key: &[String]) -> Result<Option<String>, Error> {
        if self.uuid.is_none() {
            return Ok(None);
        }
        if key == ["_id"] {
            return self.check_id_is_unique().await.map(|()| Some("_id_".to_owned()));
        }
        let indexes = self.list(doc! { "listIndexes": self.collection.name() }).await?;
        let enforces = |index: &&Document| {
            let is_set = |option| {
                index
                    .get(option)
                    .is_some_and(|it| it.as_bool() == Some(true) || value::whole(it) == Some(1))
            };
            let fields = index.get_document("key").map(|it| Vec::from_iter(it.keys()));
            fields.is_ok_and(|it| {
                it.len() == key.len() && key.iter().all(|field| it.contains(&field))
            }) && is_set("unique")
                && !is_set("hidden")
                && !index.contains_key("partialFilterExpression")
                && !index.contains_key("collation")
        };
        Ok(indexes.iter().find(enforces).and_then(|it| it.get_str("name").ok()).map(str::to_owned))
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
            Err(error) => Err(self.unsuitable(format_args!(
                "needs a unique index on {fields}, which cannot be created: {}",
                describe(&error)
            ))),
        }
    }

    async fn check_id_is_unique(&self) -> Result<(), Error> {
        if !self.is_on_router {
            return Ok(());
        }
        let sharded =
            self.database.client().database("config").collection::<Document>("collections");
        let filter = doc! { "_id": self.collection.namespace().to_string() };
        match sharded.find_one(filter).await?.as_ref().and_then(|it| it.get_document("key").ok()) {
            Some(key) if !key.keys().eq(["_id"]) => Err(self.unsuitable(format_args!(
                "is sharded by {key}, so _id is unique only within a shard; use a key that starts \
                 with the shard key"
            ))),
            _ => Ok(()),
        }
    }

    /// The types that each key field has in some stored documents. An index sorts by type, so its
    /// two ends show the most.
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
                    let found = key::usable(get(&document, field)).map(type_name);
                    types.extend(found.ok().filter(|name| !types.contains(name)));
                }
            }
        }
        Ok(types)
    }
}
