//! Optimistic updates of a document under its version.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::Collection;
use mongodb::bson::{Bson, Document, deserialize_from_document, doc};
use mongodb::options::{
    ReadConcern, ReadPreference, ReturnDocument, SelectionCriteria, WriteConcern,
};
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use crate::path::{self, check_paths, overlap};
use crate::{Backoff, Error, by_id, value};
use rushlane_mongo::errors::is_transient_without_effect;
use rushlane_mongo::is_router;

/// A collection whose documents carry a version that every update raises by one.
/// A document without the field is at version 0.
#[derive(Clone, Debug)]
pub struct Versioned<T: Send + Sync> {
    collection: Collection<T>,
    field: String,
    backoff: Backoff,
    deadline: Duration,
    /// What a document must match beside its `_id`.
    scope: Document,
    is_on_router: Arc<OnceLock<bool>>,
}

/// The answer to an optimistic update.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Swap<T> {
    /// It took effect. This is the document after it.
    Updated(T),
    /// [`Versioned::modify`]'s function chose to change nothing. This is what it saw.
    Declined(T),
    /// The document is at another version.
    #[non_exhaustive]
    VersionMismatch {
        /// The version that it had just afterwards.
        version: i64,
    },
    /// There is no such document.
    NotFound,
}

impl<T: DeserializeOwned + Send + Sync> Versioned<T> {
    /// Keeps the version in `field`. Writes go to a majority unless the collection says otherwise.
    pub fn new(collection: &Collection<T>, field: impl Into<String>) -> Self {
        let (backoff, deadline) = (Backoff::default(), Duration::from_secs(30));
        let (collection, scope, is_on_router) =
            (collection.clone(), Document::new(), Arc::default());
        Self { collection, field: field.into(), backoff, deadline, scope, is_on_router }
    }

    /// Works only on documents that match `filter`. On a collection that is not sharded by `_id`,
    /// give the shard key's value here, because an `_id` is unique only within a shard.
    #[must_use]
    pub fn within(self, filter: Document) -> Self {
        Self { scope: filter, ..self }
    }

    /// How often, and how soon, [`Versioned::modify`] tries again.
    #[must_use]
    pub fn backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// The longest wait for each call to the server, by default 30 s.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Applies `update`, such as `{"$set": …}`, and raises the version, if that is `expected`.
    pub async fn compare_and_set(
        &self,
        id: impl Into<Bson>,
        expected: i64,
        update: Document,
    ) -> Result<Swap<T>, Error> {
        let (id, update) = (id.into(), self.with_version_increment(update)?);
        // Through mongos, the update would change any one of the documents that share the `_id`.
        // Reading first detects that case and fails.
        if self.is_on_router().await? && self.read(&id).await?.is_none() {
            return Ok(Swap::NotFound);
        }
        self.swap(&id, expected, update).await
    }

    async fn swap(&self, id: &Bson, expected: i64, update: Document) -> Result<Swap<T>, Error> {
        let (field, mut filter) = (&self.field, self.filter(id));
        filter.insert(field, expected);
        if expected == 0 {
            filter.remove(field);
            filter.insert("$or", vec![doc! { field: 0 }, doc! { field: { "$exists": false } }]);
        }
        let collection = self.collection.clone_with_type::<Document>();
        let concern = collection.write_concern().cloned().unwrap_or_else(WriteConcern::majority);
        let write = tokio::spawn(async move {
            let write = collection.find_one_and_update(filter, update).write_concern(concern);
            write.return_document(ReturnDocument::After).await
        });
        match timeout(self.deadline, write).await {
            Ok(Ok(Ok(Some(document)))) => deserialize_from_document(document)
                .map(Swap::Updated)
                .map_err(|cause| Error::UndecodableResult(cause.to_string())),
            Ok(Ok(Ok(None))) => Ok(match self.read(id).await? {
                Some((version, _)) => Swap::VersionMismatch { version },
                None => Swap::NotFound,
            }),
            Ok(Ok(Err(error))) if is_transient_without_effect(&error) => {
                Err(Error::from_read(error))
            }
            Ok(Ok(Err(error))) => Err(Error::from_write(error)),
            _ => Err(Error::OutcomeUnknown("the deadline passed".to_owned())),
        }
    }

