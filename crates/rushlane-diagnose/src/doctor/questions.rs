//! The input of an examination.

use std::time::Duration;

use mongodb::bson::Document;

/// The `appName` that the client must have, so that its own reads are not taken for the user's.
pub const APP_NAME: &str = "rushlane-doctor";

/// What to examine, and where the limits are.
pub struct Questions {
    /// The URI as the application uses it, for its options.
    pub uri: String,
    /// The same as a word for a shell, without a password.
    pub uri_for_shell: String,
    /// Without one, every database but the server's own.
    pub database: Option<String>,
    /// Collections, each with the fields that should identify a document.
    pub keys: Vec<(String, Vec<String>)>,
    /// Collections, each with a field that must not be negative.
    pub stocks: Vec<(String, String)>,
    /// Collections, each with a filter that the application runs often.
    pub filters: Vec<(String, Document)>,
    /// The application's instances, each with a pool.
    pub instances: u32,
    /// How long to watch the server at work.
    pub watch: Duration,
    /// The time for everything.
    pub time_limit: Duration,
    /// Replication lag beyond this is a finding.
    pub max_lag: Duration,
    /// So is a transaction that has been open for longer than this.
    pub max_transaction: Duration,
}
