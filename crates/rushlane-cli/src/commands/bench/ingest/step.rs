//! What the ingest workloads share: their collection, and the result of one step.

use mongodb::bson::{Document, doc};
use mongodb::options::IndexOptions;
use mongodb::{Collection, Database, IndexModel};
use serde::Serialize;

pub const STATIONS: u64 = 400;

#[derive(Serialize)]
pub struct Step {
    pub step: &'static str,
    pub method: &'static str,
    pub rows: u64,
    pub seconds: f64,
    /// The peak memory of the whole process, if the operating system reports it.
    pub peak_memory_mb: Option<u64>,
    pub is_right: bool,
}

pub async fn indexed_collection(
    database: &Database,
    name: &str,
) -> anyhow::Result<Collection<Document>> {
    let index = IndexModel::builder().keys(doc! { "station": 1, "hour": 1 });
    let unique = IndexOptions::builder().unique(true).build();
    let collection = database.collection(name);
    collection.create_index(index.options(unique).build()).await?;
    Ok(collection)
}
