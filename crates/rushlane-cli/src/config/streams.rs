//! The bulk writers behind `/v1/streams`.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, ensure};
use rushlane::collections::BulkWriter;
use rushlane_core::check;

use crate::config::StreamConfig;
use crate::flags::UriFlag;
use crate::place::Place;
use crate::writing::{ModeName, Rule};

/// Callers have left long before, so this only bounds the work that an outage leaves behind.
const RETRIED_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Streams(HashMap<String, BulkWriter>);

impl Streams {
    /// `default_uri` serves the streams that name none.
    pub async fn open(
        configs: Vec<StreamConfig>,
        default_uri: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut writers = HashMap::new();
        for config in configs {
            let name = config.name.clone();
            check::book_name("a stream's name", &name)?;
            ensure!(!writers.contains_key(&name), "two streams are named {name}");
            let writer =
                open(config, default_uri).await.with_context(|| format!("stream {name}"))?;
            writers.insert(name, writer);
        }
        Ok(Self(writers))
    }

    pub fn get(&self, name: &str) -> Option<&BulkWriter> {
        self.0.get(name)
    }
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
        Rule { key, mode, order_by, count_field, sum, event_id, at_least_once }.options()?;
    let uri =
        uri.or(default_uri.map(str::to_owned)).context("it needs a uri, or serve needs --uri")?;
    let collection = Place { server: UriFlag { uri }, db, collection: Some(collection) }
        .connect(mode == Some(ModeName::Count))
        .await?;
    Ok(BulkWriter::open(&collection, options.deadline(RETRIED_FOR)).await?)
}
