//! Aborts the transactions of killed imports and repairs.
//!
//! The server keeps such a transaction, and its locks, for a minute or more, and the run that takes
//! over would wait for it. Aborting is always safe: an owner that is alive just tries again.

use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::Client;
use mongodb::bson::{Document, doc};

/// The `appName` of clients whose transactions never pause. No other's are touched.
pub const APP_NAME: &str = "rushlane-ingest";
const IDLE_FOR: Duration = Duration::from_secs(2);

/// Runs for ever. Without the right to see or end sessions, it does nothing.
pub async fn abort_forever(client: Client) {
    let (admin, mut earlier) = (client.database("admin"), Vec::new());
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
        let orphans = idle.iter().filter(|it| it.contains_key("number") && earlier.contains(*it));
        let orphans: Vec<_> = orphans.map(|it| doc! { "id": it.get("id") }).collect();
        // An empty list would end every session of the user.
        if !orphans.is_empty() {
            _ = admin.run_command(doc! { "killSessions": orphans }).await;
        }
        earlier = idle;
        tokio::time::sleep(IDLE_FOR).await;
    }
}
