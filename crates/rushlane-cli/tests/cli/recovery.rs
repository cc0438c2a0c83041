//! Stopping and restarting a server, also when the store has been changed in the meantime.

use mongodb::bson::doc;
use rushlane_testkit::{Signal, TestStore, eventually, on_both_stores};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::support::*;
use crate::tampering::{delete, sell_three, update};

on_both_stores!(
    a_restarted_instance_knows_every_earlier_claim_and_buyer,
    an_abandoned_checkpoint_is_finished_without_a_request,
    a_restore_under_a_live_instance_stops_the_book,
    a_store_in_a_newer_format_is_refused_and_not_changed,
);

async fn a_restarted_instance_knows_every_earlier_claim_and_buyer(store: TestStore) {
    let server = serve(&store.location).await;
    create_one_each(&server, 10_000).await;
    assert_eq!(claim_batch(&server, 0..1_000).await, "1000 x 201");
    stop(server).await;

    // The first new keys make the lane start filling its Bloom filter. Later rounds therefore run
    // with a partly filled filter, and then with a complete one.
    let server = serve(&store.location).await;
    for start in (0..1_000).step_by(100) {
        assert_eq!(claim_batch(&server, start + 1_000..start + 1_100).await, "100 x 201");
        assert_eq!(claim_batch(&server, start..start + 50).await, "50 x 200");
        claim(&server, "new-id", start + 99).await.expect("409 limit_reached");
    }
    assert_eq!(verified(&store.location)["totals"]["sold"], 2_000);
}

async fn an_abandoned_checkpoint_is_finished_without_a_request(store: TestStore) {
    sell_three(&store).await;
    let rewind = update("books", doc! {}, doc! { "$set": { "watermark": 0 } });
    tamper(&store, "UPDATE books SET watermark = 0", rewind).await;
    tamper(&store, "DELETE FROM claims WHERE key = 'c'", delete("claims", doc! { "id": "c" }))
        .await;
    let _server = serve(&store.location).await;
    eventually("the checkpoint", async || {
        (verified(&store.location)["watermark"] == 4).then_some(())
    })
    .await;
    assert_eq!(verified(&store.location)["records"], 8);
}

async fn a_restore_under_a_live_instance_stops_the_book(store: TestStore) {
    sell_three(&store).await;
    let server = serve(&store.location).await;
    claim(&server, "d", "d").await.expect("201");
    tamper(
        &store,
        "DELETE FROM journal WHERE n > 3",
        delete("journal", doc! { "n": { "$gt": 3 } }),
    )
    .await;
    tokio::time::sleep(std::time::Duration::from_millis(1_100)).await;
    for id in ["e", "d"] {
        let problem = claim(&server, id, id).await.expect("500 book_damaged");
        assert!(problem["detail"].as_str().unwrap().contains("entry 5 has left the journal"));
    }
    server.put("/v1/sales/other", json!({ "items": [] })).await.expect("201");
    assert_eq!(server.list("/v1/sales?limit=9").await[0]["name"], "other");
    let report = run(&mut rushlane(&store.location, "verify sales/s --json")).json(1);
    assert_eq!(report["books"][0]["entries"], 3);
}

async fn a_store_in_a_newer_format_is_refused_and_not_changed(store: TestStore) {
    sell_three(&store).await;
    let newer_entry = update("journal", doc! { "n": 4 }, doc! { "$set": { "format": 999 } });
    tamper(&store, "UPDATE journal SET format = 999 WHERE n = 4", newer_entry).await;
    let problem = claim(&*serve(&store.location).await, "d", "d").await.expect("500 book_damaged");
    assert!(problem["detail"].as_str().unwrap().contains("format 999"));

    if store.database().await.is_some() {
        tamper(&store, "", update("meta", doc! {}, doc! { "$set": { "version": 999 } })).await;
    } else {
        let file = rusqlite::Connection::open(&store.location).unwrap();
        file.pragma_update(None, "user_version", 999).unwrap();
    }
    let before = std::fs::read(&store.location).ok();
    for command in ["serve --listen 127.0.0.1:0", "verify --rebuild"] {
        run(&mut rushlane(&store.location, command)).could_not_run("storage format 999");
    }
    assert!(std::fs::read(&store.location).ok() == before);
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_finishes_requests_in_flight_and_checkpoints() {
    let store = TestStore::sqlite();
    let mut server = serve(&store.location).await;
    create_one_each(&server, 5).await;
    let body = basket("u", &[("x", 1)]).to_string();
    let head = format!(
        "PUT /v1/sales/s/claims/1 HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n\
         Content-Length: {}\r\n\r\n",
        body.len()
    );
    let mut stream = connect(&server, &head).await;
    stream.readable().await.unwrap();
    server.process.signal(Signal::SIGTERM);
    eventually("the drain", async || server.try_send("GET", "/healthz", "").await.err()).await;

    stream.write_all(body.as_bytes()).await.unwrap();
    assert!(until_closed(stream).await.contains("HTTP/1.1 201"));
    assert!(server.process.exit_status().await.success());
    assert_eq!(verified(&store.location)["watermark"], 2);
}
