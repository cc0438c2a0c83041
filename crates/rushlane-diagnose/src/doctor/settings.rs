//! The input of an examination.

use std::time::Duration;

use mongodb::bson::Document;

/// The `appName` that the client must use, so that doctor can tell its own reads from the
/// application's.
pub const APP_NAME: &str = "rushlane-doctor";

/// What to examine, and the thresholds for findings.
pub struct Settings {
    /// The URI as the application uses it. Its options are examined too.
    pub uri: String,
    /// How to write that URI in a suggested shell command: quoted, and without a password.
    pub uri_for_shell: String,
    /// The database to examine. `None` means all but MongoDB's system databases.
    pub database: Option<String>,
    /// Collections, each with the fields that should identify a document.
    pub keys: Vec<(String, Vec<String>)>,
    /// Collections, each with a field that must not be negative.
    pub stocks: Vec<(String, String)>,
    /// Collections, each with a filter that the application runs often.
    pub filters: Vec<(String, Document)>,
    /// The number of application instances. Each has its own connection pool.
    pub instances: u32,
    /// How long to observe the server's operations and write conflicts.
    pub watch: Duration,
    /// The time limit for the whole examination.
    pub time_limit: Duration,
    /// Replication lag beyond this is a finding.
    pub max_lag: Duration,
    /// A transaction that has been open for longer than this is a finding.
    pub max_transaction: Duration,
}
