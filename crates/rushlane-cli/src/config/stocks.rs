//! The stocks behind `/v1/stocks`.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use mongodb::Collection;
use mongodb::bson::{Document, doc};
use rushlane::collections::{Stock, StockFields};
use rushlane_core::check;
use rushlane_mongo::errors::describe;
use rushlane_server::{IdType, NamedStock};
use serde::Deserialize;

use crate::flags::{CollectionFlags, UriFlag};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StockConfig {
    name: String,
    uri: Option<String>,
    db: Option<String>,
    collection: String,
    #[serde(default)]
    id_type: IdType,
    stock_field: Option<String>,
    version_field: Option<String>,
    #[serde(default)]
    filter: serde_json::Map<String, serde_json::Value>,
    /// The collection of the records, and three of their fields.
    records: String,
    item_field: Option<String>,
    key_field: Option<String>,
    quantity_field: Option<String>,
}

/// Opens each stock. Those without a URI of their own use `default_uri`.
pub async fn open_stocks(
    configs: Vec<StockConfig>,
    default_uri: Option<&str>,
    max_wait: Duration,
) -> anyhow::Result<HashMap<String, NamedStock>> {
    let mut stocks = HashMap::new();
    for config in configs {
        let name = config.name.clone();
        check::book_name("a stock's name", &name)?;
        ensure!(!stocks.contains_key(&name), "two stocks are named {name}");
        let stock = open(config, default_uri, max_wait).await;
        stocks.insert(name.clone(), stock.with_context(|| format!("stock {name}"))?);
    }
    Ok(stocks)
}

async fn open(
    config: StockConfig,
    default_uri: Option<&str>,
    max_wait: Duration,
) -> anyhow::Result<NamedStock> {
    let StockConfig { uri, db, collection, records, id_type, version_field, .. } = config;
    rushlane_mongo::check_user_collection(&records).map_err(anyhow::Error::msg)?;
    ensure!(records != collection, "its records need a collection of their own");
    let filter = rushlane_mongo::json::document(&serde_json::to_string(&config.filter)?)
        .map_err(|cause| anyhow!("its filter cannot be used: {cause}"))?;
    let uri =
        uri.or(default_uri.map(str::to_owned)).context("it needs a uri, or serve needs --uri")?;
    let flags = CollectionFlags { server: UriFlag { uri }, db, collection: Some(collection) };
    let documents = flags.connect(true).await?;
    check_documents(&documents, id_type, &filter).await?;

    let or = |field: Option<String>, default: &str| field.unwrap_or_else(|| default.to_owned());
    let (stock_field, quantity_field) =
        (or(config.stock_field, "stock"), or(config.quantity_field, "quantity"));
    let fields = StockFields::default().stock(&stock_field).record(
        &or(config.item_field, "item"),
        &or(config.key_field, "key"),
        &quantity_field,
    );
    let fields = version_field.iter().fold(fields, StockFields::version);
    let records =
        documents.client().database(&documents.namespace().db).collection::<Document>(&records);
    // Building the index may take longer than a request may wait, so it gets the default deadline.
    Stock::open(&documents, &records, fields.clone()).await?;
    // A take may wait for this long, and its transaction may then take as long again.
    let stock = Stock::open(&documents, &records, fields.deadline(max_wait / 2)).await?;
    Ok(NamedStock { stock, stock_field, version_field, quantity_field, id_type, filter })
}

/// Finds at start-up the mistakes that would otherwise make every take fail.
async fn check_documents(
    documents: &Collection<Document>,
    id_type: IdType,
    filter: &Document,
) -> anyhow::Result<()> {
    let exists = async |filter| {
        let found = documents.find_one(filter).projection(doc! { "_id": 1 }).await;
        found.map(|it| it.is_some()).map_err(|error| anyhow!(describe(&error)))
    };
    exists(doc! { "$and": [{ "_id": 0 }, filter] }).await.context("its filter cannot be used")?;
    let bson_type = match id_type {
        IdType::ObjectId => "objectId",
        IdType::String => "string",
        IdType::Integer => "number",
    };
    ensure!(
        exists(doc! { "_id": { "$type": bson_type } }).await? || !exists(doc! {}).await?,
        "no _id in {} is of the type {bson_type}; set id_type to object_id, string or integer",
        documents.name()
    );
    Ok(())
}
