//! `rushlane sale`, through a server and directly on a store.

use rushlane_testkit::{Server, TestStore, free_port, on_both_stores};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

on_both_stores!(a_sale_is_run_from_creation_to_its_close);

/// Runs `rushlane sale` in a folder of its own.
struct Terminal(TempDir, String);

impl Terminal {
    fn new(place: String) -> Self {
        Self(TempDir::new().unwrap(), place)
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, arguments: &str) -> CommandOutput {
        run(rushlane("", &format!("sale {arguments} {}", self.1)).current_dir(&self.0))
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).json(0)
    }
}

async fn a_sale_is_run_from_creation_to_its_close(store: TestStore) {
    let server = serve(&store.location).await;
    let [remote, direct] =
        [format!("--server {}", server.url), format!("--store {}", store.location)]
            .map(Terminal::new);
    let create = "create s --item x=5 --item 茅台/a=b=0 --timezone Asia/Shanghai --starts-at 2020-11-11 --hold 15m --limits 2:user:day";
    let created = remote.run(create);
    assert!(
        created.stdout.starts_with("Created the sale s")
            && created.stderr.contains("is in the past"),
        "{created:?}"
    );
    assert!(direct.run(create).stdout.contains("exists already. Nothing was changed."));
    direct.run("create s --item x=6").could_not_run("already exists");
    let sale = server.get("/v1/sales/s").await.expect("200");
    assert_eq!(
        json!([sale["starts_at"], sale["hold_seconds"], sale["limits"]]),
        json!(["2020-11-10T16:00:00Z", 900, [{ "max": 2, "by": "user", "period": "day" }]])
    );
    claim(&server, 1, 1).await.expect("201");

    for terminal in [&remote, &direct] {
        terminal.json("restock s x=10 --id once");
    }
    direct.json("restock s x=-3");
    assert_eq!(stock(&server).await, "11/1/0");
    assert_eq!(
        remote.json("restock s x=1 --at 2099-01-01T08:00")["adjustment"]["at"],
        "2099-01-01T00:00:00Z"
    );
    assert_eq!(
        words(&direct.run("list").stdout)[1],
        "s open 2020-11-11 00:00:00 +08:00 - 2 11 1 0"
    );
    assert_eq!(
        words(&remote.run("show s --sold-out").stdout).last().unwrap(),
        "茅台/a=b open 0 0 0 0 0 - -"
    );

    let edited = direct
        .json("edit s --hold none --limits none --ends-at 2099-01-01 --item y=1 --if-version 1");
    assert_eq!(
        json!([
            edited["sale"]["hold_seconds"],
            edited["sale"]["limits"],
            edited["sale"]["ends_at"],
            edited["added"]
        ]),
        json!([null, null, "2098-12-31T16:00:00Z", 1])
    );
    remote.run("edit s --per-user 1 --if-version 1").could_not_run("version_mismatch");
    assert_eq!(remote.json("edit s --sku 茅台/a=b --low-stock 2")["low_stock"], 2);
    for (command, summary) in [
        ("pause s --sku x", "409 paused"),
        ("resume s --sku x", "201"),
        ("pause s", "409 paused"),
        ("close s", "409 closed"),
    ] {
        remote.json(command);
        claim(&server, command.replace(' ', ""), "u").await.expect(summary);
    }
    direct.run("resume s").could_not_run("is closed");
    assert_eq!(direct.json("list --state closed")[0]["totals"]["items"], 3);
    assert_eq!(direct.json("resume s --reopen")["state"], "open");
    stop(server).await;
    verified(&store.location);
}

