//! `import`, `dedupe` and streams, on collections of the user's own.

mod dedupe;
mod import;
mod streams;

use std::process::Command;

use futures_util::TryStreamExt;
use mongodb::bson::{Document, doc};
use mongodb::{Collection, Database};
use rushlane_testkit::TestStore;
use tempfile::TempDir;

use crate::support::*;

/// An empty database, and a folder to run commands in.
struct Desk {
    store: TestStore,
    database: Database,
    folder: TempDir,
}

impl Desk {
    async fn new() -> Self {
        let store = TestStore::mongodb().await;
        Self { database: store.database().await.unwrap(), store, folder: TempDir::new().unwrap() }
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = rushlane("", arguments);
        command.env("RUSHLANE_URI", &self.store.location).current_dir(&self.folder);
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        run(&mut self.command(arguments))
    }

    fn collection(&self, name: &str) -> Collection<Document> {
        self.database.collection(name)
    }

    async fn count(&self, name: &str, filter: Document) -> u64 {
        self.collection(name).count_documents(filter).await.unwrap()
    }

    /// Every document without its `_id`, in the order of the field `k`.
    async fn contents(&self, name: &str) -> Vec<Document> {
        let collection = self.collection(name);
        let find = collection.find(doc! {}).projection(doc! { "_id": 0 }).sort(doc! { "k": 1 });
        find.await.unwrap().try_collect().await.unwrap()
    }
}
