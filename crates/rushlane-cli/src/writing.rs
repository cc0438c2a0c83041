//! Where rows go and what they do there, as flags and as a stream's settings.

use anyhow::{Context, bail, ensure};
use mongodb::Collection;
use mongodb::bson::Document;
use rushlane::Options;
use rushlane::collections::{BulkOptions, Counting, Mode};
use rushlane_ingest::orphans;
use serde::Deserialize;

use crate::flags::UriFlag;

#[derive(clap::Args)]
#[command(next_help_heading = "Collection")]
pub struct Place {
    #[command(flatten)]
    pub server: UriFlag,
    /// The database [default: the one in the URI's path]
    #[arg(long, short, env = "RUSHLANE_DB")]
    pub db: Option<String>,
    /// The collection [default for import: the first file's name]
    #[arg(long, short, env = "RUSHLANE_COLLECTION")]
    pub collection: Option<String>,
}

impl Place {
    pub async fn connect(&self, uses_transactions: bool) -> anyhow::Result<Collection<Document>> {
        let name = self.collection.as_deref().context("name the collection with --collection")?;
        ensure!(!name.starts_with("rushlane_"), "collections named rushlane_… are Rushlane's own");
        let options = self.db.iter().fold(Options::default(), Options::database);
        // Orphans are known by this name.
        let uri = self.server.named(orphans::APP_NAME);
        let database = rushlane::connect_mongodb(&uri, &options).await?;
        if self.db.is_none() && database.client().default_database().is_none() {
            bail!("name the database, with --db or in the URI's path");
        }
        if uses_transactions {
            tokio::spawn(orphans::abort_forever(database.client().clone()));
        }
        Ok(database.collection(name))
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ModeName {
    /// Keep the first row
    Insert,
    /// Replace the document with the last row
    Upsert,
    /// Set the row's fields, and leave the others
    Merge,
    /// Replace the document only if the row's --order-by is greater
    Newest,
    /// Add 1 to --count-field, and add each --sum
    Count,
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Writing")]
pub struct Rule {
    /// The fields that identify a document [default: a row's _id, else its file and position]
    #[arg(
        long,
        visible_alias = "upsertFields",
        env = "RUSHLANE_KEY_FIELDS",
        value_delimiter = ',',
        value_name = "FIELDS"
    )]
    pub key: Vec<String>,
    /// What a row does when its key is there already [default: upsert with --key, else insert]
    #[arg(long, env = "RUSHLANE_MODE")]
    pub mode: Option<ModeName>,
    /// For newest: the field that says which row is newer
    #[arg(long, env = "RUSHLANE_ORDER_BY", value_name = "FIELD")]
    pub order_by: Option<String>,
    /// For count: the field that counts the rows [default: count]
    #[arg(long, env = "RUSHLANE_COUNT_FIELD", value_name = "FIELD")]
    pub count_field: Option<String>,
    /// For count: fields to add up
    #[arg(long, env = "RUSHLANE_SUM", value_delimiter = ',', value_name = "FIELDS")]
    pub sum: Vec<String>,
    /// For count: rows with one value of this field count once, whoever delivers them
    #[arg(long, env = "RUSHLANE_EVENT_ID", value_name = "FIELD")]
    pub event_id: Option<String>,
    /// For count: accept a server without transactions, where a retry may count twice
    #[arg(long, env = "RUSHLANE_AT_LEAST_ONCE")]
    pub at_least_once: bool,
}

impl Rule {
    pub fn key(&self) -> Vec<String> {
        self.key.iter().map(|field| field.trim().to_owned()).collect()
    }

    pub fn mode(&self) -> anyhow::Result<Mode> {
        let name = self.mode.unwrap_or(if self.key.is_empty() {
            ModeName::Insert
        } else {
            ModeName::Upsert
        });
        let counts = self.count_field.is_some() || !self.sum.is_empty() || self.event_id.is_some();
        ensure!(
            name == ModeName::Count || !counts,
            "a count field, sums and an event id need the mode count"
        );
        ensure!(
            (name == ModeName::Newest) == self.order_by.is_some(),
            "the mode newest and a field to order by need each other"
        );
        Ok(match name {
            ModeName::Insert => Mode::Insert,
            ModeName::Upsert => Mode::Upsert,
            ModeName::Merge => Mode::Merge,
            ModeName::Newest => Mode::Newest(self.order_by.clone().unwrap_or_default()),
            ModeName::Count => {
                let counting = Counting::new(self.count_field.as_deref().unwrap_or("count"));
                let counting = self.sum.iter().fold(counting, Counting::sum);
                let counting = self.event_id.iter().fold(counting, Counting::event_id);
                Mode::Count(if self.at_least_once { counting.at_least_once() } else { counting })
            }
        })
    }

    pub fn options(&self) -> anyhow::Result<BulkOptions> {
        Ok(BulkOptions::new(self.mode()?).key(self.key()))
    }
}
