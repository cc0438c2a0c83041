//! Backs up and restores a store under load, with the commands in docs/deployment.md.

use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use mongodb::bson::{Document, doc};
use rushlane_testkit::{Api, Cluster, Server};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::sleep;

use super::audit::{by_id, read_all};
use super::harness::lock_machine;
use super::load::Load;
use super::orders::{Book, Order};
use super::relay::Relay;
use crate::support::{path_with_binary, run, rushlane, stop, verified};

const ONE_DATABASE: &str = "A sharded cluster, or one database";

/// One section of the guide, and the folder in which its commands run.
struct Procedure {
    backup: &'static str,
    restore: &'static str,
    folder: TempDir,
}

/// The address of a store.
struct Location {
    store: String,
    /// The deployment's URI without a database, if it is MongoDB.
    deployment: String,
}

impl Location {
    fn of(cluster: &Cluster) -> Self {
        Self { store: cluster.uri("shop"), deployment: cluster.uri("") }
    }
}

impl Procedure {
    fn under(heading: &str) -> Self {
        let guide = include_str!("../../../../../docs/deployment.md");
        let (_, section) = guide.split_once(&format!("\n### {heading}\n")).unwrap();
        let section = section.split("\n##").next().unwrap();
        let blocks = section.split("```sh\n").skip(1).map(|it| it.split("```").next().unwrap());
        let [backup, restore] = Vec::from_iter(blocks).try_into().unwrap();
        Self { backup, restore, folder: TempDir::new().unwrap() }
    }

    /// Backs up `old` under load, restores it to `new`, and checks the restored data.
    async fn check(&self, old: &Location, new: &Location) {
        let relay = Relay::start().await;
        let mut server = serve_with(&old.store, &relay).await;
        let api: Api = server.clone();
        let load = Load::start([&api]).await;
        load.wait_for_more_wins().await;
        let acknowledged = load.acknowledged();
        let backup = tokio::task::spawn_blocking(self.shell(self.backup, old));
        // New books are also created while the backup runs.
        for number in (0..).take_while(|_| !backup.is_finished()) {
            api.put(&format!("/v1/sales/new-{number}"), json!({ "items": [] })).await.expect("201");
            sleep(Duration::from_millis(50)).await;
        }
        backup.await.unwrap();
        // These orders come after the backup, so the restored store does not have them.
        load.wait_for_more_wins().await;
        load.stop().await;
        let originals =
            join_all(Book::ALL.map(async |it| read_all(&api, &it.events_path()).await)).await;
        // Killing the server leaves SQLite's write-ahead log on disk, which the restore must cope
        // with.
        server.process.kill();

        self.shell(self.restore, new)();
        let report = run(&mut rushlane(&new.store, "verify --json")).json(0);
        let server = serve_with(&new.store, &relay).await;
        for (book, original) in Book::ALL.into_iter().zip(originals) {
            let mut books = report["books"].as_array().unwrap().iter();
            let head = &books.find(|it| it["book"] == book.name()).unwrap()["entries"];
            // The new instance appends entries at once, because holds expire. Those are left out
            // here.
            let mut restored = read_all(&server, &book.events_path()).await;
            restored.retain(|event| Some(entry_number(event)) <= head.as_u64());
            assert!(original.starts_with(&restored) && restored.len() < original.len());
            let events = by_id(book, &restored);
            for (order, state) in acknowledged.iter().filter(|(order, _)| order.book == book) {
                let mut events = events.get(&*order.number.to_string()).into_iter().flatten();
                assert!(events.any(|it| it["data"]["state"] == *state), "{order:?} is not {state}");
            }

            // The book accepts orders again, and the relay continues from its restored position.
            let order = Order { book, number: 1_000_000_001 };
            let won = server.put(&order.path(), order.request()).await.expect("201");
            let is_win = |it: &Value| it["book"] == book.name() && it["data"]["id"] == won["id"];
            relay.wait_for(is_win).await;
        }
        stop(server).await;
        verified(&new.store);
    }

    /// Returns a closure that runs `script`, and panics unless each of its commands succeeds.
    fn shell(&self, script: &str, location: &Location) -> impl FnOnce() + use<> {
        let mut shell = Command::new("sh");
        shell.args(["-euc", script]).current_dir(&self.folder).env_clear();
        shell.env("PATH", path_with_binary()).env("RUSHLANE_STORE", &location.store);
        shell.env("DEPLOYMENT", &location.deployment);
        move || {
            let output = run(&mut shell);
            assert_eq!(output.code, 0, "{output:?}");
        }
    }
}

/// Starts a server with the relay, and with a request deadline so long that a busy test machine
/// causes no 503.
async fn serve_with(store: &str, relay: &Relay) -> Server {
    Server::start(rushlane(store, "serve --max-wait 15s --config").arg(relay.config.path())).await
}

fn entry_number(event: &Value) -> u64 {
    event["id"].as_str().unwrap().split('-').next().unwrap().parse().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs sqlite3: run scripts/test"]
async fn sqlite3_backs_up_a_file() {
    let _lock = lock_machine().await;
    let procedure = Procedure::under("A SQLite file");
    let store = procedure.folder.path().join("rushlane.db").display().to_string();
    let location = Location { store, deployment: String::new() };
    procedure.check(&location, &location).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and mongodump: run scripts/test"]
async fn mongodump_backs_up_a_replica_set() {
    let _lock = lock_machine().await;
    let (old, new) = tokio::join!(Cluster::replica_set(1), Cluster::replica_set(1));
    Procedure::under("A replica set").check(&Location::of(&old), &Location::of(&new)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and mongodump: run scripts/test"]
async fn mongodump_backs_up_one_database_of_a_replica_set() {
    let _lock = lock_machine().await;
    let (old, new) = tokio::join!(Cluster::replica_set(1), Cluster::replica_set(1));
    Procedure::under(ONE_DATABASE).check(&Location::of(&old), &Location::of(&new)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and mongodump: run scripts/test"]
async fn mongodump_backs_up_a_sharded_cluster() {
    let _lock = lock_machine().await;
    let (old, new) = tokio::join!(Cluster::sharded(), Cluster::sharded());
    Procedure::under(ONE_DATABASE).check(&Location::of(&old), &Location::of(&new)).await;
    let collections = new.database("config").await.collection::<Document>("collections");
    let journal = doc! { "_id": "shop.rushlane_journal", "key": { "book": "hashed" } };
    assert_eq!(collections.count_documents(journal).await.unwrap(), 1);

    // The dump of the journal is free of gaps only if its query uses the index on book and number.
    let (_, query) = Procedure::under(ONE_DATABASE).backup.split_once("--query '").unwrap();
    let filter: Document = serde_json::from_str(query.split('\'').next().unwrap()).unwrap();
    let find = doc! { "find": "rushlane_journal", "filter": filter };
    let explain = doc! { "explain": find, "verbosity": "queryPlanner" };
    let plan = json!(old.database("shop").await.run_command(explain).await.unwrap());
    let shards = plan["queryPlanner"]["winningPlan"]["shards"].as_array().unwrap();
    assert_eq!(shards.len(), 2, "{plan}");
    for shard in shards {
        assert!(shard["winningPlan"].to_string().contains(r#""book_1_n_1""#), "{plan}");
        assert_eq!(shard["rejectedPlans"], json!([]));
    }
}
