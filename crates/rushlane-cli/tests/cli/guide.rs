//! Runs docs/guide.md, with the real curl.

use std::process::Command;

use rushlane_testkit::{TestStore, on_both_stores};
use serde_json::Value;

use crate::support::*;

on_both_stores!(the_guide_does_what_it_shows);

/// The guide leaves fields out, and writes `…` for a value that differs from run to run.
fn shows(shown: &Value, real: &Value) -> bool {
    match (shown, real) {
        (Value::Object(shown), _) => shown.iter().all(|(name, it)| shows(it, &real[name])),
        (Value::Array(shown), Value::Array(real)) => {
            shown.len() == real.len() && shown.iter().zip(real).all(|(shown, it)| shows(shown, it))
        }
        _ => shown == real || shown == "…" && !real.is_null(),
    }
}

async fn the_guide_does_what_it_shows(store: TestStore) {
    let server = serve(&store.location).await;
    let guide = include_str!("../../../../docs/guide.md").replace("\\\n", "");
    let blocks = guide.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(steps.len() > 15);
    let path = path_with_binary();
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", &path).env("RUSHLANE_STORE", &store.location);
        let ran = run(shell.arg("-c").arg(command.replace("localhost:8711", &server.url)));
        let agrees = match serde_json::from_str::<Value>(shown) {
            Ok(shown) => shows(&shown, &ran.json(0)),
            Err(_) => {
                shown.trim().split('…').all(|part| ran.stdout.replace('\r', "").contains(part))
            }
        };
        assert!(agrees && ran.code == 0, "{step}\n{ran:?}");
    }
}
