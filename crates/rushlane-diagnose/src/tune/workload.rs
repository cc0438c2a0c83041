//! Typical write patterns of an application, each as one request.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use mongodb::bson::{DateTime, Document, doc};
use mongodb::error::Result;
use mongodb::options::{IndexOptions, WriteConcern};
use mongodb::{Database, IndexModel};
use serde::Serialize;

const PRODUCTS: i64 = 1_000;

static NEXT_ID: AtomicI64 = AtomicI64::new(0);

/// A kind of request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// A guarded decrement of one of 1,000 products, then a uniquely indexed insert.
    Order,
    /// The same, on one product.
    FlashSale,
    /// An unordered insert of a batch under a unique key.
    BulkMessage,
    /// An unordered insert of a batch with `w: 1` and no further index.
    Log,
}

impl Workload {
    /// Whether a request writes a batch of rows.
    pub(super) fn has_batches(self) -> bool {
        matches!(self, Self::BulkMessage | Self::Log)
    }

    /// Starts from empty collections, so that no run inherits the indexes of those before it.
    pub(super) async fn prepare(self, database: &Database) -> Result<()> {
        let (products, rows) =
            (database.collection::<Document>("products"), database.collection::<Document>("rows"));
        if !self.has_batches() && products.estimated_document_count().await? == 0 {
            products
                .insert_many((0..PRODUCTS).map(|id| doc! { "_id": id, "stock": i64::MAX }))
                .await?;
        }
        rows.drop().await?;
        if self == Self::Log {
            return database.create_collection(rows.name()).await;
        }
        let unique = IndexOptions::builder().unique(true).build();
        rows.create_index(IndexModel::builder().keys(doc! { "key": 1 }).options(unique).build())
            .await
            .map(drop)
    }

    pub(super) async fn request(self, database: &Database, batch: u32) -> Result<()> {
        let first = NEXT_ID.fetch_add(batch.into(), Relaxed);
        let row = |key: i64| doc! { "key": key, "user": format!("user-{key}"), "text": "x".repeat(100), "at": DateTime::now() };
        let rows = database.collection::<Document>("rows");
        if self.has_batches() {
            let concern =
                if self == Self::Log { WriteConcern::nodes(1) } else { WriteConcern::majority() };
            let insert = rows.insert_many((first..first + i64::from(batch)).map(row));
            return insert.ordered(false).write_concern(concern).await.map(drop);
        }
        let product = if self == Self::Order { fastrand::i64(0..PRODUCTS) } else { 0 };
        let (in_stock, take) =
            (doc! { "_id": product, "stock": { "$gte": 1 } }, doc! { "$inc": { "stock": -1 } });
        database.collection::<Document>("products").update_one(in_stock, take).await?;
        rows.insert_one(row(first)).await.map(drop)
    }
}
