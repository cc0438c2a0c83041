//! `serve --memory`.

use std::fs;

use rushlane_testkit::{Server, TestStore};

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn the_flag_wins_over_the_config_file_and_the_size_is_logged_and_used() {
    let mut lag_ratios = Vec::new();
    for (flag, logged) in [("", "128.0 MiB"), ("--memory 2GiB", "2.0 GiB")] {
        let store = TestStore::sqlite();
        let file = format!("{}.toml", store.location);
        fs::write(&file, "memory = '128MiB'").unwrap();
        let mut command = rushlane(&store.location, &format!("serve --max-wait 15s {flag}"));
        let server = Server::start(command.arg("--config").arg(&file)).await;
        let log = server.process.output();
        assert!(log.contains(&format!(r#""memory":"{logged}""#)), "{log}");

        // This index blocks the checkpoint, so that the claims stay in its lag.
        let index = "CREATE UNIQUE INDEX blocks ON claims (record ->> 'state')";
        rusqlite::Connection::open(&store.location).unwrap().execute_batch(index).unwrap();
        create_one_each(&server, 200).await;
        assert_eq!(claim_batch(&server, 0..200).await, "200 x 201");
        let metrics = server.get("/metrics").await.text;
        let ratio =
            metrics.lines().find_map(|it| it.strip_prefix("rushlane_checkpoint_lag_ratio "));
        lag_ratios.push(ratio.unwrap().parse::<f64>().unwrap());
    }
    assert_eq!((lag_ratios[0] / lag_ratios[1]).round(), 16.0, "{lag_ratios:?}");
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_size_beyond_the_machine_gets_a_warning() {
    for (size, is_warned) in [("64MiB", false), ("100TiB", true)] {
        let store = TestStore::sqlite();
        let server = Server::start(rushlane(&store.location, "serve --memory").arg(size)).await;
        assert_eq!(server.process.output().contains("more than this process can use"), is_warned);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_size_that_is_malformed_or_too_small_is_refused() {
    let store = TestStore::sqlite();
    let serve = |flags| rushlane(&store.location, &format!("serve --listen 127.0.0.1:0 {flags}"));
    run(&mut serve("--memory 63MiB")).could_not_run("memory size must be at least 64MiB");
    run(serve("").env("RUSHLANE_MEMORY", "2048")).could_not_run("not 2048 bytes");
    let output = run(&mut serve("--memory lots"));
    assert!(output.code == 2 && output.stderr.contains("such as 512MiB or 2GiB"), "{output:?}");
    let file = format!("{}.toml", store.location);
    fs::write(&file, "memory = '2 gallons'").unwrap();
    run(serve("--config").arg(&file)).could_not_run("line 1: expected a size with its unit");
}
