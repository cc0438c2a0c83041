//! Bad requests get an answer that names the cause, and the committed OpenAPI file is up to date.

use rushlane_testkit::TestStore;

use crate::support::*;

const CLAIM: &str = "/v1/sales/s/claims/1";

#[tokio::test(flavor = "multi_thread")]
async fn bad_requests_name_their_cause() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    create_one_each(&server, 5).await;
    let with = |rest: &str| format!(r#"{{"user":"u","items":[{{"sku":"x"}}]{rest}}}"#).into_bytes();
    let deep = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    let sale = |rest: &str| format!(r#"{{"items":[{{"sku":"x","total":1}}]{rest}}}"#).into_bytes();
    let lines = format!(r#"{{"user":"u","items":[{}]}}"#, [r#"{"sku":"x"}"#; 1_001].join(","));
    let cases: Vec<(&str, &str, Vec<u8>, u16, &str)> = vec![
        ("PUT", CLAIM, vec![], 400, "is empty"),
        ("PUT", CLAIM, br#"{"user": "u", "#.to_vec(), 400, "is not valid JSON"),
        ("PUT", CLAIM, [with(""), b"x".to_vec()].concat(), 400, "trailing characters"),
        ("PUT", CLAIM, b"{\"user\":\"\xd5\xc5\"}".to_vec(), 400, "must be UTF-8"),
        ("PUT", CLAIM, br#"{"user":"u"}"#.to_vec(), 400, "missing field `items`"),
        ("PUT", CLAIM, with(r#","qty":1"#), 400, "unknown field `qty`"),
        ("PUT", CLAIM, with(r#","user":"v""#), 400, "duplicate field `user`"),
        ("PUT", CLAIM, deep.clone().into(), 400, "must be a JSON object"),
        ("PUT", CLAIM, with(&format!(r#","metadata":{{"a":{deep}}}"#)), 413, "4096"),
        (
            "PUT",
            CLAIM,
            with(&format!(r#","metadata":{{"a":{}}}"#, &deep[199_968..200_032])),
            400,
            "at most 32 deep",
        ),
        ("PUT", CLAIM, format!(r#"{{"items":{deep}}}"#).into(), 400, "items[0]"),
        (
            "PUT",
            CLAIM,
            with(&format!(r#","metadata":{{"a":"{}"}}"#, "m".repeat(4_090))),
            413,
            "4096",
        ),
        ("PUT", CLAIM, lines.into(), 413, "at most 1000"),
        ("PUT", CLAIM, vec![b' '; 9 << 20], 413, "at most 8 MiB"),
        ("PUT", "/v1/sales/s/claims/%20a", with(""), 400, "id: must not start"),
        ("PUT", "/v1/sales/s/claims/%FF", with(""), 400, "UTF-8"),
        ("PUT", "/v1/sales/a.b", sale(""), 400, "sale: must be 1 to 64"),
        ("PUT", "/v1/sales/t", sale(r#","starts_at":"2026-11-11T00:00:00""#), 400, "starts_at"),
        ("PUT", "/v1/sales/t", sale(r#","per_user":0"#), 400, "per_user"),
        ("GET", "/v1/sales/s/items?limit=0", vec![], 400, "limit"),
        ("GET", "/v1/sales/s/items?limt=1", vec![], 400, "limt"),
        ("GET", "/v1/sales/s/claims?user=u&after=zz", vec![], 400, "after"),
        ("GET", "/v1/sales/s/claims?state=won", vec![], 400, "state"),
        ("GET", "/v2", vec![], 404, "no route"),
        ("DELETE", CLAIM, vec![], 405, "DELETE"),
    ];
    for (method, path, body, status, cause) in cases {
        let answer = server.send(method, path, body).await;
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        let detail = answer.body["detail"].as_str().unwrap();
        assert!(answer.status == status && detail.contains(cause), "{cause}: {answer:?}");
    }
    assert_eq!(item(&server, "x").await["version"], 1);
    server.send("PUT", CLAIM, ["\u{feff}\r\n ".as_bytes(), &with("")].concat()).await.expect("201");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_huge_content_length_is_refused_before_the_body_is_sent() {
    let store = TestStore::sqlite();
    let server = serve(&store.location).await;
    let head = format!(
        "PUT {CLAIM} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\
         Expect: 100-continue\r\n\r\n"
    );
    assert!(until_closed(connect(&server, &head).await).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_committed_openapi_file_is_the_served_one() {
    let store = TestStore::sqlite();
    let served = serve(&store.location).await.get("/openapi.json").await.expect("200");
    let committed: serde_json::Value =
        serde_json::from_str(include_str!("../../../../docs/openapi.json")).unwrap();
    assert!(served == committed, "save what a server gives for /openapi.json as docs/openapi.json");
    for reference in served.to_string().split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(served.pointer(pointer).is_some(), "{pointer} is not defined");
    }
}
