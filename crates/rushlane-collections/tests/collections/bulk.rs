use std::collections::BTreeMap;

use futures_util::future::join_all;
use mongodb::bson::{Bson, Document, doc};
use mongodb::{Collection, Database};
use rushlane_collections::{BulkOptions, BulkWriter, Counting, Mode, Outcome, Row};
use rushlane_testkit::{Cluster, Node, TestStore};

use crate::{contents, fail, lost_reply};

pub fn by_k(mode: Mode) -> BulkOptions {
    BulkOptions::new(mode).key(["k"]).linger(std::time::Duration::from_millis(50))
}

/// Rows need the fields `k` and `v`, and a position.
pub fn every_mode() -> [Mode; 5] {
    [Mode::Insert, Mode::Upsert, Mode::Merge, Mode::Newest("v".into()), Mode::Count(summing())]
}

pub fn summing() -> Counting {
    Counting::new("n").sum("v")
}

pub async fn write(
    collection: &Collection<Document>,
    options: BulkOptions,
    rows: impl IntoIterator<Item = impl Into<Row>>,
) -> Vec<Outcome> {
    let (writer, mut receipts) = (BulkWriter::open(collection, options).await.unwrap(), Vec::new());
    for row in rows {
        receipts.push(writer.send(row).await);
    }
    join_all(receipts).await.into_iter().map(Result::unwrap).collect()
}

/// The first letter of each outcome, with `=` for unchanged.
pub fn letters(outcomes: &[Outcome]) -> String {
    outcomes.iter().map(|it| format!("{it:?}").replace("Unchanged", "=").remove(0)).collect()
}

