//! A running `rushlane serve`.

use std::ops::Deref;
use std::process::Command;

use serde_json::Value;

use crate::api::Api;
use crate::process::Process;
use crate::wait::eventually;

/// The server's process. It dereferences to an [`Api`] client for that server.
pub struct Server {
    /// The process.
    pub process: Process,
    api: Api,
}

impl Server {
    /// Runs a `serve` command, on any free port unless it names one, and waits until it listens.
    pub async fn start(command: &mut Command) -> Self {
        let mut process = Process::spawn(command.env("RUSHLANE_LISTEN", "127.0.0.1:0"));
        let url = eventually("the server to listen", async || {
            process.assert_running();
            let output = process.output();
            let mut logs =
                output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            logs.find_map(|log| log["url"].as_str().map(str::to_owned))
        });
        let api = Api::new(&url.await);
        Self { process, api }
    }
}

impl Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
