//! Tests of the transactions in which the checkpoint replaces records.

use std::sync::Arc;

use mongodb::bson::{Document, doc};
use mongodb::{ClientSession, Database};
use rushlane_core::Kind;
use rushlane_core::sale::records::ClaimRecord;
use rushlane_engine::Store;
use rushlane_engine::store::{Change, StoreError, StoreResult, Stored};
use rushlane_testkit::{Cluster, eventually};

use super::{MongoStore, connect, connect_database};
use crate::StoreOptions;

const CLAIMS: &Kind = <ClaimRecord as rushlane_core::Record>::KIND;
const RECORDS: u64 = 300;

/// Saves every record at entry `n`. They are new at entry 1.
async fn save(store: &MongoStore, n: u64) -> StoreResult<()> {
    let change = |key: u64| Change {
        record: Stored { key: key.to_string().into(), n, json: "{}".into() },
        is_new: n == 1,
    };
    store.save(CLAIMS, &[("sales/s".into(), Arc::from_iter((0..RECORDS).map(change)))]).await
}

async fn start() -> (Cluster, MongoStore, Database) {
    let cluster = Cluster::replica_set(1).await;
    let (uri, options) = (cluster.uri("shop"), StoreOptions::default());
    let store = MongoStore::open(&uri, &options, &[CLAIMS]).await.unwrap();
    save(&store, 1).await.unwrap();
    (cluster, store, connect_database(&uri, &options).await.unwrap())
}

async fn count_at(database: &Database, n: i64) -> u64 {
    database
        .collection::<Document>("rushlane_claims")
        .count_documents(doc! { "n": n })
        .await
        .unwrap()
}

/// Locks one document, in a transaction that stays open.
async fn lock(database: &Database, collection: &str) -> ClientSession {
    let mut session = database.client().start_session().await.unwrap();
    session.start_transaction().await.unwrap();
    let collection = database.collection::<Document>(collection);
    let update = collection.update_one(doc! {}, doc! { "$set": { "locked": true } }).upsert(true);
    update.session(&mut session).await.unwrap();
    session
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn many_replacements_share_an_oplog_entry_and_never_move_a_record_backwards() {
    let (_cluster, store, database) = start().await;
    save(&store, 3).await.unwrap();
    save(&store, 2).await.unwrap();
    assert_eq!(count_at(&database, 3).await, RECORDS);
    let oplog = database.client().database("local").collection::<Document>("oplog.rs");
    let entries = |filter| oplog.count_documents(filter).into_future();
    assert_eq!(entries(doc! { "o.applyOps.op": "u" }).await.unwrap(), 1);
    assert_eq!(entries(doc! { "op": "u", "ns": "shop.rushlane_claims" }).await.unwrap(), 0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_failed_transaction_loses_no_record_and_hides_no_refusal() {
    let (cluster, store, database) = start().await;
    let data = doc! { "failCommands": ["commitTransaction"], "errorCode": 251 };
    let fail = doc! { "configureFailPoint": "failCommand", "mode": "alwaysOn", "data": data };
    cluster.nodes[0].admin(fail).await.unwrap();
    save(&store, 2).await.unwrap();
    assert_eq!(count_at(&database, 2).await, RECORDS);

    let validator = doc! { "collMod": "rushlane_claims", "validator": { "n": 2 } };
    database.run_command(validator).await.unwrap();
    assert!(matches!(save(&store, 3).await, Err(StoreError::Refused(_))));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mongod: run scripts/test"]
async fn a_transaction_that_another_store_left_open_is_aborted_but_not_the_users_own() {
    let (cluster, store, database) = start().await;
    let (uri, options) = (cluster.uri("shop"), StoreOptions::default());
    let other_store = connect::connect_store(&uri, &options, &Arc::default()).await.unwrap();
    let outlast_the_test = doc! { "setParameter": 1, "transactionLifetimeLimitSeconds": 3_600 };
    cluster.nodes[0].admin(outlast_the_test).await.unwrap();
    let mut users = lock(&database, "orders").await;
    let mut abandoned = lock(&other_store.database, "rushlane_claims").await;

    eventually("the save", async || save(&store, 2).await.ok()).await;
    assert_eq!(count_at(&database, 2).await, RECORDS);
    assert!(abandoned.commit_transaction().await.is_err());
    users.commit_transaction().await.unwrap();
}
