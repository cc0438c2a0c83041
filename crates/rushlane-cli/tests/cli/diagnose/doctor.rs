//! `doctor`, `top` and `tune`, on real deployments.

mod collections;
mod deployment;
mod sharding;
mod top;
mod tune;

use std::path::Path;
use std::process::Command;

use mongodb::{Client, Database};
use rushlane_mongo::json;
use serde_json::Value;

use crate::support::*;

/// A deployment under examination, with the URI of a careful application.
struct Patient {
    uri: String,
    database: Database,
}

impl Patient {
    async fn new(uri: &str) -> Self {
        let database = Client::with_uri_str(uri).await.unwrap().database("shop");
        Self { uri: format!("{uri}&waitQueueTimeoutMS=1000"), database }
    }

    fn report(&self, flags: &str) -> Value {
        let watch = if flags.contains("--watch") { "" } else { "--watch 100ms" };
        let ran =
            run(&mut rushlane("", &format!("doctor --json {watch} {flags} --uri {}", self.uri)));
        let is_serious = ran.stdout.contains(r#""severity": "serious""#);
        ran.json(is_serious.into())
    }

    /// Asserts which findings there are, and returns them.
    #[track_caller]
    fn has(&self, flags: &str, codes: &str) -> Vec<Value> {
        let report = self.report(flags);
        let findings = report["findings"].as_array().unwrap().clone();
        let found: Vec<_> = findings.iter().map(|it| it["code"].as_str().unwrap()).collect();
        assert_eq!(found.join(" "), codes, "{report:#}");
        findings
    }

    /// Asserts the findings, follows their fixes as printed, and asserts that none is left.
    async fn is_cured_of(&mut self, flags: &str, codes: &str) -> Vec<Value> {
        let findings = self.has(flags, codes);
        for line in findings.iter().flat_map(|it| it["fix"].as_str().unwrap().lines()) {
            self.follow(line).await;
        }
        self.has(flags, "");
        findings
    }

    async fn follow(&mut self, fix: &str) {
        if let Some(call) = fix.strip_prefix("db.getSiblingDB(") {
            let (name, command) = call.split_once(").runCommand(").unwrap();
            let command = command.trim_start_matches("EJSON.deserialize(").trim_end_matches(')');
            let database =
                self.database.client().database(&serde_json::from_str::<String>(name).unwrap());
            let reply = database.run_command(json::document(command).unwrap()).await.unwrap();
            assert!(!reply.contains_key("writeErrors"), "{fix}: {reply}");
        } else if let Some(option) =
            fix.strip_prefix("set ").and_then(|it| it.strip_suffix(" in the URI"))
        {
            self.uri += &format!("&{option}");
        } else {
            let mut shell = Command::new("/bin/sh");
            shell.env("PATH", Path::new(BINARY).parent().unwrap());
            let ran = run(shell.args(["-c", fix]));
            assert_eq!(ran.code, 0, "{fix}: {ran:?}");
        }
    }
}

#[track_caller]
fn says(finding: &Value, evidence: &str) {
    assert!(finding["detail"].as_str().unwrap().contains(evidence), "{finding:#}");
}
