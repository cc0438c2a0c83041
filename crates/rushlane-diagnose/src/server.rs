//! Runs diagnostic commands and reads their replies. Replies differ between versions, and between
//! mongod and mongos, so every field is treated as optional.

use anyhow::anyhow;
use futures_util::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};
use mongodb::error::{Error, ErrorKind};
use mongodb::{Client, Database};
use rushlane_mongo::SYSTEM_DATABASES;
use rushlane_mongo::codes::UNAUTHORIZED;
use rushlane_mongo::errors::NO_PRIMARY;

/// Reads a reply by dotted paths.
pub trait Fields {
    fn at(&self, path: &str) -> Option<&Bson>;

    fn number(&self, path: &str) -> Option<f64> {
        number(self.at(path)?)
    }

    fn text(&self, path: &str) -> &str {
        self.at(path).and_then(Bson::as_str).unwrap_or_default()
    }

    fn is_set(&self, path: &str) -> bool {
        self.at(path)
            .is_some_and(|it| it.as_bool() == Some(true) || number(it).is_some_and(|it| it != 0.0))
    }

    fn document(&self, path: &str) -> Option<&Document> {
        self.at(path)?.as_document()
    }

    fn documents(&self, path: &str) -> impl Iterator<Item = &Document> {
        self.at(path).and_then(Bson::as_array).into_iter().flatten().filter_map(Bson::as_document)
    }
}

impl Fields for Document {
    fn at(&self, path: &str) -> Option<&Bson> {
        let mut parts = path.split('.');
        let first = self.get(parts.next()?)?;
        parts.try_fold(first, |value, part| value.as_document()?.get(part))
    }
}

/// Converts any numeric value. A date becomes its milliseconds since the epoch.
pub fn number(value: &Bson) -> Option<f64> {
    match *value {
        Bson::Int32(number) => Some(number.into()),
        Bson::Int64(number) => Some(number as f64),
        Bson::Double(number) => Some(number),
        Bson::DateTime(time) => Some(time.timestamp_millis() as f64),
        _ => None,
    }
}

pub async fn run(database: &Database, command: Document) -> anyhow::Result<Document> {
    let name = command.keys().next().cloned().unwrap_or_default();
    database.run_command(command).await.map_err(|error| explain(&name, database, &error))
}

pub async fn admin(client: &Client, command: Document) -> anyhow::Result<Document> {
    run(&client.database("admin"), command).await
}

/// Runs a command that returns a cursor. Unlike the driver's helpers, it inherits no read concern.
pub async fn list(database: &Database, command: Document) -> anyhow::Result<Vec<Document>> {
    let name = command.keys().next().cloned().unwrap_or_default();
    let all = async { database.run_cursor_command(command).await?.try_collect().await };
    all.await.map_err(|error| explain(&name, database, &error))
}

pub async fn status(client: &Client) -> anyhow::Result<Document> {
    admin(client, doc! { "serverStatus": 1 }).await
}

/// The server's connection limit. The reply has no field for it: `available` counts only the unused
/// connections.
pub fn connection_limit(status: &Document) -> Option<f64> {
    Some(status.number("connections.current")? + status.number("connections.available")?)
}

/// Each secondary of a `replSetGetStatus` reply, and its seconds behind the primary.
pub fn replication_lags(set: &Document) -> Vec<(&str, f64)> {
    let members = |state| set.documents("members").filter(move |it| it.text("stateStr") == state);
    let primary = members("PRIMARY").find_map(|it| it.number("optimeDate"));
    let lag = |member: &Document| Some((primary? - member.number("optimeDate")?).max(0.0) / 1e3);
    members("SECONDARY").filter_map(|member| Some((member.text("name"), lag(member)?))).collect()
}

/// Turns a driver error into one line. If a privilege is missing, it names the role to grant.
pub fn explain(command: &str, database: &Database, error: &Error) -> anyhow::Error {
    match &*error.kind {
        ErrorKind::Command(failure) if failure.code == UNAUTHORIZED => {
            let role = match database.name() {
                name if SYSTEM_DATABASES.contains(&name) => "clusterMonitor".to_owned(),
                name if name.starts_with("rushlane_tune") => {
                    "readWriteAnyDatabase and dbAdminAnyDatabase".to_owned()
                }
                name => format!("read on {name}, and clusterMonitor"),
            };
            anyhow!("this user may not run {command} on {}; grant it {role}", database.name())
        }
        ErrorKind::Command(failure) => anyhow!("{command}: {:.300}", failure.message),
        ErrorKind::ServerSelection { .. } => anyhow!(NO_PRIMARY),
        other => anyhow!("{command}: {:.300}", other.to_string()),
    }
}
