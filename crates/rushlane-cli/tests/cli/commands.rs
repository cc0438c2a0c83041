//! `demo`, `bench`, `completions`, the example config file, and the errors of commands that cannot
//! run.

use std::fs;

use rushlane_testkit::{Server, TestStore, free_port, on_both_stores};
use serde_json::json;

use crate::support::*;

on_both_stores!(the_benchmark_audits_its_run_and_cleans_up);

#[tokio::test(flavor = "multi_thread")]
async fn the_demo_sells_exactly_100_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(rushlane("", "demo").current_dir(&folder).env("TMPDIR", folder.path()));
    assert!(
        output.code == 0 && output.stdout.contains("balance: 100 of 100 bottles sold"),
        "{output:?}"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

async fn the_benchmark_audits_its_run_and_cleans_up(store: TestStore) {
    let arguments =
        "bench --json --buyers 4 --stock 30 --claims 100 --duration 60s --compare-duration 60s";
    let report = run(&mut rushlane(&store.location, arguments)).json(0);
    let rows = report["results"].as_array().unwrap();
    for row in rows.iter().filter(|row| row["method"] != "read-then-write") {
        assert_eq!(
            json!([row["wins"], row["oversold"], row["leaked"]]),
            json!([30, 0, 0]),
            "{row}"
        );
    }
    assert_eq!(rows[0]["refusals"], 70);
    run_the_other_workloads(&store);
    if let Some(database) = store.database().await {
        assert_eq!(rows.len(), 6);
        for workload in ["import", "bulk"] {
            let arguments = format!("bench --json --rows 500 --workload {workload} --compare");
            let steps = &run(&mut rushlane(&store.location, &arguments)).json(0)["results"];
            assert_eq!(json!([steps[0]["rows"], steps[1]["is_right"]]), json!([500, true]));
        }
        let names = database.client().list_database_names().await.unwrap();
        assert!(!names.iter().any(|name| name.contains("bench") || name == database.name()));
    } else {
        let folder = std::path::Path::new(&store.location).parent().unwrap();
        assert_eq!((rows.len(), fs::read_dir(folder).unwrap().count()), (1, 0));
    }
}

fn run_the_other_workloads(store: &TestStore) {
    for (workload, wins) in [
        ("holds --compare", 30),
        ("codes --compare", 30),
        ("claims --skus 2", 60),
        ("transfers", 90),
    ] {
        let arguments = format!(
            "bench --json --buyers 4 --stock 30 --claims 90 --duration 60s --compare-duration 60s \
             --workload {workload}"
        );
        let report = run(&mut rushlane(&store.location, &arguments)).json(0);
        for row in report["results"].as_array().unwrap() {
            let tried = row["wins"].as_u64().unwrap() + row["given_up"].as_u64().unwrap();
            assert_eq!(json!([tried, row["problems"]]), json!([wins, []]), "{row}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_benchmark_loads_a_server_at_a_fixed_rate() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    for batch in [1, 10] {
        let arguments = format!(
            "bench --json --server {} --buyers 5 --stock 150 --rate 400 --claims 200 --duration 60s --batch {batch}",
            server.url
        );
        let row = &run(&mut rushlane("", &arguments)).json(0)["results"][0];
        assert_eq!(json!([row["wins"], row["refusals"]]), json!([150, 50]));
        // At this rate, the last claim is not sent before 0.475 s.
        assert!(row["seconds"].as_f64().unwrap() >= 0.475);
    }
    let no_server = format!("bench --server http://127.0.0.1:{}", free_port());
    run(&mut rushlane("", &no_server)).could_not_run("cannot reach the server");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_that_cannot_run_says_why_in_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    fs::write(path("notes.txt"), "notes ".repeat(500)).unwrap();
    fs::write(path("tiny"), "x").unwrap();
    rusqlite::Connection::open(path("app.db")).unwrap().execute("CREATE TABLE t (a)", []).unwrap();
    let serve = "serve --listen 127.0.0.1:0";
    for name in ["notes.txt", "tiny", "app.db"] {
        let before = fs::read(path(name)).unwrap();
        run(&mut rushlane(&path(name), serve)).could_not_run("is not a Rushlane store");
        assert_eq!(fs::read(path(name)).unwrap(), before);
    }

    let running = Server::start(&mut rushlane(&path("running.db"), "serve")).await;
    let busy = format!("serve --listen {}", running.url.trim_start_matches("http://"));
    let unreachable =
        format!("mongodb://u:hunter2@127.0.0.1:{}/?serverSelectionTimeoutMS=200", free_port());
    for (store, arguments, cause) in [
        (&*path("new.db"), &*busy, "in use"),
        (&path("new.db"), "verify", "cannot open"),
        (&path("no/such/folder.db"), serve, "cannot open"),
        (&unreachable, serve, "Connection refused"),
        (&unreachable, "demo", "Connection refused"),
        ("mongo://u:hunter2@127.0.0.1", serve, "mongodb://"),
        ("mongo://u:hunter2@127.0.0.1", "bench", "mongodb://"),
        ("127.0.0.1:27017", "demo", "mongodb://"),
        ("mongodb://u:hunter2@x@127.0.0.1", serve, "%40"),
        (":memory:", serve, "path of a file"),
    ] {
        let output = run(rushlane(store, arguments).current_dir(&folder));
        output.could_not_run(cause);
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
    assert!(!fs::exists(path("new.db")).unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn completions_name_every_command() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let output = run(&mut rushlane("", &format!("completions {shell}")));
        assert!(
            output.code == 0
                && ["doctor", "consume", "replay-from"].iter().all(|it| output.stdout.contains(it)),
            "{shell}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_annotated_config_file_works_once_its_secrets_are_set() {
    let (store, config) = (TestStore::mongodb().await, tempfile::NamedTempFile::new().unwrap());
    let (text, secret) = (include_str!("../../../../deploy/rushlane.toml"), "A".repeat(32));
    let mut serve = rushlane(&store.location, "serve --max-wait 15s --config");
    serve.arg(config.path());
    fs::write(&config, text).unwrap();
    run(&mut serve).could_not_run("its secret must be");
    let text = text
        .replace("CHANGE-ME", &secret)
        .replace("mongodb://127.0.0.1:27017/shop", &store.location);
    fs::write(&config, text.replace("8080", &free_port().to_string())).unwrap();
    let server = Server::start(&mut serve).await;
    let metrics =
        server.with_header("authorization", &format!("Bearer {secret}")).get("/metrics").await;
    assert!(metrics.text.contains(r#"relay="orders""#));
}
