//! Damage to a journal is reported, never reaches the records, and can be repaired.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mongodb::bson::{Bson, DateTime, Document, doc};
use rushlane_testkit::{TestStore, eventually, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;
use crate::tampering::{delete, edit_entry, update};

on_both_stores!(
    a_changed_character_is_reported_and_repaired_from_the_record,
    without_a_checksum_only_a_record_that_is_surely_wrong_is_overwritten,
    damaged_events_are_found,
    a_damaged_key_in_an_entry_without_a_checksum_deletes_no_record,
    a_wrong_link_or_time_is_repaired_only_with_trust_journal,
    a_record_that_does_not_add_up_never_reaches_the_journal,
    deleting_an_entry_during_a_sale_stops_the_book_and_loses_nothing,
    a_gap_that_a_reader_finds_stops_every_instance_until_it_is_filled,
    damage_past_the_watermark_is_never_checkpointed,
);

/// Entry 1 creates the sale, 2 to 4 hold the claims a to c, and 5 confirms a. All are checkpointed.
async fn sell_three_and_confirm_one(store: &TestStore) {
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 9 }], "hold_seconds": 900 })).await;
    for id in ["a", "b", "c"] {
        let claim =
            json!({ "user": id, "items": [{ "sku": "x" }], "metadata": { "note": "good" } });
        server.put(&format!("/v1/sales/s/claims/{id}"), claim).await.expect("201");
    }
    settle(&server, "a", "confirm").await.expect("200");
    stop(server).await;
}

/// Removes the checksum from every entry, as if a release without checksums had written them.
async fn remove_checksums(store: &TestStore) {
    let length = doc! { "$subtract": [{ "$strLenBytes": "$body" }, 20] };
    let body = doc! { "$concat": [{ "$substrBytes": ["$body", 0, length] }, "}"] };
    let statement = doc! { "q": {}, "u": [{ "$set": { "body": body } }], "multi": true };
    let sql = "UPDATE journal SET body = json_remove(body, '$.crc32')";
    tamper(store, sql, doc! { "update": "rushlane_journal", "updates": [statement] }).await;
    verified(&store.location);
}

async fn delete_entries(store: &TestStore, first: i64, last: i64) {
    let sql = format!("DELETE FROM journal WHERE n BETWEEN {first} AND {last}");
    tamper(store, &sql, delete("journal", doc! { "n": { "$gte": first, "$lte": last } })).await;
}

/// Runs `verify sales/s`, and asserts its exit code and a part of its output.
#[track_caller]
fn assert_verify(store: &TestStore, flags: &str, code: i32, finding: &str) {
    let output = run(&mut rushlane(&store.location, &format!("verify sales/s {flags}")));
    assert!(output.code == code && output.stdout.contains(finding), "{output:?}");
}

async fn note_of_b(store: &TestStore) -> Value {
    let server = serve(&store.location).await;
    server.get("/v1/sales/s/claims/b").await.expect("200")["metadata"]["note"].take()
}

async fn a_changed_character_is_reported_and_repaired_from_the_record(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    edit_entry(&store, 3, "good", "gold").await;
    for flags in ["", "--rebuild", "--rebuild --discard-newer"] {
        assert_verify(&store, flags, 1, "entry 3 is damaged: its body does not match its checksum");
    }
    assert_eq!(note_of_b(&store).await, "good");

    // The sale does not need that entry, so claims still work. A request that reads the entry
    // fails, and the log and a metric report it.
    let server = serve(&store.location).await;
    server.get("/v1/sales/s/events").await.expect("500 book_damaged");
    assert!(fault_metric(&server, "unreadable").await.contains("entry 3 is damaged"));
    assert!(server.process.output().contains("entry 3 is damaged"));
    claim(&server, "d", "d").await.expect("201");

    assert_verify(&store, "--rebuild --trust-records", 0, "rebuilt from the journal: 1");
    let events = server.get("/v1/sales/s/events").await.expect("200")["data"].take();
    assert_eq!(events.as_array().unwrap().len(), 7);
    assert_eq!(events[3]["data"]["metadata"]["note"], "good");

    edit_entry(&store, 3, "good", "gold").await;
    assert_verify(&store, "--rebuild --trust-journal", 0, ": ok");
    assert_eq!(note_of_b(&store).await, "gold");
}

