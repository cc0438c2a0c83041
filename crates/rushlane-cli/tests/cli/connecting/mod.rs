//! Reaching a deployment, and what is checked before anything is written to it.

mod certificates;
mod other_products;
mod roles;

use futures_util::TryStreamExt;
use mongodb::bson::{Document, doc};
use rushlane_testkit::{Cluster, Node, Server, free_port};
use tempfile::TempDir;

use crate::support::*;

const SERVE: &str = "serve --listen 127.0.0.1:0";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn tls_trusts_the_systems_authorities_unless_the_uri_names_its_own() {
    let cluster = Cluster::secured().await;
    let named = cluster.uri("shop");
    let (unnamed, authority) = named.split_once("&tlsCAFile=").unwrap();
    let server = Server::start(rushlane(unnamed, "serve").env("SSL_CERT_FILE", authority)).await;
    create_one_each(&server, 1).await;

    let empty = tempfile::NamedTempFile::new().unwrap();
    let verify = |uri: &str| run(rushlane(uri, "verify --json").env("SSL_CERT_FILE", empty.path()));
    verify(&named).json(0);
    verify(&format!("{unnamed}&serverSelectionTimeoutMS=1000")).could_not_run("with tlsCAFile");
}

#[tokio::test(flavor = "multi_thread")]
async fn ignored_options_are_named_also_when_connecting_fails() {
    let options = "serverSelectionTimeoutMS=100&tlsAllowInvalidHostnames=true&compressors=lz4";
    let uri = format!("mongodb://u:hunter2@127.0.0.1:{}/?{options}", free_port());
    let ran = run(&mut rushlane(&uri, "verify"));
    let expected = ["ignoring tlsAllowInvalidHostnames", "ignoring compressors", "cannot reach"];
    let said = ran.stderr.lines().zip(expected).filter(|(line, text)| line.contains(text));
    assert!(ran.code == 2 && said.count() == 3 && !ran.stderr.contains("hunter2"), "{ran:?}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_server_receives_traffic_in_the_compressor_that_the_uri_asks_for() {
    let cluster = Cluster::replica_set(1).await;
    let folder = TempDir::new().unwrap();
    let row = |k, bytes| format!("{k},{}\n", "x".repeat(bytes));
    let file = folder.path().join("rows.csv");
    std::fs::write(&file, format!("k,v\n{}{}", row(1, 1 << 20), row(2, 9))).unwrap();
    let received = async |compressor: &str| {
        let status = cluster.nodes[0].admin(doc! { "serverStatus": 1 }).await.unwrap();
        let path = ["network", "compression", compressor, "decompressor"];
        let counts = path.iter().fold(&status, |it, name| it.get_document(name).unwrap());
        ["bytesIn", "bytesOut"].map(|name| counts.get_i64(name).unwrap())
    };
    for compressor in ["snappy", "zlib", "zstd"] {
        let uri = format!(
            "{}&compressors=lz4,{compressor}&zlibCompressionLevel=1",
            cluster.uri(compressor)
        );
        let before = received(compressor).await;
        let mut import = rushlane("", "import --key k --json");
        assert_eq!(run(import.arg(&file).env("RUSHLANE_URI", &uri)).json(0)["inserted"], 2);
        let imported = received(compressor).await;
        let (sent, unpacked) = (imported[0] - before[0], imported[1] - before[1]);
        assert!(unpacked > 1 << 20 && sent < unpacked / 10, "{compressor}: {sent} {unpacked}");

        let server = serve(&uri).await;
        create_one_each(&server, 1).await;
        claim(&server, 1, 1).await.expect("201");
        assert!(received(compressor).await[1] > imported[1]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn the_servers_own_databases_get_no_new_books_but_keep_their_old_ones() {
    let cluster = Cluster::replica_set(1).await;
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("rows.csv"), "k\n1\n").unwrap();
    let import = |database, flags: &str| {
        let mut import = rushlane("", &format!("import rows.csv --json {flags}"));
        run(import.env("RUSHLANE_URI", cluster.uri(database)).current_dir(&folder))
    };
    for name in ["admin", "config", "local"] {
        run(&mut rushlane(&cluster.uri(name), SERVE)).could_not_run("/rushlane?authSource=admin");
        import(name, "").could_not_run("name yours with --db");
        let names = cluster.database(name).await.list_collection_names().await.unwrap();
        assert!(!names.iter().any(|it| it.starts_with("rushlane") || it == "rows"), "{names:?}");
    }
    for flags in ["--db shop", "--db admin", ""] {
        import("admin", flags).json(0);
    }

    let server = serve(&cluster.uri("shop")).await;
    create_one_each(&server, 2).await;
    claim(&server, 1, 1).await.expect("201");
    stop(server).await;
    let journal =
        async |name| cluster.database(name).await.collection::<Document>("rushlane_journal");
    let entries: Vec<_> =
        journal("shop").await.find(doc! {}).await.unwrap().try_collect().await.unwrap();
    journal("admin").await.insert_many(entries).await.unwrap();
    let server = serve(&cluster.uri("admin")).await;
    claim(&server, 2, 2).await.expect("201");
    assert_eq!(stock(&server).await, "0/0/2");
    assert!(server.process.output().contains("MongoDB's own database"));
    stop(server).await;
    verified(&cluster.uri("admin"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_replica_set_that_cannot_be_used_gets_its_reason() {
    let verify = |host: &str, set: &str| {
        let uri = format!("mongodb://{host}/?replicaSet={set}&serverSelectionTimeoutMS=2000");
        run(&mut rushlane(&uri, "verify"))
    };
    let mut node = Node::mongod(&["--replSet", "rs0"]);
    node.ready().await;
    verify(&node.host, "rs0").could_not_run("not initiated");

    let cluster = Cluster::replica_set(1).await;
    verify(&cluster.nodes[0].host, "another").could_not_run("check replicaSet");
}
