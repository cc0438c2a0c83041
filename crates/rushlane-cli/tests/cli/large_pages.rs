//! Pages of a list are limited in bytes, and so is the memory that their readers use.

use futures_util::future::join_all;
use rushlane_core::check::PAGE_BYTES;
use rushlane_testkit::{Api, Server, TestStore, on_both_stores};
use serde_json::{Value, json};

use crate::support::*;

on_both_stores!(every_list_of_claims_is_cut_at_8_mib_and_misses_nothing);

const CLAIMS: usize = 400;
/// An upper bound on the size of one claim's JSON.
const CLAIM_BYTES: usize = 25_000;

/// Makes 9 MiB of claims for the buyer `u`, and returns their ids, which are in order.
async fn make_large_claims(api: &Api) -> Vec<String> {
    let skus = Vec::from_iter((0..130).map(|number| format!("{number:0128}")));
    let items = Vec::from_iter(skus.iter().map(|sku| json!({ "sku": sku, "total": CLAIMS })));
    create(api, json!({ "items": items })).await;
    let lines = Vec::from_iter(skus.iter().map(|sku| json!({ "sku": sku })));
    let metadata = json!({ "note": "n".repeat(4_000) });
    let ids = Vec::from_iter((0..CLAIMS).map(|number| format!("{number:03}")));
    for ids in ids.chunks(100) {
        let claim = |id| json!({ "id": id, "user": "u", "items": lines, "metadata": metadata });
        let batch = json!({ "claims": Vec::from_iter(ids.iter().map(claim)) });
        api.post("/v1/sales/s/batch", batch).await.expect("200");
    }
    ids
}

async fn check_lists(server: &Server, filters: &[&str], ids: &[String]) {
    for filter in filters {
        let (mut listed, mut after) = (Vec::<Value>::new(), String::new());
        loop {
            let query = format!("after={after}{filter}");
            let answer = server.get(&format!("/v1/sales/s/claims?limit=1000&{query}")).await;
            let bytes = answer.text.len();
            let page = answer.expect("200");
            assert!(bytes < PAGE_BYTES + 2 * CLAIM_BYTES, "{query}: {bytes} bytes");
            listed.extend(page["data"].as_array().unwrap().iter().map(|it| it["id"].clone()));
            let Some(next) = page["next"].as_str() else { break };
            next.clone_into(&mut after);
        }
        assert_eq!(listed, ids, "{filter}");
    }
}

async fn every_list_of_claims_is_cut_at_8_mib_and_misses_nothing(store: TestStore) {
    let server = serve(&store.location).await;
    let ids = make_large_claims(&server).await;
    check_lists(&server, &["&user=u", "&state=confirmed"], &ids).await;
    // After a restart, the claims are read from the store instead of from memory.
    stop(server).await;
    check_lists(&serve(&store.location).await, &["&user=u", ""], &ids).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_beyond_the_memory_limit_wait_and_are_all_served() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    create(&server, json!({ "items": [{ "sku": "x", "total": 30 }] })).await;
    assert_eq!(at_once((0..30).map(|id| claim(&server, id, "u"))).await, "30 x 201");
    let lists = [
        ("claims?user=u", 30),
        ("claims?state=confirmed&limit=20", 20),
        ("claims?state=held", 0),
        ("events?wait=30", 33),
        ("events?latest=true&limit=9", 9),
    ];
    let read = async |(list, length): &(&str, usize)| {
        let page = server.get(&format!("/v1/sales/s/{list}")).await.expect("200");
        assert_eq!(page["data"].as_array().unwrap().len(), *length, "{list}");
    };
    join_all(lists.iter().cycle().take(100).map(read)).await;
}
