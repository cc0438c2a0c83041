use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Document, doc};
use mongodb::error::Error as DriverError;
use mongodb::{Collection, Database};
use rushlane_collections::{
    Backoff, Error, Ran, Stock, StockFields, Swap, Take, Taken, Transactions, Versioned,
};
use rushlane_mongo::codes;
use rushlane_testkit::{Cluster, Signal, TestStore, eventually};
use tokio::time::{sleep, timeout};

use crate::{fail, lost_reply};

pub async fn collection_with(
    database: &Database,
    name: &str,
    document: Document,
) -> Collection<Document> {
    database.collection(name).insert_one(document).await.unwrap();
    database.collection(name)
}

pub async fn number(collection: &Collection<Document>, field: &str) -> i32 {
    collection.find_one(doc! {}).await.unwrap().unwrap().get_i32(field).unwrap()
}

/// Adds 1 to `n`, waits for `pause`, and then fails if told to.
pub async fn add_one(
    runner: &Transactions,
    counter: &Collection<Document>,
    pause: u64,
    fails: bool,
) -> Ran<()> {
    let counter = counter.clone();
    let ran = runner.run(move |session| {
        let counter = counter.clone();
        Box::pin(async move {
            counter.update_one(doc! {}, doc! { "$inc": { "n": 1 } }).session(session).await?;
            sleep(Duration::from_millis(pause)).await;
            if fails { Err(DriverError::custom("too poor")) } else { Ok(()) }
        })
    });
    ran.await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_transaction_retries_only_what_is_safe_to_retry() {
    let cluster = Cluster::replica_set(1).await;
    let counter = collection_with(&cluster.database("d").await, "c", doc! { "n": 0 }).await;
    let pause = Duration::from_millis(5);
    let runner = Transactions::new(counter.client()).backoff(Backoff::new(5, pause, pause));
    let (conflict, commit) = (doc! { "errorCode": codes::WRITE_CONFLICT }, "commitTransaction");
    for (command, times, fault, outcome, counts, total) in [
        ("update", 3, conflict.clone(), "Ok", [4, 3, 0], 1),
        ("update", 6, conflict, "Err(GaveUp", [6, 6, 0], 1),
        ("update", 1, doc! { "closeConnection": true }, "Ok", [2, 0, 0], 2),
        ("update", 1, doc! { "errorCode": codes::BAD_VALUE }, "Err(Database", [1, 0, 0], 2),
        (commit, 3, lost_reply(), "Ok", [1, 0, 3], 3),
        // The driver repeats a commit once by itself.
        (commit, 4, doc! { "closeConnection": true }, "Ok", [1, 0, 2], 4),
        (
            commit,
            1,
            doc! { "writeConcernError": { "code": codes::UNSATISFIABLE_WRITE_CONCERN, "errmsg": "x" } },
            "Err(OutcomeUnknown",
            [1, 0, 0],
            5,
        ),
    ] {
        fail(&cluster.nodes[0], &[command], times, fault).await;
        let ran = add_one(&runner, &counter, 0, false).await;
        assert!(format!("{:?}", ran.result).starts_with(outcome), "{ran:?}");
        assert_eq!(
            [ran.counts.attempts, ran.counts.conflicts, ran.counts.commit_retries],
            counts,
            "{ran:?}"
        );
        assert_eq!(number(&counter, "n").await, total);
    }
    let Err(Error::Database(own)) = add_one(&runner, &counter, 0, true).await.result else {
        panic!("it committed")
    };
    assert_eq!((own.get_custom(), number(&counter, "n").await), (Some(&"too poor"), 5));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_transaction_is_safe_when_its_time_is_up_or_its_caller_leaves() {
    let cluster = Cluster::replica_set(1).await;
    let counter = collection_with(&cluster.database("d").await, "c", doc! { "n": 0 }).await;
    let long_deadline = Transactions::new(counter.client());
    let short_deadline = long_deadline.clone().deadline(Duration::from_secs(1));
    assert!(matches!(
        add_one(&short_deadline, &counter, 1_200, false).await.result,
        Err(Error::GaveUp(_))
    ));
    // This write waits for the lock, so it shows what the abandoned transaction did.
    counter.update_one(doc! {}, doc! { "$inc": { "n": 10 } }).await.unwrap();
    assert_eq!(number(&counter, "n").await, 10);

    assert!(
        timeout(Duration::from_millis(100), add_one(&long_deadline, &counter, 300, false))
            .await
            .is_err()
    );
    eventually("the commit", async || (number(&counter, "n").await == 11).then_some(())).await;

    fail(&cluster.nodes[0], &["commitTransaction"], 1.0, lost_reply()).await;
    assert!(matches!(
        add_one(&short_deadline, &counter, 0, false).await.result,
        Err(Error::OutcomeUnknown(_))
    ));
    cluster.nodes[0].process.signal(Signal::SIGSTOP);
    assert!(matches!(
        add_one(&short_deadline, &counter, 0, false).await.result,
        Err(Error::GaveUp(_))
    ));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_take_has_every_outcome_and_a_bad_one_fails_alone() {
    let store = TestStore::mongodb().await;
    let (database, id) = (store.database().await.unwrap(), ObjectId::new());
    let products = collection_with(
        &database,
        "products",
        doc! { "_id": id, "stock": { "left": 6.0 }, "status": "on" },
    )
    .await;
    let orders = database.collection::<Document>("orders");
    let fields = StockFields::default().stock("stock.left").version("v").record("p", "u", "q");
    let stock = Stock::open(&products, &orders, fields).await.unwrap();
    let take = |key: &str| Take::new(id, key);
    let won = |left: f64, v| {
        format!(
            "{:?}",
            Taken::Won(doc! { "_id": id, "stock": { "left": left }, "status": "on", "v": v })
        )
    };
    let cases = [
        (take("a").quantity(2).filter(doc! { "status": "on" }), won(4.0, 1)),
        (take("a").filter(doc! { "status": "off" }), "Replayed".to_owned()),
        (take("b").filter(doc! { "status": "off" }), "NotFound".to_owned()),
        (take("b").expected_version(0), "VersionMismatch { version: 1 }".to_owned()),
        (take("b").quantity(5), "SoldOut { available: 4 }".to_owned()),
        (take("b").filter(doc! { "$nonsense": 1 }), "Database".to_owned()),
        (take("b").expected_version(1).record(doc! { "_id": 1 }), won(3.0, 2)),
        (take("c").record(doc! { "_id": 1 }), "Database".to_owned()),
        (take("c").filter(doc! { "stock.left": { "$gt": 2 } }), won(2.0, 3)),
        (take("d").filter(doc! { "stock.left": { "$gt": 2 } }), "NotFound".to_owned()),
        (Take::new(7, "a"), "NotFound".to_owned()),
        (Take::new(doc! { "$ne": 1 }, "e"), "Invalid".to_owned()),
        (take("e").quantity(0), "Invalid".to_owned()),
        (Take::new(id, 1), won(1.0, 4)),
        (Take::new(id, 1.0), "Replayed".to_owned()),
    ];
    let answers = join_all(cases.iter().map(|(take, _)| stock.take(take.clone()))).await;
    for (answer, (take, expected)) in answers.iter().zip(&cases) {
        assert!(format!("{answer:?}").contains(expected), "{take:?}: {answer:?}");
    }
    assert_eq!(
        format!("{:?}", Taken::Won(products.find_one(doc! {}).await.unwrap().unwrap())),
        won(1.0, 4)
    );
    assert_eq!(orders.count_documents(doc! { "p": id }).await.unwrap(), 4);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn takes_and_transactions_stay_exact_through_conflicts_lost_commits_and_a_step_down() {
    let cluster = Cluster::replica_set(3).await;
    let database = cluster.database("d").await;
    let products = collection_with(&database, "products", doc! { "_id": 1, "stock": 300 }).await;
    let (counter, orders) = (
        collection_with(&database, "c", doc! { "n": 0 }).await,
        database.collection::<Document>("orders"),
    );
    let open = || Stock::open(&products, &orders, StockFields::default());
    let stocks = [open().await.unwrap(), open().await.unwrap()];
    let runner = Transactions::new(database.client());

    // Each of 400 buyers clicks on both instances, in eight waves.
    let click = async |click: i32| loop {
        match stocks[click as usize % 2].take(Take::new(1, click / 2)).await {
            Ok(Taken::Won(_) | Taken::Replayed(_)) => break Some(click / 2),
            Ok(Taken::SoldOut { .. }) => break None,
            Ok(Taken::Unknown) | Err(Error::GaveUp(_)) => {}
            other => panic!("{other:?}"),
        }
    };
    let (mut winners, mut committed) = (BTreeSet::new(), 0);
    for wave in 0..8 {
        let primary = &cluster.nodes[cluster.primary().await];
        let inject_fault = async {
            match wave % 4 {
                0 => fail(primary, &["update", "insert"], 4, doc! { "errorCode": codes::WRITE_CONFLICT }).await,
                1 => fail(primary, &["commitTransaction"], 5, lost_reply()).await,
                2 => fail(primary, &["commitTransaction", "find"], 4, doc! { "closeConnection": true }).await,
                _ => _ = primary.admin(doc! { "replSetStepDown": 2, "secondaryCatchUpPeriodSecs": 1, "force": true }).await,
            }
        };
        let clicks = join_all((wave * 100..wave * 100 + 100).map(click));
        let (_, won, ran) = tokio::join!(
            inject_fault,
            clicks,
            join_all((0..4).map(|_| add_one(&runner, &counter, 20, false)))
        );
        winners.extend(won.into_iter().flatten());
        assert!(
            ran.iter().all(|it| matches!(it.result, Ok(()) | Err(Error::GaveUp(_)))),
            "{ran:?}"
        );
        committed += ran.iter().filter(|it| it.result.is_ok()).count() as i32;
    }
    let recorded = orders.distinct("key", doc! {}).await.unwrap();
    assert_eq!(BTreeSet::from_iter(recorded.iter().map(|it| it.as_i32().unwrap())), winners);
    assert_eq!((winners.len(), number(&products, "stock").await), (300, 0));
    assert!(committed >= 8 && number(&counter, "n").await == committed);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn optimistic_updates_lose_nothing() {
    let store = TestStore::mongodb().await;
    let counter =
        collection_with(&store.database().await.unwrap(), "c", doc! { "_id": "a", "n": 0 }).await;
    let pause = Duration::from_millis(20);
    let versioned = Versioned::new(&counter, "v").backoff(Backoff::new(500, pause, pause));
    let set = |n: i32| doc! { "$set": { "n": n } };
    let swap = async |id| versioned.compare_and_set(id, 0, set(5)).await.unwrap();
    assert_eq!(swap("a").await, Swap::Updated(doc! { "_id": "a", "n": 5, "v": 1 }));
    assert!(matches!(swap("a").await, Swap::VersionMismatch { version: 1, .. }));
    assert_eq!(swap("b").await, Swap::NotFound);
    for bad in [doc! { "n": 1 }, doc! { "$set": { "v": 9 } }] {
        assert!(matches!(versioned.compare_and_set("a", 1, bad).await, Err(Error::Invalid(_))));
    }
    let add = |it: &Document| it.get_i32("n").ok().filter(|&n| n < 25).map(|n| set(n + 1));
    let swaps = join_all((0..24).map(|_| versioned.modify("a", add))).await;
    assert_eq!(swaps.iter().filter(|it| matches!(it, Ok(Swap::Declined(_)))).count(), 4);
    assert_eq!((number(&counter, "n").await, number(&counter, "v").await), (25, 21));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn an_error_says_whether_anything_was_done() {
    let cluster = Cluster::replica_set(1).await;
    let database = cluster.database("d").await;
    let products = collection_with(&database, "p", doc! { "_id": 1, "stock": 9 }).await;
    let mistyped = Versioned::new(&products.clone_with_type::<BTreeMap<String, String>>(), "v");
    let swap = mistyped.compare_and_set(1, 0, doc! { "$inc": { "stock": 1 } }).await;
    assert!(matches!(swap, Err(Error::UndecodableResult(_))), "{swap:?}");

    // The driver repeats a read once by itself.
    fail(&cluster.nodes[0], &["find"], 2, doc! { "closeConnection": true }).await;
    let swap = Versioned::new(&products, "v").modify(1, |_| None).await;
    assert!(matches!(swap, Err(Error::GaveUp(_))), "{swap:?}");

    // An error that every take would get fails the whole batch at once, without splitting it.
    let orders = database.collection::<Document>("o");
    let stock = Stock::open(&products, &orders, StockFields::default()).await.unwrap();
    fail(&cluster.nodes[0], &["update"], 1.0, doc! { "errorCode": codes::UNAUTHORIZED }).await;
    let answers = join_all((0..64).map(|key| stock.take(Take::new(1, key)))).await;
    assert!(answers.iter().all(|it| matches!(it, Err(Error::Database(_)))), "{answers:?}");
    let status = cluster.nodes[0].admin(doc! { "serverStatus": 1 }).await.unwrap();
    let started = status.get_document("transactions").unwrap().get_i64("totalStarted").unwrap();
    assert!(started <= 64, "halving takes 127 transactions, and this took {started}");
    assert_eq!(number(&products, "stock").await, 10);
}
