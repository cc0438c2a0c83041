//! Unless it is the shard key, two shards may each hold a document with one `_id`.

use mongodb::bson::{Document, doc};
use mongodb::{Collection, Database};
use rushlane_collections::{
    BulkOptions, BulkWriter, Error, Mode, Outcome, Row, Stock, StockFields, Swap, Take, Taken,
    Versioned,
};
use rushlane_testkit::Cluster;

use crate::bulk::{by_k, every_mode, summing, write};
use crate::contents;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod and mongos: run scripts/test"]
async fn no_write_to_a_sharded_collection_confuses_documents_that_share_an_id() {
    let cluster = Cluster::sharded().await;
    cluster.split_at_100("d.c", "k").await;
    let database = cluster.database("d").await;
    let collection = database.collection("c");
    takes(&database, &collection).await;
    optimistic_updates(&collection).await;
    bulk_writes(&collection).await;
    sharded_under_a_writer(&cluster, &database).await;
}

/// Leaves only two documents, which share the `_id` 1.
async fn reset(collection: &Collection<Document>, values: [i32; 2]) {
    collection.delete_many(doc! {}).await.unwrap();
    let documents =
        [1, 200].into_iter().zip(values).map(|(k, v)| doc! { "_id": 1, "k": k, "v": v });
    collection.insert_many(documents).await.unwrap();
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, reason: &str) {
    assert!(matches!(&result, Err(Error::Unsuitable(why)) if why.contains(reason)), "{result:?}");
}

async fn takes(database: &Database, collection: &Collection<Document>) {
    let orders = database.collection::<Document>("orders");
    let stock = Stock::open(collection, &orders, StockFields::default().stock("v")).await.unwrap();
    for (values, sold_out) in [([5, 0], 200), ([0, 5], 1)] {
        reset(collection, values).await;
        let take = Take::new(1, "ann").filter(doc! { "k": sold_out });
        assert_refused(stock.take(take).await, "_id 1 on several shards");
        assert_eq!(collection.count_documents(doc! { "v": 5 }).await.unwrap(), 1);
    }
    collection.delete_one(doc! { "k": 1 }).await.unwrap();
    let won = Taken::Won(doc! { "_id": 1, "k": 200, "v": 4 });
    assert_eq!(stock.take(Take::new(1, "ann")).await.unwrap(), won);
}

async fn optimistic_updates(collection: &Collection<Document>) {
    reset(collection, [1, 2]).await;
    let versioned = Versioned::new(collection, "version");
    let add_ten = |it: &Document| Some(doc! { "$set": { "v": it.get_i32("v").unwrap() + 10 } });
    let zero = doc! { "$set": { "v": 0 } };
    assert_refused(versioned.modify(1, add_ten).await, "several shards");
    assert_refused(versioned.compare_and_set(1, 0, zero.clone()).await, "several shards");

    let within = |k: i32| versioned.clone().within(doc! { "k": k });
    assert!(matches!(within(200).modify(1, add_ten).await, Ok(Swap::Updated(_))));
    assert!(matches!(within(1).compare_and_set(1, 0, zero.clone()).await, Ok(Swap::Updated(_))));
    assert_eq!(within(2).compare_and_set(1, 0, zero).await.unwrap(), Swap::NotFound);
    let expected = [(1, 0), (200, 12)].map(|(k, v)| doc! { "k": k, "v": v, "version": 1 });
    assert_eq!(contents(collection, "k").await, expected);
}

async fn bulk_writes(collection: &Collection<Document>) {
    for mode in every_mode() {
        reset(collection, [0, 0]).await;
        let row = Row::at([1; 16], 0, doc! { "_id": 1, "k": 1, "v": 7 });
        let outcomes = write(collection, by_k(mode.clone()), [row]).await;
        let (outcome, v) =
            if mode == Mode::Insert { (Outcome::Duplicate, 0) } else { (Outcome::Updated, 7) };
        let after = contents(collection, "k").await;
        assert_eq!((outcomes, after[0].get_i32("v").unwrap()), (vec![outcome], v), "{mode:?}");
        assert_eq!(after[1], doc! { "k": 200, "v": 0 }, "{mode:?}");
    }

    // The server accepts a unique index that starts with `_id`, and enforces it within each shard.
    let open = async |key: [&str; 2]| {
        BulkWriter::open(collection, BulkOptions::new(Mode::Upsert).key(key)).await
    };
    assert_refused(open(["_id", "v"]).await, "only within a shard");
    let index = doc! { "name": "own", "key": { "_id": 1, "v": 1 }, "unique": true };
    let database = collection.client().database("d");
    database.run_command(doc! { "createIndexes": "c", "indexes": [index] }).await.unwrap();
    assert_refused(open(["v", "_id"]).await, "only within a shard");
    open(["_id", "k"]).await.unwrap();
}

async fn sharded_under_a_writer(cluster: &Cluster, database: &Database) {
    let late = database.collection("late");
    let writer = BulkWriter::open(&late, BulkOptions::new(Mode::Newest("v".into()))).await.unwrap();
    cluster.split_at_100("d.late", "k").await;
    reset(&late, [0, 0]).await;
    assert_refused(writer.write(doc! { "_id": 1, "k": 1, "v": 7 }).await, "several shards");
    assert_eq!(late.count_documents(doc! { "v": 0 }).await.unwrap(), 2);

    let by_time = doc! { "shardCollection": "other.rushlane_counted", "key": { "at": 1 } };
    cluster.nodes[0].admin(by_time).await.unwrap();
    let counters = database.client().database("other").collection::<Document>("c");
    assert_refused(
        BulkWriter::open(&counters, by_k(Mode::Count(summing()))).await,
        "one mark on two shards",
    );
}
