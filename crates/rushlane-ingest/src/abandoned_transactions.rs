//! Aborts the transactions that a killed import or dedupe run has left open.
//!
//! The server keeps such a transaction, and its locks, for a minute or more, and the next run would
//! have to wait for it. Aborting is always safe, because a run that is still alive retries its
//! transaction.

use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::Client;
use mongodb::bson::{Document, doc};

/// The `appName` of clients that never pause inside a transaction. Only their transactions are
/// aborted.
pub const APP_NAME: &str = "rushlane-ingest";
/// A transaction counts as abandoned if it did no work between two checks this far apart.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// Looks for abandoned transactions and aborts them, until the future is dropped. It does nothing
/// if the user may not list or kill sessions.
pub async fn abort_forever(client: Client) {
    let (admin, mut previously_idle) = (client.database("admin"), Vec::new());
    loop {
        let pipeline = [
            doc! { "$currentOp": { "idleSessions": true } },
            doc! { "$match": { "type": "idleSession", "appName": APP_NAME, "transaction.timePreparedMicros": { "$exists": false } } },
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
