use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mongodb::bson::doc;
use rushlane_testkit::{Process, eventually};
use serde_json::json;

use crate::desk::Desk;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn it_reports_first_and_then_keeps_the_chosen_document() {
    let desk = Desk::new().await;
    let documents = [
        doc! { "k": 1, "at": 2, "v": "late" },
        doc! { "k": 1.0, "at": 3, "v": "latest" },
        doc! { "k": 1, "at": 1, "v": "early" },
        doc! { "k": 2, "at": 1, "v": "alone" },
        doc! { "k": null },
        doc! { "v": "no key" },
    ];
    desk.collection("c").insert_many(&documents).await.unwrap();
    let report = desk.run("dedupe -c c --key k --json").json(1);
    assert_eq!(
        json!([report["duplicate_keys"], report["extra_documents"], report["without_key"]]),
        json!([1, 2, 2])
    );
    let apply = "dedupe -c c --key k --keep last --order-by at --apply";
    desk.run(apply).could_not_run("no usable key");
    desk.collection("c").delete_one(doc! { "k": null }).await.unwrap();
    desk.run(&format!("{apply} --sum v")).could_not_run("v is not a number");
    desk.run(&format!("{apply} --sum typo")).could_not_run("no document has the field typo");
    desk.run("dedupe -c none --key k").could_not_run("no collection");
    assert_eq!(
        (
            desk.count("c", doc! {}).await,
            desk.collection("c").list_index_names().await.unwrap().len()
        ),
        (5, 1)
    );

    let index = doc! { "name": "k_1", "key": { "k": 1 }, "unique": false };
    desk.database.run_command(doc! { "createIndexes": "c", "indexes": [index] }).await.unwrap();
    for removed in [2, 0] {
        assert_eq!(desk.run(&format!("{apply} --json")).json(0)["removed"], removed);
        assert_eq!(desk.contents("c").await, [5, 1, 3].map(|index| documents[index].clone()));
        assert_eq!(
            desk.count("c_removed_duplicates", doc! { "v": { "$in": ["early", "late"] } }).await,
            2
        );
    }
    assert!(desk.collection("c").insert_one(doc! { "k": 2 }).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn sums_are_exact_through_kills_while_a_writer_adds_duplicates() {
    let desk = Desk::new().await;
    let (collection, is_done) = (desk.collection("c"), AtomicBool::new(false));
    // One key has more documents than a step takes.
    let keys = (0..4_500).map(|number| number % 1_500).chain([0; 1_200]);
    collection.insert_many(keys.map(|k| doc! { "k": k, "n": 1 })).await.unwrap();
    let write = async {
        let (mut added, mut blocked) = (0, 0);
        for k in (0..1_500).cycle().take_while(|_| !is_done.load(Relaxed)) {
            let result = collection.insert_one(doc! { "k": k, "n": 1 }).await;
            *if result.is_ok() { &mut added } else { &mut blocked } += 1;
        }
        (added, blocked)
    };
    let repair = async {
        let start = || Process::spawn(&mut desk.command("dedupe -c c --key k --sum n --apply"));
        let saved = || desk.count("c_removed_duplicates", doc! {});
        for _ in 0..2 {
            let (before, mut doomed) = (saved().await, start());
            eventually("progress", async || (saved().await > before).then_some(())).await;
            doomed.kill();
        }
        assert!(desk.count("c", doc! {}).await > 1_500);
        let mut last = start();
        assert!(last.exit_status().await.success(), "{}", last.output());
        is_done.store(true, Relaxed);
    };
    let ((added, blocked), ()) = tokio::join!(write, repair);
    let left = desk.contents("c").await;
    assert!(added > 0 && blocked > 0);
    assert_eq!(
        (left.len(), left.iter().map(|it| it.get_i32("n").unwrap()).sum()),
        (1_500, 5_700 + added)
    );
    assert_eq!(desk.count("c_removed_duplicates", doc! {}).await, 4_200 + added as u64);
    assert_eq!(desk.run("dedupe -c c --key k").code, 0);
}
