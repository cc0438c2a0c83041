//! A sandbox for the commands that work on a user's own collections, such as `import` and `dedupe`.

use std::process::Command;

use futures_util::TryStreamExt;
use mongodb::bson::{Document, doc};
use mongodb::{Collection, Database};
use rushlane_testkit::TestStore;
use tempfile::TempDir;

use crate::support::*;

/// An empty database, and a folder to run commands in.
pub struct Sandbox {
    pub store: TestStore,
    pub database: Database,
    pub folder: TempDir,
}

impl Sandbox {
    pub async fn new() -> Self {
        let store = TestStore::mongodb().await;
        Self { database: store.database().await.unwrap(), store, folder: TempDir::new().unwrap() }
    }

    pub fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = rushlane("", arguments);
        command.env("RUSHLANE_URI", &self.store.location).current_dir(&self.folder);
        command
    }

    pub fn run(&self, arguments: &str) -> CommandOutput {
        run(&mut self.command(arguments))
    }

    pub fn collection(&self, name: &str) -> Collection<Document> {
        self.database.collection(name)
    }

    pub async fn count(&self, name: &str, filter: Document) -> u64 {
        self.collection(name).count_documents(filter).await.unwrap()
    }

    /// Returns every document without its `_id`, sorted by the field `k`.
    pub async fn contents(&self, name: &str) -> Vec<Document> {
        let collection = self.collection(name);
        let find = collection.find(doc! {}).projection(doc! { "_id": 0 }).sort(doc! { "k": 1 });
        find.await.unwrap().try_collect().await.unwrap()
    }
}
