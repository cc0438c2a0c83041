//! The bulk writers behind `/v1/streams`.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, ensure};
use rushlane::collections::BulkWriter;
use rushlane_core::check;
use serde::Deserialize;

use crate::flags::{CollectionFlags, ModeName, UriFlag, WriteFlags};

/// Callers time out much earlier, so this only limits the backlog that an outage leaves behind.
const RETRY_DEADLINE: Duration = Duration::from_secs(10);

/// The fields after `collection` are those of [`WriteFlags`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StreamConfig {
    pub name: String,
    pub uri: Option<String>,
    pub db: Option<String>,
    pub collection: String,
    #[serde(default)]
    pub key: Vec<String>,
    pub mode: Option<ModeName>,
    pub order_by: Option<String>,
    pub count_field: Option<String>,
    #[serde(default)]
    pub sum: Vec<String>,
    pub event_id: Option<String>,
    #[serde(default)]
    pub at_least_once: bool,
}

/// Opens the writer of each stream. Streams without a URI of their own use `default_uri`.
pub async fn open_streams(
    configs: Vec<StreamConfig>,
    default_uri: Option<&str>,
) -> anyhow::Result<HashMap<String, BulkWriter>> {
    let mut writers = HashMap::new();
    for config in configs {
        let name = config.name.clone();
        check::book_name("a stream's name", &name)?;
        ensure!(!writers.contains_key(&name), "two streams are named {name}");
        let writer = open(config, default_uri).await.with_context(|| format!("stream {name}"))?;
        writers.insert(name, writer);
    }
    Ok(writers)
}

async fn open(config: StreamConfig, default_uri: Option<&str>) -> anyhow::Result<BulkWriter> {
    let StreamConfig {
        uri,
        db,
        collection,
        mut key,
        mode,
        order_by,
        count_field,
        sum,
        event_id,
        at_least_once,
        ..
    } = config;
    ensure!(
        mode != Some(ModeName::Count) || event_id.is_some() || at_least_once,
        "a client's retry would count twice; give it an event_id, or set at_least_once = true"
    );
    // A row without a key of its own would be a new document on every retry.
    let mode = mode.or(key.is_empty().then_some(ModeName::Insert));
    if key.is_empty() {
        key.push("_id".to_owned());
    }
    let options =
        WriteFlags { key, mode, order_by, count_field, sum, event_id, at_least_once }.options()?;
    let uri =
        uri.or(default_uri.map(str::to_owned)).context("it needs a uri, or serve needs --uri")?;
    let collection = CollectionFlags { server: UriFlag { uri }, db, collection: Some(collection) }
        .connect(mode == Some(ModeName::Count))
        .await?;
    Ok(BulkWriter::open(&collection, options.deadline(RETRY_DEADLINE)).await?)
}