    /// Reads the document, asks `change` for an update, and applies it if the version is unchanged.
    /// Otherwise it starts again, and after the last retry it returns [`Error::GaveUp`].
    pub async fn modify(
        &self,
        id: impl Into<Bson>,
        mut change: impl FnMut(&T) -> Option<Document>,
    ) -> Result<Swap<T>, Error> {
        let (id, mut delays) = (id.into(), self.backoff.delays());
        loop {
            let Some((version, document)) = self.read(&id).await? else {
                return Ok(Swap::NotFound);
            };
            let current = deserialize_from_document(document)
                .map_err(|cause| Error::Database(cause.into()))?;
            let Some(update) = change(&current) else { return Ok(Swap::Declined(current)) };
            match self.swap(&id, version, self.with_version_increment(update)?).await? {
                Swap::VersionMismatch { .. } => {}
                swap => return Ok(swap),
            }
            let gave_up = || Error::GaveUp("others kept changing the document".to_owned());
            sleep(delays.next().ok_or_else(gave_up)?).await;
        }
    }

    fn filter(&self, id: &Bson) -> Document {
        let mut filter = doc! { "_id": { "$eq": id } };
        if !self.scope.is_empty() {
            filter.insert("$and", vec![self.scope.clone()]);
        }
        filter
    }

    /// Reads with the `local` concern, because a majority read may return an outdated version.
    async fn read(&self, id: &Bson) -> Result<Option<(i64, Document)>, Error> {
        let (collection, filter) = (self.collection.clone_with_type(), self.filter(id));
        let found = self.read_until_deadline(async move {
            let read =
                collection.find(filter).limit(by_id::LIMIT).read_concern(ReadConcern::local());
            let primary = SelectionCriteria::from(ReadPreference::Primary);
            read.selection_criteria(primary).await?.try_collect().await
        });
        by_id::only(&self.collection.namespace(), found.await?)?
            .map(|document| Ok((version_of(&document, &self.field)?, document)))
            .transpose()
    }

    async fn is_on_router(&self) -> Result<bool, Error> {
        if let Some(&is_on_router) = self.is_on_router.get() {
            return Ok(is_on_router);
        }
        let admin = self.collection.client().database("admin");
        let hello = self
            .read_until_deadline(async move { admin.run_command(doc! { "hello": 1 }).await })
            .await?;
        Ok(*self.is_on_router.get_or_init(|| is_router(&hello)))
    }

    /// Runs `read` in a task of its own, and waits for it until the deadline.
    async fn read_until_deadline<R: Send + 'static>(
        &self,
        read: impl Future<Output = mongodb::error::Result<R>> + Send + 'static,
    ) -> Result<R, Error> {
        match timeout(self.deadline, tokio::spawn(read)).await {
            Ok(Ok(result)) => result.map_err(Error::from_read),
            _ => Err(Error::GaveUp("the deadline passed".to_owned())),
        }
    }

    fn with_version_increment(&self, mut update: Document) -> Result<Document, Error> {
        check_paths([&self.field])?;
        for (operator, fields) in &update {
            let fields = fields.as_document().filter(|_| operator.starts_with('$'));
            let fields = fields.ok_or_else(|| {
                Error::Invalid(format!("an update holds operators such as $set, not {operator:?}"))
            })?;
            if fields.keys().any(|field| overlap(field, &self.field)) {
                return Err(Error::Invalid(format!(
                    "the update must leave {:?} alone",
                    self.field
                )));
            }
        }
        let mut increments = update.get_document("$inc").cloned().unwrap_or_default();
        increments.insert(&self.field, 1);
        update.insert("$inc", increments);
        Ok(update)
    }
}

pub(crate) fn version_of(document: &Document, field: &str) -> Result<i64, Error> {
    path::get(document, field).map_or(Ok(0), |version| {
        value::as_integer(version)
            .ok_or_else(|| Error::Unsuitable(format!("the field {field:?} is not a whole number")))
    })
}
