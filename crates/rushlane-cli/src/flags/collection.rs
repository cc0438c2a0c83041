//! The flags that name one of the user's collections.

use anyhow::{Context, bail, ensure};
use mongodb::Collection;
use mongodb::bson::{Document, doc};
use rushlane::Options;
use rushlane_mongo::abandoned_transactions::{self, Owner};

use super::UriFlag;
use rushlane_mongo::{SYSTEM_DATABASES, check_user_collection, with_app_name};

#[derive(clap::Args)]
#[command(next_help_heading = "Collection")]
pub struct CollectionFlags {
    #[command(flatten)]
    pub server: UriFlag,
    /// The database [default: the one in the URI's path]
    #[arg(long, short, env = "RUSHLANE_DB")]
    pub db: Option<String>,
    /// The collection [default for import: the first file's name]
    #[arg(long, short, env = "RUSHLANE_COLLECTION")]
    pub collection: Option<String>,
}

impl CollectionFlags {
    pub async fn connect(&self, uses_transactions: bool) -> anyhow::Result<Collection<Document>> {
        let name = self.collection.as_deref().context("name the collection with --collection")?;
        check_user_collection(name).map_err(anyhow::Error::msg)?;
        let options = self.db.iter().fold(Options::default(), Options::database);
        // Abandoned transactions are recognized by this name.
        let uri = with_app_name(&self.server.uri, abandoned_transactions::APP_NAME);
        let database = rushlane::connect_mongodb(&uri, &options).await?;
        if self.db.is_none() && database.client().default_database().is_none() {
            bail!("name the database, with --db or in the URI's path");
        }
        if self.db.is_none() && SYSTEM_DATABASES.contains(&database.name()) {
            let listed = database.list_collection_names().filter(doc! { "name": name }).await;
            ensure!(
                listed.is_ok_and(|names| !names.is_empty()),
                "the URI's path names {}, which is MongoDB's own database; name yours with --db",
                database.name()
            );
        }
        if uses_transactions {
            tokio::spawn(abandoned_transactions::abort_forever(
                database.client().clone(),
                Owner::Command,
            ));
        }
        Ok(database.collection(name))
    }
}
