//! A temporary store for one run of `demo`, `bench` or `tune`. It is created next to the user's
//! store, never inside it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use rushlane::{Options, Rushlane};
use tempfile::TempDir;
use tokio::runtime::Handle;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::flags::StoreFlags;
use crate::signals::Stop;

const REMOVAL_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Scratch {
    name: String,
    pub location: String,
    /// Writers that must finish before the store is removed.
    pub tasks: TaskTracker,
    options: Options,
    resource: Resource,
    /// The instance to close before the store is removed.
    opened: tokio::sync::OnceCell<Rushlane>,
}

/// The work was ended by a signal.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

enum Resource {
    Folder(TempDir),
    Database(mongodb::Database),
}

impl Scratch {
    /// Runs `work` on a scratch store, and removes the store however `work` ends.
    pub async fn with<T>(
        flags: &StoreFlags,
        purpose: &str,
        work: impl AsyncFnOnce(&Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut stop = Stop::listen()?;
        let scratch = Self::create(flags, purpose).await?;
        let result = tokio::select! {
            result = work(&scratch) => result,
            () = stop.next() => Err(Interrupted.into()),
        };
        let left = anyhow!("left the scratch store {} behind", scratch.name);
        let removed = tokio::select! {
            removed = scratch.remove() => removed,
            () = stop.next() => return Err(left),
            () = tokio::time::sleep(REMOVAL_TIMEOUT) => return Err(left),
        };
        result.and_then(|value| removed.map(|()| value))
    }

    pub async fn open(&self) -> anyhow::Result<&Rushlane> {
        self.open_on(&Handle::current()).await
    }

    /// Opens the store with its lanes on `runtime`, unless it is open already.
    pub async fn open_on(&self, runtime: &Handle) -> anyhow::Result<&Rushlane> {
        let (location, options) = (self.location.clone(), self.options.clone());
        let open = async move { Rushlane::open_with(&location, options).await };
        let spawn = async || Ok(AbortOnDropHandle::new(runtime.spawn(open)).await??);
        self.opened.get_or_try_init(spawn).await
    }

    pub fn is_mongodb(&self) -> bool {
        matches!(self.resource, Resource::Database(_))
    }

    /// A client of the scratch database, with a pool of its own.
    pub async fn connect(&self, pool_size: u32) -> anyhow::Result<mongodb::Database> {
        let options = self.options.clone().pool_size(pool_size).pool_min(pool_size);
        Ok(rushlane::connect_mongodb(&self.location, &options).await?)
    }

    async fn create(flags: &StoreFlags, purpose: &str) -> anyhow::Result<Self> {
        let name = format!("rushlane_{purpose}_{:08x}", fastrand::u32(..));
        let options = flags.options().database(&name);
        let mut location = flags.location().to_owned();
        // Anything that looks like a URI goes to the driver, which reports what is wrong with it.
        let is_address = location.split('/').next().is_some_and(|start| start.contains(':'));
        let resource = if is_address && !Path::new(&location).is_absolute() {
            Resource::Database(rushlane::connect_mongodb(&location, &options).await?)
        } else {
            // The folder goes next to the named file, so that the run measures that file's disk.
            let beside = flags.store.as_ref().and_then(|_| Path::new(&location).parent());
            let parent = beside.map_or_else(std::env::temp_dir, |it| Path::new(".").join(it));
            let folder = TempDir::with_prefix_in(&name, &parent)
                .with_context(|| format!("cannot make a scratch folder in {}", parent.display()))?;
            location = folder.path().join("scratch.db").display().to_string();
            Resource::Folder(folder)
        };
        Ok(Self {
            name,
            location,
            tasks: TaskTracker::new(),
            options,
            resource,
            opened: Default::default(),
        })
    }

    async fn remove(self) -> anyhow::Result<()> {
        self.tasks.close();
        self.tasks.wait().await;
        if let Some(rushlane) = self.opened.into_inner() {
            // A checkpoint that ran after the drop would create the database again.
            rushlane.close().await;
        }
        match self.resource {
            Resource::Folder(folder) => folder.close().context("cannot remove the scratch folder"),
            Resource::Database(database) => database.drop().await.map_err(|error| {
                anyhow!("cannot drop the scratch database {}: {}", database.name(), error.kind)
            }),
        }
    }
}
