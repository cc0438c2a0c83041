//! An empty store for one test.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::cluster::Cluster;

/// A SQLite file or a MongoDB database that nothing else uses.
pub struct TestStore {
    /// What to pass as the store.
    pub location: String,
    backing: Backing,
}

enum Backing {
    Folder { _folder: TempDir },
    Database(Arc<Cluster>, String),
}

impl TestStore {
    /// A file that does not exist yet.
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        let location = folder.path().join("test.db").display().to_string();
        Self { location, backing: Backing::Folder { _folder: folder } }
    }

    /// A database on a one-member replica set, which tests share for as long as they overlap.
    pub async fn mongodb() -> Self {
        static SHARED: Mutex<Weak<Cluster>> = Mutex::const_new(Weak::new());
        static DATABASES: AtomicU32 = AtomicU32::new(0);
        let mut shared = SHARED.lock().await;
        let cluster = match shared.upgrade() {
            Some(cluster) => cluster,
            None => Arc::new(Cluster::replica_set(1).await),
        };
        *shared = Arc::downgrade(&cluster);
        let name = format!("test{}", DATABASES.fetch_add(1, Relaxed));
        Self { location: cluster.uri(&name), backing: Backing::Database(cluster, name) }
    }

    /// Direct access, if the store is on MongoDB.
    pub async fn database(&self) -> Option<mongodb::Database> {
        match &self.backing {
            Backing::Folder { .. } => None,
            Backing::Database(cluster, name) => Some(cluster.database(name).await),
        }
    }
}

/// Turns each `async fn(TestStore)` into one test per store. The MongoDB test is marked as ignored,
/// so that it shows as skipped on a machine without `mongod`.
#[macro_export]
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$test($crate::TestStore::sqlite()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs mongod: run scripts/test"]
            async fn mongodb() {
                super::$test($crate::TestStore::mongodb().await).await;
            }
        }
    )+};
}
