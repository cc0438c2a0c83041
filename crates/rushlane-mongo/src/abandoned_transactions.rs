//! Aborts the transactions that a killed Rushlane process has left open.
//!
//! The server keeps such a transaction, and its locks, for a minute or more, and other processes would
//! have to wait for it. Aborting is always safe, because a process that is still alive writes again.

use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::Client;
use mongodb::bson::{Document, doc};

/// The `appName` of the commands' clients for users' collections.
pub const APP_NAME: &str = "rushlane-ingest";
/// A store's client adds this to the driver's name, because its `appName` is the user's to choose.
pub const STORE_DRIVER_NAME: &str = "rushlane-store";
/// A transaction counts as abandoned if it did no work between two checks this far apart.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// A kind of client that never pauses inside a transaction.
#[derive(Clone, Copy)]
pub enum Owner {
    /// A client with [`APP_NAME`].
    Command,
    /// A client with [`STORE_DRIVER_NAME`].
    Store,
}

/// Looks for `owner`'s abandoned transactions and aborts them, until the future is dropped. It does
/// nothing if the user may not list or kill sessions.
pub async fn abort_forever(client: Client, owner: Owner) {
    let is_owned = match owner {
        Owner::Command => doc! { "appName": APP_NAME },
        Owner::Store => doc! { "clientMetadata.driver.name": { "$regex": STORE_DRIVER_NAME } },
    };
    let (admin, mut previously_idle) = (client.database("admin"), Vec::new());
    loop {
        let pipeline = [
            doc! { "$currentOp": { "idleSessions": true } },
            doc! { "$match": { "type": "idleSession", "transaction.timePreparedMicros": { "$exists": false } } },
            doc! { "$match": &is_owned },
            doc! { "$project": { "id": "$lsid.id", "number": "$transaction.parameters.txnNumber", "worked": "$transaction.timeActiveMicros" } },
        ];
        let read = async {
            admin
                .aggregate(pipeline)
                .read_concern(mongodb::options::ReadConcern::local())
                .await?
                .try_collect()
                .await
        };
        let idle: Vec<Document> = read.await.unwrap_or_default();
        let abandoned =
            idle.iter().filter(|it| it.contains_key("number") && previously_idle.contains(*it));
        let abandoned: Vec<_> = abandoned.map(|it| doc! { "id": it.get("id") }).collect();
        // With an empty list, `killSessions` would kill all of the user's sessions.
        if !abandoned.is_empty() {
            _ = admin.run_command(doc! { "killSessions": abandoned }).await;
        }
        previously_idle = idle;
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}
