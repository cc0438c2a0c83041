//! Lists the collections to examine, and reads their indexes and shard keys.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use mongodb::bson::{Document, doc};
use rushlane_mongo::{SYSTEM_DATABASES, is_router};

use super::check_context::CheckContext;
use super::collection::{Collection, Index};
use crate::server::{self, Fields};

const CONCURRENT_READS: usize = 8;

pub struct Catalog {
    /// The names of all collections, including those whose indexes could not be read.
    pub names: Vec<String>,
    pub collections: Vec<Arc<Collection>>,
}

pub async fn read(context: Arc<CheckContext>) -> anyhow::Result<Catalog> {
    let databases = match &context.settings.database {
        Some(name) => vec![name.clone()],
        None => {
            let list = doc! { "listDatabases": 1, "nameOnly": true, "authorizedDatabases": true };
            let listed = server::admin(&context.client, list).await?;
            let names = listed.documents("databases").map(|database| database.text("name"));
            names.filter(|name| !SYSTEM_DATABASES.contains(name)).map(str::to_owned).collect()
        }
    };
    let mut sharded = Vec::new();
    if is_router(&context.hello) {
        let find = doc! { "find": "collections", "filter": { "unsplittable": { "$ne": true } } };
        match server::list(&context.client.database("config"), find).await {
            Ok(collections) => sharded = collections,
            Err(error) => context.add_unchecked("shard keys", error),
        }
    }
    let mut collections = Vec::new();
    for database in databases.iter().map(|name| context.client.database(name)) {
        let list = doc! { "listCollections": 1, "nameOnly": true, "authorizedCollections": true };
        for listing in server::list(&database, list).await? {
            let (name, kind) = (listing.text("name"), listing.text("type"));
            let entry =
                sharded.iter().find(|it| it.text("_id") == format!("{}.{name}", database.name()));
            if kind != "view" && !name.starts_with("system.") {
                collections.push(Collection {
                    database: database.clone(),
                    name: name.to_owned(),
                    indexes: Vec::new(),
                    shard_key: entry.and_then(|entry| entry.document("key")).cloned(),
                    is_time_series: kind == "timeseries",
                });
            }
        }
    }
    let names = collections.iter().map(|it| it.name.clone()).collect();
    let read =
        stream::iter(collections).map(|it| read_indexes(&context, it)).buffered(CONCURRENT_READS);
    let collections = read.collect::<Vec<_>>().await.into_iter().flatten().collect();
    Ok(Catalog { names, collections })
}

async fn read_indexes(context: &CheckContext, collection: Collection) -> Option<Arc<Collection>> {
    let list = doc! { "listIndexes": &collection.name, "maxTimeMS": context.millis_left() };
    let listed = server::list(&collection.database, list).await;
    let listed = listed
        .map_err(|error| context.add_unchecked(format!("indexes of {collection}"), error))
        .ok()?;
    let index = |options: Document| Index {
        name: options.text("name").to_owned(),
        key: options.document("key").cloned().unwrap_or_default(),
        options,
    };
    Some(Arc::new(Collection { indexes: listed.into_iter().map(index).collect(), ..collection }))
}