pub async fn scratch() -> (TestStore, Database) {
    let store = TestStore::mongodb().await;
    let database = store.database().await.unwrap();
    (store, database)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn one_key_three_times_in_a_batch_follows_each_mode() {
    let (_store, database) = scratch().await;
    let documents = [
        doc! { "k": 1, "v": 2, "s": { "a": 1 } },
        doc! { "k": 1.0, "v": 3, "s": { "b": 1 } },
        doc! { "k": 1_i64, "v": 1 },
    ];
    let rows = || (0..).zip(documents.clone()).map(|(position, it)| Row::at([1; 16], position, it));
    for (name, mode, first, again, expected) in [
        ("insert", Mode::Insert, "IDD", "DDD", documents[0].clone()),
        ("upsert", Mode::Upsert, "DDI", "DD=", documents[2].clone()),
        ("merge", Mode::Merge, "IUU", "UUU", doc! { "k": 1_i64, "v": 1, "s": { "a": 1, "b": 1 } }),
        ("newest", Mode::Newest("v".into()), "IU=", "===", documents[1].clone()),
        ("count", Mode::Count(summing()), "IUU", "DDD", doc! { "k": 1, "n": 3, "v": 6 }),
    ] {
        let collection = database.collection(name);
        assert_eq!(letters(&write(&collection, by_k(mode.clone()).dry_run(), rows()).await), first);
        assert!(!database.list_collection_names().await.unwrap().contains(&name.to_owned()));
        for outcomes in [first, again] {
            assert_eq!(
                letters(&write(&collection, by_k(mode.clone()), rows()).await),
                outcomes,
                "{name}"
            );
            assert_eq!(contents(&collection, "k").await, std::slice::from_ref(&expected));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn concurrent_writers_end_as_if_rows_ran_in_order_despite_lost_replies() {
    let cluster = Cluster::replica_set(1).await;
    let database = cluster.database("d").await;
    let mut rng = fastrand::Rng::with_seed(5);
    let row = |event| doc! { "k": rng.i32(0..40), "v": rng.i32(0..1_000) * 1_000 + event, "e": event, format!("f{}", rng.u8(..3)): event };
    let rows: Vec<_> = (0..600).map(row).collect();
    let counting = Mode::Count(summing().event_id("e"));
    for (name, mode) in
        [Mode::Insert, Mode::Upsert, Mode::Merge, Mode::Newest("v".into()), counting]
            .into_iter()
            .enumerate()
    {
        let mut model = BTreeMap::<i32, Document>::new();
        for row in &rows {
            let (k, v) = (row.get_i32("k").unwrap(), |it: &Document| it.get_i32("v").unwrap());
            let next = match (&mode, model.remove(&k)) {
                (Mode::Count(_), None) => doc! { "k": k, "n": 1, "v": v(row) },
                (Mode::Count(_), Some(old)) => {
                    doc! { "k": k, "n": old.get_i32("n").unwrap() + 1, "v": v(&old) + v(row) }
                }
                (Mode::Insert, Some(old)) => old,
                (Mode::Newest(_), Some(old)) if v(&old) > v(row) => old,
                (Mode::Merge, Some(old)) => old.into_iter().chain(row.clone()).collect(),
                _ => row.clone(),
            };
            model.insert(k, next);
        }
        let collection = database.collection(&name.to_string());
        let fault = if name % 2 == 0 {
            lost_reply()
        } else {
            doc! { "closeConnection": true }
        };
        let commands = if name == 4 { &["commitTransaction"][..] } else { &["insert", "update"] };
        fail(&cluster.nodes[0], commands, 0.2, fault).await;
        let options = |batch| by_k(mode.clone()).workers(3).batch_rows(batch);
        let outcomes =
            join_all([17, 40, 600].map(|batch| write(&collection, options(batch), rows.clone())))
                .await;
        assert_eq!(
            contents(&collection, "k").await,
            Vec::from_iter(model.into_values()),
            "{mode:?}"
        );
        assert_eq!(
            outcomes.concat().iter().filter(|it| **it == Outcome::Inserted).count(),
            40,
            "{mode:?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_bad_row_is_rejected_with_its_reason_and_only_an_ordered_writer_stops() {
    let (_store, database) = scratch().await;
    let deep = (0..101).fold(Bson::Null, |inner, _| doc! { "a": inner }.into());
    let cases = [
        (doc! { "k": "a", "v": 1 }, "Inserted"),
        (doc! { "k": "a", "v": -1 }, "failed validation"),
        (doc! { "k": "b", "v": 1, "mail": "taken" }, "E11000"),
        (doc! { "v": 1 }, "k is missing"),
        (doc! { "k": null }, "k is null"),
        (doc! { "k": " " }, "k is blank"),
        (doc! { "k": ["a"] }, "type array"),
        (doc! { "k": { "$ne": 1 } }, "starts with $"),
        (doc! { "k": 7 }, "type number here, but string"),
        (doc! { "k": "c", "$set": 1 }, "cannot be the name"),
        (doc! { "k": "c", "v": deep }, "100 deep"),
        (doc! { "k": "c", "v": "x".repeat(16 << 20) }, "16 MiB"),
        (doc! { "k": "$c", "v": 1, "big": "x".repeat(15 << 20) }, "Inserted"),
    ];
    let seeded = async |name: &str| {
        database.create_collection(name).validator(doc! { "v": { "$gte": 0 } }).await.unwrap();
        let index = doc! { "name": "mail", "key": { "mail": 1 }, "unique": true, "sparse": true };
        database.run_command(doc! { "createIndexes": name, "indexes": [index] }).await.unwrap();
        database
            .collection(name)
            .insert_one(doc! { "k": "old", "v": 0, "mail": "taken" })
            .await
            .unwrap();
        database.collection(name)
    };
    let rows = cases.clone().map(|(row, _)| row);
    let outcomes = write(&seeded("unordered").await, by_k(Mode::Upsert), rows.clone()).await;
    for (outcome, (_, expected)) in outcomes.iter().zip(&cases) {
        assert!(format!("{outcome:?}").contains(expected), "{expected}: {outcome:?}");
    }
    for (name, bad) in [("refused", &rows[2]), ("unfit", &rows[3])] {
        let (collection, good) = (seeded(name).await, |k| doc! { "k": k, "v": 5 });
        let outcomes = write(
            &collection,
            by_k(Mode::Upsert).ordered(),
            [good("x"), good("z"), bad.clone(), good("y"), good("x")],
        );
        assert_eq!(letters(&outcomes.await), "IIRSS");
        assert_eq!(collection.count_documents(doc! {}).await.unwrap(), 3);
    }

    let decimal = |text: &str| Bson::Decimal128(text.parse().unwrap());
    let (counters, mode) = (seeded("counted").await, Mode::Count(summing().at_least_once()));
    let amounts = [
        ("a", decimal("0.1")),
        ("old", (-1).into()),
        ("a", decimal("0.2")),
        ("a", "1".into()),
        ("a", Bson::Null),
    ];
    let outcomes =
        write(&counters, by_k(mode), amounts.map(|(k, v)| doc! { "k": k, "v": v })).await;
    assert_eq!(letters(&outcomes), "IRURU");
    assert_eq!(contents(&counters, "k").await[0], doc! { "k": "a", "n": 3, "v": decimal("0.3") });
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn only_an_index_that_enforces_the_key_is_accepted() {
    let (_store, database) = scratch().await;
    let open = async |name: &str, options| {
        let opened = BulkWriter::open(&database.collection::<Document>(name), options).await;
        opened.map_or_else(|error| error.to_string(), |_| "opened".to_owned())
    };
    for (name, mut index) in [
        ("plain", doc! {}),
        ("partial", doc! { "unique": true, "partialFilterExpression": { "live": true } }),
        ("collated", doc! { "unique": true, "collation": { "locale": "en", "strength": 2 } }),
    ] {
        index.extend(doc! { "name": "k_1", "key": { "k": 1 } });
        database.run_command(doc! { "createIndexes": name, "indexes": [index] }).await.unwrap();
        assert!(
            open(name, by_k(Mode::Insert).existing_index_only())
                .await
                .contains("no unique index on k")
        );
        assert_eq!(open(name, by_k(Mode::Insert)).await, "opened");
        assert_eq!(open(name, by_k(Mode::Insert).existing_index_only()).await, "opened");
    }
    database.collection("twice").insert_many([doc! { "k": 1 }, doc! { "k": 1 }]).await.unwrap();
    for (mut creation, reason) in [
        (doc! { "viewOn": "plain" }, "is a view"),
        (doc! { "timeseries": { "timeField": "t" } }, "time series"),
        (doc! { "collation": { "locale": "zh" } }, "collation"),
    ] {
        creation = doc! { "create": reason }.into_iter().chain(creation).collect();
        database.run_command(creation).await.unwrap();
        assert!(open(reason, by_k(Mode::Insert)).await.matches(reason).count() == 2);
    }
    assert!(open("twice", by_k(Mode::Insert)).await.contains("rushlane dedupe --key k"));
    assert!(
        open("x", BulkOptions::new(Mode::Insert).key(["$k"])).await.contains("cannot be the name")
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_standalone_server_counts_only_at_least_once() {
    let mut node = Node::mongod(&[]);
    node.ready().await;
    let database =
        rushlane_mongo::connect(&format!("mongodb://{}/d", node.host), Default::default())
            .await
            .unwrap()
            .database;
    let (collection, rows) =
        (database.collection("c"), [doc! { "k": 1, "v": 2 }, doc! { "k": 1, "v": 3 }]);
    let refusal = BulkWriter::open(&collection, by_k(Mode::Count(summing()))).await.err().unwrap();
    assert!(refusal.to_string().contains("--at-least-once"));
    assert_eq!(
        letters(
            &write(&collection, by_k(Mode::Count(summing().at_least_once())), rows.clone()).await
        ),
        "IU"
    );
    assert_eq!(letters(&write(&collection, by_k(Mode::Merge), rows).await), "UU");
    assert_eq!(contents(&collection, "k").await, [doc! { "k": 1, "n": 2, "v": 3 }]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and mongos: run scripts/test"]
async fn on_a_sharded_collection_the_key_must_start_with_the_shard_key() {
    let cluster = Cluster::sharded().await;
    cluster.nodes[0]
        .admin(doc! { "shardCollection": "d.c", "key": { "k": "hashed" } })
        .await
        .unwrap();
    let collection = cluster.database("d").await.collection("c");
    for (options, reason) in [
        (BulkOptions::new(Mode::Insert), "only within a shard"),
        (by_k(Mode::Insert).key(["v"]), "cannot be created"),
    ] {
        assert!(
            BulkWriter::open(&collection, options)
                .await
                .err()
                .unwrap()
                .to_string()
                .contains(reason)
        );
    }
    let rows =
        |v: i32| (0..20).map(move |k| Row::at([v as u8; 16], k as u64, doc! { "k": k, "v": v }));
    for (v, mode, letter) in [
        (1, Mode::Upsert, "I"),
        (2, Mode::Upsert, "U"),
        (3, Mode::Newest("v".into()), "U"),
        (4, Mode::Count(summing()), "U"),
    ] {
        assert_eq!(letters(&write(&collection, by_k(mode), rows(v)).await), letter.repeat(20));
    }
    assert_eq!(collection.count_documents(doc! { "v": 7, "n": 1 }).await.unwrap(), 20);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_repeat_is_no_insert_and_large_documents_are_looked_up_in_parts() {
    let (_store, database) = scratch().await;
    let (collection, one_by_one) = (database.collection("c"), by_k(Mode::Insert).batch_rows(1));
    let row = doc! { "_id": 1, "k": -1 };
    assert_eq!(letters(&write(&collection, one_by_one, [row.clone(), row]).await), "ID");

    let large = (0..9).map(|k| doc! { "k": k, "text": "x".repeat(10 << 20) });
    collection.insert_many(large).await.unwrap();
    let rows = (0..10).map(|k| doc! { "k": k, "v": 1 });
    assert_eq!(
        letters(&write(&collection, by_k(Mode::Merge).workers(1), rows).await),
        "UUUUUUUUUI"
    );
}
