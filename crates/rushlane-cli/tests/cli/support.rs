//! Helpers that most tests share. They run the binary, start servers and send common requests.

use std::collections::BTreeMap;
use std::process::Command;

use futures_util::future::join_all;
use mongodb::bson::{Document, doc};
use rushlane_testkit::{Answer, Api, Server, Signal, TestStore};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub const BINARY: &str = env!("CARGO_BIN_EXE_rushlane");

/// Builds a command for the binary with an empty environment, so that the developer's own settings
/// cannot affect a test.
pub fn rushlane(store: &str, arguments: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().args(arguments.split_whitespace());
    if !store.is_empty() {
        command.env("RUSHLANE_STORE", store);
    }
    command
}

/// Returns a `PATH` on which a shell finds the binary as `rushlane`.
pub fn path_with_binary() -> String {
    let folder = std::path::Path::new(BINARY).parent().unwrap();
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

/// Starts a server whose request deadline is so long that a busy test machine causes no 503.
pub async fn serve(store: &str) -> Server {
    Server::start(&mut rushlane(store, "serve --max-wait 15s")).await
}

pub async fn two_instances(store: &TestStore) -> [Server; 2] {
    <[_; 2]>::from(tokio::join!(serve(&store.location), serve(&store.location)))
}

/// Stops a server gracefully, which checkpoints everything.
pub async fn stop(mut server: Server) {
    server.process.signal(Signal::SIGTERM);
    assert!(server.process.exit_status().await.success(), "{}", server.process.output());
}

#[derive(Debug)]
pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> CommandOutput {
    let output = tokio::task::block_in_place(|| command.output().unwrap());
    let text = |bytes| String::from_utf8(bytes).unwrap();
    CommandOutput {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl CommandOutput {
    /// Asserts the exit code, and parses stdout as JSON.
    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{self:?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts that the exit code is 2 and that stderr is a single line that contains `cause`.
    #[track_caller]
    pub fn could_not_run(&self, cause: &str) {
        let outcome = (self.code, self.stderr.lines().count(), self.stderr.contains(cause));
        assert_eq!(outcome, (2, 1, true), "{self:?}");
    }
}

/// Asserts that the store's only book verifies, and returns its report.
#[track_caller]
pub fn verified(store: &str) -> Value {
    run(&mut rushlane(store, "verify --json")).json(0)["books"][0].take()
}

/// Creates the sale `s`.
pub async fn create(api: &Api, sale: Value) {
    api.put("/v1/sales/s", sale).await.expect("201");
}

/// Creates the sale `s` with the item `x`, of which each buyer may have one.
pub async fn create_one_each(api: &Api, total: u64) {
    create(api, json!({ "items": [{ "sku": "x", "total": total, "per_user": 1 }] })).await;
}

/// Builds the body of a claim from pairs of SKU and quantity.
pub fn basket(user: &str, lines: &[(&str, u64)]) -> Value {
    let lines = lines.iter().map(|(sku, quantity)| json!({ "sku": sku, "quantity": quantity }));
    json!({ "user": user, "items": lines.collect::<Vec<_>>() })
}

/// Claims one `x` in the sale `s`.
pub async fn claim(api: &Api, id: impl ToString, user: impl ToString) -> Answer {
    let path = format!("/v1/sales/s/claims/{}", id.to_string());
    api.put(&path, basket(&user.to_string(), &[("x", 1)])).await
}

/// Sends one batch that claims one `x` for each number, which is both the id and the user. Returns
/// how often each status came back, such as `5 x 201, 3 x 409`.
pub async fn claim_batch(api: &Api, numbers: std::ops::Range<u32>) -> String {
    let claim = |it: u32| json!({ "id": it.to_string(), "user": it.to_string(), "items": [{ "sku": "x" }] });
    let body = json!({ "claims": numbers.map(claim).collect::<Vec<_>>() });
    let answer = api.post("/v1/sales/s/batch", body).await.expect("200");
    count_summaries(answer["results"].as_array().unwrap().iter().map(|it| it["status"].to_string()))
}

pub async fn item(api: &Api, sku: &str) -> Value {
    api.get(&format!("/v1/sales/s/items/{sku}")).await.expect("200")
}

/// Returns the stock of the item `x` as `available/held/sold`.
pub async fn stock(api: &Api) -> String {
    let item = item(api, "x").await;
    format!("{}/{}/{}", item["available"], item["held"], item["sold"])
}

/// Confirms or releases a claim in the sale `s`, with no body.
pub async fn settle(api: &Api, id: impl ToString, verb: &str) -> Answer {
    api.send("POST", &format!("/v1/sales/s/claims/{}/{verb}", id.to_string()), "").await
}

pub async fn patch(api: &Api, path: &str, tag: &str, edit: Value) -> Answer {
    api.with_header("if-match", tag).send("PATCH", path, edit.to_string()).await
}

/// Returns the types of the first 1,000 events of a book such as `sales/s`.
pub async fn event_types(api: &Api, book: &str) -> Vec<String> {
    let page = api.get(&format!("/v1/{book}/events?limit=1000")).await.expect("200");
    let events = page["data"].as_array().unwrap().iter();
    events.map(|event| event["type"].as_str().unwrap().to_owned()).collect()
}

/// Sends all requests at once, and counts their answers: `1 x 201, 63 x 409 limit_reached`.
pub async fn at_once(requests: impl Iterator<Item = impl Future<Output = Answer>>) -> String {
    count_summaries(join_all(requests).await.iter().map(Answer::summary))
}

fn count_summaries(summaries: impl Iterator<Item = String>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    summaries.for_each(|summary| *counts.entry(summary).or_default() += 1);
    counts
        .iter()
        .map(|(summary, count)| format!("{count} x {summary}"))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Changes the store directly, without Rushlane. It runs `sql` on SQLite and `command` on MongoDB.
pub async fn tamper(store: &TestStore, sql: &str, command: Document) {
    let changed = match store.database().await {
        Some(database) => {
            database.run_command(command).await.unwrap().get_i32("n").unwrap() as usize
        }
        None => rusqlite::Connection::open(&store.location).unwrap().execute(sql, []).unwrap(),
    };
    assert!(changed > 0, "{sql}");
}

/// Opens a connection and sends `text`.
pub async fn connect(api: &Api, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(api.url.trim_start_matches("http://")).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

/// Reads everything that the server sends until it closes the connection.
pub async fn until_closed(mut stream: TcpStream) -> String {
    let mut text = String::new();
    let read =
        tokio::time::timeout(std::time::Duration::from_secs(30), stream.read_to_string(&mut text));
    read.await.expect("the connection stayed open").unwrap();
    text
}

/// Waits until the server has a `rushlane_fault` metric of this kind, and returns its line.
pub async fn fault_metric(server: &Server, kind: &str) -> String {
    let label = format!(r#"kind="{kind}""#);
    rushlane_testkit::eventually(&label, async || {
        let text = server.get("/metrics").await.text;
        let is_wanted = |line: &&str| line.starts_with("rushlane_fault{") && line.contains(&label);
        text.lines().find(is_wanted).map(str::to_owned)
    })
    .await
}

/// Builds the command that relays the events of every book to a webhook.
pub fn relay_to(store: &str, receiver: &rushlane_testkit::Receiver) -> Command {
    let secret = "whsec_YSBzZWNyZXQgZm9yIHRoZSB0ZXN0cyBhbG9uZQ==";
    rushlane(store, &format!("relay --to {} --secret {secret}", receiver.url))
}

/// Whether exactly `count` entries of the store have this storage format.
pub async fn has_entries_of_format(store: &TestStore, format: i32, count: u64) -> bool {
    match store.database().await {
        Some(database) => {
            let journal = database.collection::<Document>("rushlane_journal");
            journal.count_documents(doc! { "format": format }).await.unwrap() == count
        }
        None => {
            let file = rusqlite::Connection::open(&store.location).unwrap();
            let sql = "SELECT count(*) = ? FROM journal WHERE format = ?";
            file.query_row(sql, (count.cast_signed(), format), |row| row.get(0)).unwrap()
        }
    }
}

/// A sampled W3C `traceparent` whose trace id ends in `number`.
pub fn traceparent(number: u64) -> String {
    format!("00-5eed{number:028x}-00000000000000a1-01")
}

/// The lines of a table, with one space between their cells.
pub fn words(table: &str) -> Vec<String> {
    table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}