#[tokio::test(flavor = "multi_thread")]
async fn items_and_codes_come_from_spreadsheets_and_a_bad_row_changes_nothing() {
    let terminal = Terminal::new(String::new());
    terminal.save("bad.csv", "sku,total\na,1\nb,many\n");
    let refused = terminal.run("create s --items bad.csv");
    assert!(
        refused.code == 2 && refused.stderr.contains("bad.csv, line 3: total must be"),
        "{refused:?}"
    );
    let plain = String::from_iter((0..1_200).map(|it| format!("a{it},1,\n")));
    let bundle = r#"bundle,1,"[{""sku"":""typo"",""quantity"":1}]""#;
    terminal.save("uses.csv", format!("sku,total,uses\n{plain}{bundle}\n"));
    terminal.run("create s --items uses.csv").could_not_run("no item \"typo\"");
    let backwards = "--starts-at 2099-01-02T00:00Z --ends-at 2099-01-01T00:00Z";
    terminal.run(&format!("create s --item a=1 {backwards} --dry-run")).could_not_run("ends_at");
    terminal.run("list").could_not_run("rushlane.db");
    assert_eq!(terminal.json("create s --item a=1 --hold 2d --dry-run")["hold_seconds"], 172_800);
    let shown = terminal.run("create s --item a\u{202e}b=1 --dry-run").stdout;
    assert!(shown.contains("a b"), "{shown}");

    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["商品编码", "库存", "名称"]).unwrap();
    for row in 1..=2_500 {
        sheet
            .write(row, 0, 6_901_234_560_000.0 + f64::from(row))
            .unwrap()
            .write(row, 1, row - 1)
            .unwrap();
    }
    terminal.save("items.xlsx", workbook.save_to_buffer().unwrap());
    assert!(
        terminal
            .run("create s --items items.xlsx --dry-run")
            .stdout
            .contains("Items: 2,500. Units: 3,123,750.")
    );
    assert_eq!(terminal.json("create s --items items.xlsx")["added"], 2_500);
    assert_eq!(terminal.json("show s")["items"].as_array().unwrap().len(), 2_500);
    assert!(terminal.run("show s").stdout.contains("These are the first 50 items."));

    terminal.save("codes.txt", String::from_iter((0..1_500).map(|it| format!("00{it}\r\n"))));
    let codes = "codes s 6901234560001";
    assert_eq!(
        terminal.json(&format!("{codes} codes.txt")),
        json!({ "added": 1_500, "existing": 0 })
    );
    assert_eq!(
        terminal.json(&format!("{codes} codes.txt")),
        json!({ "added": 0, "existing": 1_500 })
    );
    let generated =
        [(); 2].map(|()| terminal.run(&format!("{codes} --generate 1001 --id g")).stdout);
    assert_eq!((generated[0].lines().count(), &generated[0]), (1_001, &generated[1]));
    let again = terminal.run(&format!("{codes} --generate 1001 --id g"));
    assert!(again.stderr.contains("g was sent before"), "{again:?}");
    let listed = terminal.json(&format!("{codes} --state free"));
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["code"]), (2_501, &json!("000")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mistake_is_named_and_a_key_stays_secret() {
    let (store, key) = (TestStore::sqlite(), "a-s3cret-of-the-tests");
    let server = Server::start(
        rushlane(&store.location, "serve --max-wait 15s")
            .env("RUSHLANE_KEYS", format!("a:admin:{key}")),
    )
    .await;
    let (terminal, at) =
        (Terminal::new(String::new()), format!("--server {} --api-key {key}", server.url));
    terminal.json(&format!("create s --item x=1 {at}"));
    for (arguments, cause) in [
        (format!("list {at}2"), "needs a valid key"),
        (format!("list {at} --store other.db"), "both a server and a store"),
        (format!("list --server http://127.0.0.1:{}", free_port()), "Connection refused"),
        ("list --server localhost:8711".to_owned(), "must be a URL"),
        (format!("show t {at}"), "there is no sale"),
        (format!("pause s --sku .. {at}"), "cannot be a name"),
        (format!("edit s {at}"), "say what to change"),
        (format!("edit s --starts-at 2099-11-11T00:00 {at}"), "in which zone"),
        (format!("edit s --sku x --hold 1m {at}"), "with --sku, only"),
        (format!("restock s x {at}"), "SKU=UNITS"),
        (format!("restock s x=-2 {at}"), "sold_out"),
    ] {
        let output = terminal.run(&arguments);
        output.could_not_run(cause);
        assert!(!output.stderr.contains("s3cret"), "{output:?}");
    }
    // The flag goes before the other one's variable.
    assert_eq!(
        run(&mut rushlane("other.db", &format!("sale list --json {at}"))).json(0)[0]["sale"]["name"],
        "s"
    );
}
