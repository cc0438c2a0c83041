//! The flags that say where `sale` and `ledger` find their books.

use std::path::PathBuf;

use anyhow::bail;

#[derive(clap::Args)]
#[command(next_help_heading = "Where the books are")]
pub struct ApiFlags {
    /// A running server, such as https://rushlane.internal:8711
    #[arg(
        long,
        global = true,
        env = "RUSHLANE_SERVER",
        hide_env_values = true,
        value_name = "URL"
    )]
    server: Option<String>,
    /// The server's API key. Prefer the variable, which other users of this machine cannot see
    #[arg(
        long,
        global = true,
        env = "RUSHLANE_API_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    pub(super) api_key: Option<String>,
    /// Trust only the authorities in this PEM file for the server's HTTPS [default: the system's]
    #[arg(long, global = true, env = "RUSHLANE_SERVER_CA_FILE", value_name = "FILE")]
    pub(super) ca_file: Option<PathBuf>,
    /// Work directly on a SQLite file or a MongoDB URI, which is safe beside running servers [default:
    /// rushlane.db]
    #[arg(long, global = true, env = "RUSHLANE_STORE", hide_env_values = true)]
    pub(super) store: Option<String>,
}

impl ApiFlags {
    pub fn of_store(store: String) -> Self {
        Self { server: None, api_key: None, ca_file: None, store: Some(store) }
    }

    /// The server's URL, unless the store is meant. A flag goes before the other one's variable.
    pub(super) fn server(&self) -> anyhow::Result<Option<&str>> {
        let (Some(server), Some(store)) = (&self.server, &self.store) else {
            return Ok(self.server.as_deref());
        };
        let is_from = |variable, value: &str| std::env::var(variable).is_ok_and(|it| it == value);
        match (is_from("RUSHLANE_SERVER", server), is_from("RUSHLANE_STORE", store)) {
            (false, true) => Ok(Some(server)),
            (true, false) => Ok(None),
            _ => bail!("both a server and a store are set; give only --server or only --store"),
        }
    }
}
