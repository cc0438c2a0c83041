//! The claim on PostgreSQL: a guarded update and an insert in one prepared statement, committed
//! durably. pgbench generates the load.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::unistd::geteuid;
use rushlane_testkit::{Process, Signal, eventually, free_port};

use crate::load::tally::Tally;
use crate::run::Run;
use crate::sale::LARGE_STOCK;

/// The server refuses to run as root.
const NOBODY: u32 = 65_534;
const CLAIM: &str = r"\set sent :sent + 1
\set buyer :sent * 1000 + :client_id
WITH taken AS (UPDATE stock SET units = units - 1 WHERE sku = 'moutai' AND units > 0 RETURNING sku)
INSERT INTO orders SELECT 'order-' || :buyer, sku, 'user-' || :buyer FROM taken;
";

pub async fn run(pool: u64, time_limit: Duration) -> Run {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let program = |name: &str, arguments: &str| {
        let mut command = Command::new(name);
        if geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), None).unwrap();
            command.uid(NOBODY);
        }
        command.current_dir(&folder).args(["-D", "data"]).args(arguments.split(' '));
        command
    };
    let mut init = program("initdb", "-U bench -A trust --no-sync --locale=C");
    assert!(init.stdout(Stdio::null()).status().expect("initdb is not on PATH").success());
    let settings =
        format!("-h 127.0.0.1 -p {port} --unix-socket-directories= --shared-buffers=1GB");
    let mut server = Process::spawn(&mut program("postgres", &settings));
    let address = format!("host=127.0.0.1 port={port} user=bench dbname=postgres");
    let query = |sql: &str| {
        let output = Command::new("psql").args(["-qAtX", "-c", sql, &address]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    };
    let tables = format!(
        "CREATE TABLE stock (sku text PRIMARY KEY, units bigint) WITH (fillfactor = 10);
         CREATE TABLE orders (id text PRIMARY KEY, sku text, buyer text, UNIQUE (sku, buyer));
         INSERT INTO stock VALUES ('moutai', {LARGE_STOCK})"
    );
    eventually("PostgreSQL", async || query(&tables)).await;
    let script = folder.path().join("claim.sql");
    std::fs::write(&script, CLAIM).unwrap();
    let mut load = Command::new("pgbench");
    load.args(
        format!("-n -M prepared -D sent=0 -c {pool} -T {} -f", time_limit.as_secs()).split(' '),
    );
    let report =
        String::from_utf8(load.arg(script).arg(&address).output().unwrap().stdout).unwrap();
    let figure = |label| {
        report.split(label).nth(1).and_then(|it| it.split_whitespace().next()?.parse::<f64>().ok())
    };
    let (wins, rate) = figure("actually processed: ").zip(figure("tps = ")).expect(&report);
    let counts =
        query(&format!("SELECT {LARGE_STOCK} - units, (SELECT count(*) FROM orders) FROM stock"));
    assert_eq!(counts, Some(format!("{wins}|{wins}\n")));
    // Unlike a kill, this also ends the server's other processes.
    server.signal(Signal::SIGINT);
    server.exit_status().await;
    Run::reported(Tally { wins: wins as u64, ..Tally::default() }, rate)
}