async fn without_a_checksum_only_a_record_that_is_surely_wrong_is_overwritten(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    remove_checksums(&store).await;
    let sql = "UPDATE items SET record = json_set(record, '$.available', 7, '$.sold', 0)";
    tamper(&store, sql, update("items", doc! {}, doc! { "$set": { "available": 7, "sold": 0 } }))
        .await;
    assert_verify(&store, "--rebuild", 0, "rebuilt from the journal: 1");

    for (trusted, note) in [("records", "good"), ("journal", "gold")] {
        edit_entry(&store, 3, "good", "gold").await;
        assert_verify(&store, "--rebuild", 1, "either side may be right");
        assert_eq!(note_of_b(&store).await, "good");
        assert_verify(&store, &format!("--rebuild --trust-{trusted}"), 0, ": ok");
        assert_eq!(note_of_b(&store).await, note);
    }
}

async fn a_damaged_key_in_an_entry_without_a_checksum_deletes_no_record(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    remove_checksums(&store).await;
    edit_entry(&store, 1, r#""sales":{"s":"#, r#""sales":{"Z":"#).await;
    assert_verify(&store, "--rebuild", 1, "either side may be right");
    assert_verify(&store, "--rebuild --trust-records", 0, ": ok");
    claim(&*serve(&store.location).await, "d", "d").await.expect("201");
}

async fn a_wrong_link_or_time_is_repaired_only_with_trust_journal(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    let (late, early) = (4_000_000_000_000, 1);
    for (field, number, value, finding) in [
        ("token", 7, Bson::Int64(7), "entry 4 does not follow entry 3"),
        ("at", late, DateTime::from_millis(late).into(), "entry 4 is dated before entry 3"),
        ("at", early, DateTime::from_millis(early).into(), "entry 3 is dated before entry 2"),
    ] {
        let sql = format!("UPDATE journal SET {field} = {number} WHERE n = 3");
        let change = update("journal", doc! { "n": 3 }, doc! { "$set": { field: value } });
        tamper(&store, &sql, change).await;
        assert_verify(&store, "--rebuild", 1, finding);
        assert_verify(&store, "--rebuild --trust-journal", 0, "rebuilt from the journal: 1");
    }
    assert_eq!(event_types(&*serve(&store.location).await, "sales/s").await.len(), 6);
}

async fn a_record_that_does_not_add_up_never_reaches_the_journal(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    let sql = "UPDATE items SET record = json_set(record, '$.available', 500)";
    tamper(&store, sql, update("items", doc! {}, doc! { "$set": { "available": 500 } })).await;
    let server = serve(&store.location).await;
    claim(&server, "d", "d").await.expect("500 book_damaged");
    server.get("/v1/sales/s").await.expect("200");
    assert!(fault_metric(&server, "unreadable").await.contains("500"));
    assert_verify(&store, "--rebuild", 0, "available 6");
}

async fn damaged_events_are_found(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    remove_checksums(&store).await;
    edit_entry(&store, 3, "claim.held", "claim.hold").await;
    edit_entry(&store, 4, r#""key":"c""#, r#""key":"z""#).await;
    assert_verify(
        &store,
        "",
        1,
        r#"entry 3 is unreadable: it holds an event of unknown type "claim.hold""#,
    );
    assert_verify(&store, "--rebuild", 1, r#"entry 4 is unreadable: it lacks record "z""#);
    assert_verify(&store, "--rebuild --trust-records", 0, "entry 4 was made again from 2 records");
}

async fn deleting_an_entry_during_a_sale_stops_the_book_and_loses_nothing(store: TestStore) {
    let server = serve(&store.location).await;
    create_one_each(&server, 1_000_000).await;
    let is_deleted = AtomicBool::new(false);
    let sell = async {
        for wins in 0..20_000 {
            let answer = claim(&server, wins, wins).await;
            if answer.status != 201 {
                assert!(is_deleted.load(Relaxed));
                return (wins, answer.expect("500 book_damaged"));
            }
        }
        panic!("the sale went on");
    };
    let damage = async {
        let head = eventually("some wins", async || {
            let sold = item(&server, "x").await["sold"].as_i64().unwrap();
            (sold > 20).then_some(sold + 1)
        });
        let n = head.await - 1;
        is_deleted.store(true, Relaxed);
        delete_entries(&store, n, n).await;
        n
    };
    let ((wins, problem), n) = tokio::join!(sell, damage);
    let cause = format!("entry {n} is missing");
    assert!(problem["detail"].as_str().unwrap().contains(&cause), "{problem}");
    assert!(server.process.output().contains(&cause));
    assert!(fault_metric(&server, "stopped").await.contains(r#"book="sales/s""#));
    stop(server).await;

    // The book stays stopped after a restart. After the repair, it resumes without another restart.
    let server = serve(&store.location).await;
    claim(&server, "late", "late").await.expect("500 book_damaged");
    assert_verify(&store, "", 1, &cause);
    // The lane has written its own copy of the entry back, unless a checkpoint had just passed it.
    let report = run(&mut rushlane(&store.location, "verify --json")).json(1)["books"][0].take();
    let has_copy = report["watermark"].as_i64().unwrap() < n;
    assert_verify(
        &store,
        if has_copy { "--rebuild" } else { "--rebuild --trust-records" },
        0,
        ": ok",
    );
    eventually("a win", async || {
        (claim(&server, "late", "late").await.status == 201).then_some(())
    })
    .await;
    assert_eq!(verified(&store.location)["totals"]["sold"], wins + 1);
    assert!(!server.get("/metrics").await.text.contains("rushlane_fault{"));
}

async fn a_gap_that_a_reader_finds_stops_every_instance_until_it_is_filled(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    let [reading, other] = two_instances(&store).await;
    let cursor = other.get("/v1/sales/s/events?limit=4").await.expect("200")["next"].take();
    assert_eq!(stock(&reading).await, "6/2/1");
    delete_entries(&store, 2, 3).await;
    let problem = reading.get("/v1/sales/s/events").await.expect("500 book_damaged");
    assert!(problem["detail"].as_str().unwrap().contains("entry 2 is missing"), "{problem}");
    assert!(reading.process.output().contains("entry 2 is missing"));
    claim(&reading, "d", "d").await.expect("500 book_damaged");
    stop(reading).await;
    let restarted = serve(&store.location).await;
    claim(&restarted, "d", "d").await.expect("500 book_damaged");
    let report = run(&mut rushlane(&store.location, "verify")).stdout;
    assert!(report.starts_with("sales/s: 2 PROBLEMS\n"), "{report}");
    if store.database().await.is_some() {
        let doctor = run(rushlane("", "doctor --watch 10ms --uri").arg(&store.location));
        assert!(doctor.code == 1 && doctor.stdout.contains("SERIOUS book_stopped"), "{doctor:?}");
    }

    assert_verify(&store, "--rebuild", 1, "--trust-records");
    // Claim a was created in a deleted entry and changed later. Claim b is only in the records.
    assert_verify(&store, "--rebuild --trust-records", 0, "entry 3 was made again from 3 records");
    let claim_d = async || (claim(&restarted, "d", "d").await.status == 201).then_some(());
    eventually("a win", claim_d).await;
    assert_eq!(stock(&other).await, "5/3/1");
    assert_eq!(note_of_b(&store).await, "good");
    let after = format!("/v1/sales/s/events?after={}", cursor.as_str().unwrap());
    for server in [&restarted, &other] {
        assert_eq!(server.get(&after).await.expect("200")["data"].as_array().unwrap().len(), 3);
    }
    stop(restarted).await;
    stop(other).await;

    // Every record can be rebuilt from the repaired journal alone, and a complete journal can be
    // rebuilt from the records alone.
    let totals = verified(&store.location)["totals"].take();
    tamper(&store, "DELETE FROM claims", delete("claims", doc! {})).await;
    assert_verify(&store, "--rebuild", 0, "rebuilt from the journal: 4");
    delete_entries(&store, 1, 99).await;
    assert_verify(&store, "--rebuild --trust-records", 0, ": ok");
    assert_eq!(verified(&store.location)["totals"], totals);
}

async fn damage_past_the_watermark_is_never_checkpointed(store: TestStore) {
    sell_three_and_confirm_one(&store).await;
    let rewind = update("books", doc! {}, doc! { "$set": { "watermark": 2 } });
    tamper(&store, "UPDATE books SET watermark = 2", rewind).await;
    tamper(&store, "DELETE FROM claims WHERE key = 'b'", delete("claims", doc! { "id": "b" }))
        .await;
    edit_entry(&store, 3, "good", "gold").await;
    let server = serve(&store.location).await;
    let problem = claim(&server, "d", "d").await.expect("500 book_damaged");
    assert!(problem["detail"].as_str().unwrap().contains("entry 3 is damaged"), "{problem}");
    stop(server).await;
    assert_verify(&store, "--rebuild --trust-records", 1, "complete only up to entry 2");
}

/// Runs the block of docs/repair.md that has this title, for entry 3 of the sale `s`.
fn run_documented(title: &str, folder: &Path, [store, backup]: [&str; 2]) {
    let page = include_str!("../../../../docs/repair.md");
    let (_, block) = page.split_once(&format!("# {title}\n")).unwrap();
    let script = block.split("```").next().unwrap().replace("double11", "s").replace("17", "3");
    let mut shell = Command::new("sh");
    shell.args(["-euc", &script]).current_dir(folder).env_clear().env("PATH", path_with_binary());
    let output = run(shell.env("RUSHLANE_STORE", store).env("BACKUP", backup));
    assert_eq!(output.code, 0, "{output:?}");
}

async fn check_documented_repairs(store: &TestStore, backup: &str, product: &str) {
    let (folder, stores) = (tempfile::tempdir().unwrap(), [&*store.location, backup]);
    let intact = verified(&store.location);
    edit_entry(store, 3, "good", "gold").await;
    run_documented(&format!("Copy an entry on {product}"), folder.path(), stores);
    delete_entries(store, 3, 3).await;
    run_documented(&format!("Copy an entry on {product}"), folder.path(), stores);
    assert_eq!(verified(&store.location), intact);

    delete_entries(store, 3, 3).await;
    run_documented(&format!("Give up entries on {product}"), folder.path(), stores);
    assert_verify(store, "", 0, "available 8, buyers 1, claims 1, held 1");
    let saved = std::fs::read_to_string(folder.path().join("given-up.json")).unwrap();
    assert_eq!(saved.lines().count(), 2, "{saved}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs sqlite3: run scripts/test"]
async fn the_documented_sqlite3_commands_repair_a_journal() {
    let (store, backup) = (TestStore::sqlite(), TestStore::sqlite());
    sell_three_and_confirm_one(&store).await;
    let file = rusqlite::Connection::open(&store.location).unwrap();
    file.execute("VACUUM INTO ?", [&backup.location]).unwrap();
    check_documented_repairs(&store, &backup.location, "SQLite").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and its tools: run scripts/test"]
async fn the_documented_commands_from_mongodumps_package_repair_a_journal() {
    let (store, backup) = (TestStore::mongodb().await, TestStore::mongodb().await);
    sell_three_and_confirm_one(&store).await;
    let copy = backup.database().await.unwrap();
    let out = doc! { "$out": { "db": copy.name(), "coll": "rushlane_journal" } };
    let journal = store.database().await.unwrap().collection::<Document>("rushlane_journal");
    journal.aggregate([out]).await.unwrap();
    check_documented_repairs(&store, &backup.location, "MongoDB").await;
}
