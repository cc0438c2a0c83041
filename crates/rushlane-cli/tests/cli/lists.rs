//! Lists in key order, which merge the records in memory with those in the store.

use rushlane_testkit::TestStore;
use serde_json::json;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn large_records_come_in_bounded_pages_and_none_is_skipped() {
    let store = TestStore::sqlite();
    let skus = Vec::from_iter((0..400).map(|number| format!("{number:-<120}")));
    let lines = Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), 1)));
    let mut server = serve(&store.location).await;
    let items = skus.iter().map(|sku| json!({ "sku": sku, "total": 999 }));
    create(&server, json!({ "items": items.collect::<Vec<_>>() })).await;
    // The small claims come first, so that the server overestimates how many claims fit in a page.
    // Only the even ids are checkpointed.
    for parity in [0, 1] {
        for ids in Vec::from_iter((parity..440).step_by(2)).chunks(20) {
            let claims = ids.iter().map(|id| {
                let mut claim = basket("u", &lines[..if *id < 270 { 1 } else { lines.len() }]);
                claim["id"] = format!("{id:03}").into();
                claim
            });
            let claims = json!({ "claims": claims.collect::<Vec<_>>() });
            server.post("/v1/sales/s/batch", claims).await.expect("200");
        }
        if parity == 0 {
            stop(server).await;
            server = serve(&store.location).await;
        }
    }
    let page = server.get("/v1/sales/s/claims?limit=1000").await.expect("200");
    assert!(page["next"].is_string() && page["data"].as_array().unwrap().len() > 400);
    let claims = server.list("/v1/sales/s/claims?limit=1000").await;
    let ids = Vec::from_iter(claims.iter().map(|claim| claim["id"].as_str().unwrap()));
    assert_eq!(ids, Vec::from_iter((0..440).map(|id| format!("{id:03}"))));
}
