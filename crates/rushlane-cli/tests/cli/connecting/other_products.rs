//! Servers that speak MongoDB's protocol without its guarantees. A mock stands in for them.

use std::sync::Arc;

use mongodb::bson::{Document, Timestamp, doc};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::SERVE;
use crate::support::*;

/// The mock's error message for a command that it does not know, which includes every write.
const NO_WRITES: &str = "the mock takes no writes";
const OP_MSG: u32 = 2_013;

/// Changes the reply that MongoDB would give to a command.
type Quirk = fn(command: &Document, reply: &mut Document);

/// A mock that looks like an empty deployment behind a `mongos` router.
struct Mock {
    uri: String,
    /// The names of the commands that the mock received and did not know.
    unknown: Arc<Mutex<Vec<String>>>,
    _accepting: JoinSet<()>,
}

impl Mock {
    async fn start(quirk: Quirk) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("mongodb://{}/shop", listener.local_addr().unwrap());
        let (unknown, mut accepting) = (Arc::default(), JoinSet::new());
        let shared = Arc::clone(&unknown);
        accepting.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(serve_connection(stream, quirk, Arc::clone(&shared)));
            }
        });
        Self { uri, unknown, _accepting: accepting }
    }
}

async fn serve_connection(
    mut stream: TcpStream,
    quirk: Quirk,
    unknown: Arc<Mutex<Vec<String>>>,
) -> std::io::Result<()> {
    loop {
        let (length, id) = (stream.read_u32_le().await?, stream.read_u32_le().await?);
        let mut rest = vec![0; length as usize - 8];
        stream.read_exact(&mut rest).await?;
        // The rest of the header, the flags and the section's kind come before the command.
        let command = Document::from_reader(&rest[13..]).unwrap();
        let mut reply = reply_to(&command).unwrap_or_else(|| {
            unknown.lock().extend(command.keys().next().cloned());
            error_reply(NO_WRITES)
        });
        quirk(&command, &mut reply);
        let body = reply.to_vec().unwrap();
        let header = [body.len() as u32 + 21, 0, id, OP_MSG, 0].map(u32::to_le_bytes);
        stream.write_all(&[header.as_flattened(), &[0], &body].concat()).await?;
    }
}

fn reply_to(command: &Document) -> Option<Document> {
    let mut reply = match command.keys().next()?.as_str() {
        "hello" | "isMaster" => doc! {
            "isWritablePrimary": true, "ismaster": true, "msg": "isdbgrid", "minWireVersion": 0,
            "maxWireVersion": 21, "maxBsonObjectSize": 16 << 20, "maxMessageSizeBytes": 48_000_000,
            "maxWriteBatchSize": 100_000,
        },
        "buildInfo" => doc! { "version": "7.0.0" },
        "find" if !["", "linearizable", "majority"].contains(&read_concern_level(command)) => {
            return Some(error_reply("no such level"));
        }
        "find" | "listCollections" => empty_cursor(),
        _ => return None,
    };
    reply.extend(doc! { "ok": 1, "operationTime": Timestamp { time: 1, increment: 1 } });
    Some(reply)
}

fn read_concern_level(command: &Document) -> &str {
    command.get_document("readConcern").and_then(|it| it.get_str("level")).unwrap_or_default()
}

fn empty_cursor() -> Document {
    doc! { "cursor": { "id": 0_i64, "ns": "shop.any", "firstBatch": [] }, "ok": 1 }
}

fn error_reply(message: &str) -> Document {
    doc! { "ok": 0, "code": 303, "errmsg": message }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_without_the_guarantees_is_refused_before_any_write() {
    let cases: [(Quirk, &str); 8] = [
        (|_, reply| _ = reply.insert("_t", "IsMasterResponse"), "on Azure Cosmos DB"),
        (
            |_, reply| _ = reply.insert("internal", doc! { "documentdb_versions": ["1.0"] }),
            "on DocumentDB",
        ),
        (
            |command, reply| {
                // FerretDB looks like a standalone server here. The error must still name FerretDB.
                reply.remove("msg");
                reply.extend(
                    command.get("buildInfo").map(|_| ("ferretdbVersion".to_owned(), "v1".into())),
                );
            },
            "on FerretDB",
        ),
        (
            |command, reply| {
                reply.extend(
                    command.get("buildInfo").map(|_| ("ferretdb".to_owned(), doc! {}.into())),
                )
            },
            "on FerretDB",
        ),
        (
            |command, reply| {
                if read_concern_level(command) == "linearizable" {
                    *reply = error_reply("not supported");
                }
            },
            "refuses a linearizable read: not supported",
        ),
        (
            |command, reply| {
                if command.contains_key("find") {
                    reply.extend(empty_cursor());
                }
            },
            "ignores read concerns",
        ),
        (|_, reply| _ = reply.remove("operationTime"), "no causal reads"),
        (
            |command, reply| {
                if command.to_string().contains("afterClusterTime") {
                    *reply = error_reply("not supported");
                }
            },
            "refuses a causal read",
        ),
    ];
    for (quirk, cause) in cases {
        let mock = Mock::start(quirk).await;
        let output = run(&mut rushlane(&mock.uri, SERVE));
        output.could_not_run(cause);
        output.could_not_run("keep them on MongoDB");
        assert_eq!(*mock.unknown.lock(), [""; 0], "{cause}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_timeout_is_not_taken_for_a_missing_guarantee_and_verify_only_warns() {
    let times_out: Quirk = |command, reply| {
        if read_concern_level(command) == "linearizable" {
            *reply = doc! { "ok": 0, "code": 50, "errmsg": "operation exceeded time limit" };
        }
    };
    for quirk in [|_: &Document, _: &mut Document| {}, times_out] {
        let mock = Mock::start(quirk).await;
        run(&mut rushlane(&mock.uri, SERVE)).could_not_run(NO_WRITES);
    }
    let cosmos = Mock::start(|_, reply| _ = reply.insert("_t", "IsMasterResponse")).await;
    let output = run(&mut rushlane(&cosmos.uri, "verify"));
    let lines: Vec<_> = output.stderr.lines().collect();
    assert!(lines[0].contains("WARN") && lines[0].contains("Cosmos DB"), "{output:?}");
    assert!(lines[1].contains("is not a Rushlane store"), "{output:?}");
}
