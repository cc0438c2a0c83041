//! `rushlane verify` finds changes to a store, and `--rebuild` repairs them where that is safe.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mongodb::bson::doc;
use rushlane_testkit::{TestStore, on_both_stores};

use crate::support::*;
use crate::tampering::{delete, edit_entry, sell_three, update};

on_both_stores!(
    tampering_is_found_and_rebuilt,
    a_damaged_journal_is_found_and_nothing_is_rebuilt_from_it,
    good_records_are_not_rebuilt_from_a_wrong_or_shortened_journal,
    verifying_during_a_sale_reports_no_false_problem,
);

async fn tampering_is_found_and_rebuilt(store: TestStore) {
    sell_three(&store).await;
    let clean = verified(&store.location);
    let cases = [
        (
            "UPDATE items SET record = json_set(record, '$.available', 8, '$.sold', 2)",
            update("items", doc! {}, doc! { "$inc": { "available": 1, "sold": -1 } }),
            r#"record "x" in items differs from entry 4"#,
        ),
        (
            "UPDATE claims SET record = json_set(record, '$.user', 'z') WHERE key = 'b'",
            update("claims", doc! { "id": "b" }, doc! { "$set": { "id": "z" } }),
            r#"record "b" in claims differs from entry 3"#,
        ),
        (
            "UPDATE items SET n = 99",
            update("items", doc! {}, doc! { "$set": { "n": 99 } }),
            "claims entry 99, but was last changed by entry 4",
        ),
        (
            "UPDATE items SET n = 3",
            update("items", doc! {}, doc! { "$set": { "n": 3 } }),
            "claims entry 3, but was last changed by entry 4",
        ),
        ("DELETE FROM buyers", delete("buyers", doc! {}), r#"record "a" in buyers is missing"#),
        (
            "INSERT INTO claims VALUES ('sales/s', 'forged', 2, '{}')",
            update("claims", doc! { "_id": "sales/s/forged" }, doc! { "$set": { "n": 2 } }),
            r#"record "forged" in claims is not in the journal"#,
        ),
        (
            "UPDATE books SET watermark = 50",
            update("books", doc! {}, doc! { "$set": { "watermark": 50 } }),
            "the watermark is 50",
        ),
        ("DELETE FROM books", delete("books", doc! {}), "not in the list of books"),
    ];
    for (sql, command, finding) in cases {
        tamper(&store, sql, command).await;
        let found = run(&mut rushlane(&store.location, "verify"));
        assert!(found.code == 1 && found.stdout.contains(finding), "{sql}: {found:?}");
        let extra_flag = if finding.contains("99") { "--discard-newer" } else { "" };
        let rebuild = format!("verify sales/s --rebuild --json {extra_flag}");
        let rebuilt = run(&mut rushlane(&store.location, &rebuild)).json(0);
        assert!(rebuilt["books"][0]["repaired"].as_u64().unwrap() > 0);
        let again = verified(&store.location);
        for figure in ["totals", "records", "watermark"] {
            assert_eq!(again[figure], clean[figure], "{sql}");
        }
    }
    run(&mut rushlane(&store.location, "verify sales/none")).could_not_run("no book");
    run(&mut rushlane(&store.location, "verify s")).could_not_run("sales/NAME");
}

async fn a_damaged_journal_is_found_and_nothing_is_rebuilt_from_it(store: TestStore) {
    sell_three(&store).await;
    let cases = [
        (
            "UPDATE journal SET previous = 1 WHERE n = 4",
            update("journal", doc! { "n": 4 }, doc! { "$set": { "previous": 1 } }),
            "entry 4 does not follow entry 3",
        ),
        (
            "DELETE FROM journal WHERE n = 2",
            delete("journal", doc! { "n": 2 }),
            "entry 2 is missing",
        ),
        ("DELETE FROM journal", delete("journal", doc! {}), "its journal is gone"),
    ];
    for (sql, command, finding) in cases {
        tamper(&store, sql, command).await;
        let found = run(&mut rushlane(&store.location, "verify --rebuild"));
        assert!(found.code == 1 && found.stdout.contains(finding), "{sql}: {found:?}");
    }
    assert_eq!(
        run(&mut rushlane(&store.location, "verify --json")).json(1)["books"][0]["records"],
        8
    );
}

async fn good_records_are_not_rebuilt_from_a_wrong_or_shortened_journal(store: TestStore) {
    sell_three(&store).await;
    for finding in ["nothing was rebuilt: the journal itself is wrong", "--discard-newer"] {
        if finding == "--discard-newer" {
            let sql = "DELETE FROM journal WHERE n = 4";
            tamper(&store, sql, delete("journal", doc! { "n": 4 })).await;
        } else {
            edit_entry(&store, 4, r#""available":7"#, r#""available":9"#).await;
            // Even `--trust-journal` must not accept a journal whose stock does not add up.
            let trust_journal = "verify sales/s --rebuild --trust-journal";
            assert_eq!(run(&mut rushlane(&store.location, trust_journal)).code, 1);
        }
        // The rebuild runs twice. If the first run wrote anything, the second would find no
        // problem.
        for _ in 0..2 {
            let found = run(rushlane(&store.location, "verify").env("RUSHLANE_REBUILD", "1"));
            assert!(found.code == 1 && found.stdout.contains(finding), "{found:?}");
            assert!(found.stdout.contains(r#"record "x" in items"#), "{found:?}");
        }
    }
    assert_eq!(run(&mut rushlane(&store.location, "verify --rebuild --discard-newer")).code, 0);
    assert_eq!(verified(&store.location)["totals"]["sold"], 2);
}

async fn verifying_during_a_sale_reports_no_false_problem(store: TestStore) {
    let server = serve(&store.location).await;
    create_one_each(&server, 1_000_000).await;
    let (location, is_done) = (store.location.clone(), AtomicBool::new(false));
    let sell = async {
        for start in (0..).step_by(5).take_while(|_| !is_done.load(Relaxed)) {
            assert_eq!(claim_batch(&server, start..start + 5).await, "5 x 201");
        }
    };
    let audit = tokio::task::spawn_blocking(move || {
        let mut watermarks = std::collections::BTreeSet::new();
        for mode in ["", "--rebuild"].iter().cycle().take(500) {
            let report = run(&mut rushlane(&location, &format!("verify --json {mode}"))).json(0);
            assert_eq!(report["books"][0]["repaired"], 0);
            watermarks.insert(report["books"][0]["watermark"].as_u64());
            if watermarks.len() == 6 {
                return;
            }
        }
        panic!("the checkpoint did not move");
    });
    let audit = async {
        audit.await.unwrap();
        is_done.store(true, Relaxed);
    };
    tokio::join!(sell, audit);
}
