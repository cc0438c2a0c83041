//! Reading a book's events with cursors and long polls.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use rushlane_testkit::{Api, Signal, TestStore, on_both_stores};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::support::*;

on_both_stores!(
    a_reader_misses_nothing_from_any_cursor_while_two_instances_write,
    a_long_poll_ends_with_an_event_a_timeout_or_a_shutdown,
    a_cursor_of_another_journal_is_refused,
);

async fn page(api: &Api, query: &str) -> (Vec<Value>, String) {
    let mut page = api.get(&format!("/v1/sales/s/events?{query}")).await.expect("200");
    let events = std::mem::take(page["data"].as_array_mut().unwrap());
    (events, page["next"].as_str().unwrap().to_owned())
}

async fn a_reader_misses_nothing_from_any_cursor_while_two_instances_write(store: TestStore) {
    let servers = two_instances(&store).await;
    create(&servers[0], json!({ "items": [{ "sku": "x", "total": 300, "low_stock": 10 }] })).await;
    let write = async |writer: u32| {
        for first in (writer * 50..(writer + 1) * 50).step_by(10) {
            assert_eq!(
                claim_batch(&servers[writer as usize % 2], first..first + 10).await,
                "10 x 201"
            );
        }
    };
    let read = async {
        let (mut events, mut cursor) = (Vec::<Value>::new(), String::new());
        while events.last().is_none_or(|last| last["type"] != "item.sold_out") {
            let query = format!("limit=7&wait=15&after={cursor}");
            let (more, next) = page(&servers[events.len() % 2], &query).await;
            assert!(!more.is_empty());
            (cursor, _) = (next, events.extend(more));
        }
        events
    };
    let (_, events) = tokio::join!(join_all((0..6).map(write)), read);

    let claims: BTreeSet<_> = events.iter().filter_map(|it| it["data"]["user"].as_str()).collect();
    assert_eq!((events.len(), claims.len()), (304, 300));
    assert_eq!(
        json!([events[292]["type"], events[292]["data"]["available"]]),
        json!(["item.low_stock", 10])
    );
    assert!(events.is_sorted_by_key(|event| event["id"].as_str()));
    let fresh = serve(&store.location).await;
    for (index, event) in events.iter().enumerate().step_by(3) {
        let (rest, _) =
            page(&fresh, &format!("limit=25&after={}", event["id"].as_str().unwrap())).await;
        assert_eq!(rest, events[index + 1..events.len().min(index + 26)]);
    }
}

async fn a_long_poll_ends_with_an_event_a_timeout_or_a_shutdown(store: TestStore) {
    let [mut a, b] = two_instances(&store).await;
    create_one_each(&a, 9).await;
    let (_, mut cursor) = page(&a, "").await;
    assert_eq!(page(&a, &format!("after={cursor}&wait=100ms")).await, (vec![], cursor.clone()));
    for (id, writer) in [("here", &a), ("there", &b)] {
        let query = format!("after={cursor}&wait=60");
        let mut poll = Box::pin(page(&a, &query));
        assert!(timeout(Duration::from_millis(500), &mut poll).await.is_err());
        claim(writer, id, id).await.expect("201");
        let (events, next) = poll.await;
        assert_eq!(events[0]["data"]["id"], id);
        cursor = next;
    }
    let query = format!("after={cursor}&wait=60");
    let shut_down = async {
        sleep(Duration::from_millis(500)).await;
        a.process.signal(Signal::SIGTERM);
    };
    assert_eq!(tokio::join!(page(&a, &query), shut_down).0, (vec![], cursor));
    assert!(a.process.exit_status().await.success());
}

async fn a_cursor_of_another_journal_is_refused(store: TestStore) {
    let server = serve(&store.location).await;
    server.get("/v1/sales/s/events?wait=5").await.expect("404 not_found");
    create_one_each(&server, 9).await;
    server.put("/v1/sales/other", json!({ "items": [] })).await.expect("201");
    let foreign = server.get("/v1/sales/other/events").await.expect("200")["next"].take();
    let (_, own) = page(&server, "").await;
    let (beyond, no_such_event) = (own.replacen('1', "2", 1), own.replace("-000001-", "-000002-"));
    for cursor in [foreign.as_str().unwrap(), &beyond, &no_such_event, "1", "-1", "0-0-0", "茅"] {
        let answer = server.get(&format!("/v1/sales/s/events?after={cursor}")).await;
        assert_eq!(answer.expect("400 invalid_request")["field"], "after");
    }
}
