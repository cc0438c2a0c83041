//! Compares every answer with the books' events and records, and the events with what the relay
//! delivered.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::future::join_all;
use jiff::Timestamp;
use rushlane_testkit::{Api, eventually};
use serde_json::{Value, json};

use super::orders::{Book, Order, Outcome, SCARCE_STOCK};
use super::relay::Relay;

/// The total stock of the item `x`, which never runs out.
pub const LARGE_STOCK: u64 = 10_000_000;
const ITEMS: &str = "/v1/sales/s/items";
const ACCOUNTS: &str = "/v1/ledgers/l/accounts";

/// Retries after a 503 or 504, as the documentation asks.
async fn get(api: &Api, path: &str) -> Value {
    let try_get = async || Some(api.get(path).await).filter(|it| !matches!(it.status, 503 | 504));
    eventually(path, try_get).await.expect("200")
}

async fn read(api: &Api, list: &str, id: &str) -> Value {
    get(api, &format!("{list}/{id}")).await
}

/// Reads all pages of a list of records or events.
pub async fn read_all(api: &Api, list: &str) -> Vec<Value> {
    let (mut all, mut after) = (Vec::new(), String::new());
    loop {
        let mut page = get(api, &format!("{list}?limit=1000&after={after}")).await;
        let is_empty = page["data"] == json!([]);
        all.append(page["data"].as_array_mut().unwrap());
        let Some(next) = page["next"].as_str().filter(|_| !is_empty) else { return all };
        next.clone_into(&mut after);
    }
}

pub async fn wait_for_sell_out(api: &Api) {
    eventually("the sell-out", async || {
        let (item, account) =
            (read(api, ITEMS, "scarce").await, read(api, ACCOUNTS, "scarce").await);
        (item["sold"] == SCARCE_STOCK && account["balance"] == 0).then_some(())
    })
    .await;
}

/// Checks every order and the totals of both books. The clients must have stopped. Returns how many
/// orders had each sequence of events.
pub async fn check(api: &Api, outcomes: &[Outcome], relay: &Relay) -> BTreeMap<String, usize> {
    // These requests read no hold directly, so the instances must expire the holds on their own.
    eventually("the holds to expire", async || {
        let holders = [(ITEMS, "x"), (ACCOUNTS, "bank"), (ACCOUNTS, "scarce")];
        join_all(holders.map(|(list, id)| read(api, list, id)))
            .await
            .iter()
            .all(|it| it["held"] == 0)
            .then_some(())
    })
    .await;

    let mut counts = BTreeMap::<_, usize>::new();
    for book in Book::ALL {
        let events = read_all(api, &book.events_path()).await;
        let records = read_all(api, &book.orders_path()).await;
        let mut records: HashMap<_, _> = records.iter().map(|it| (id(it), it)).collect();
        let (mut events_by_id, mut confirmed) = (by_id(book, &events), Vec::new());
        for outcome in outcomes.iter().filter(|it| it.order.book == book) {
            let id = outcome.order.number.to_string();
            let events = events_by_id.remove(&*id).unwrap_or_default();
            let history = check_order(outcome, &events, records.remove(&*id));
            confirmed.extend(history.ends_with("confirmed").then_some(outcome.order));
            *counts.entry(format!("{} {history}", book.noun())).or_default() += 1;
        }
        let mut unexpected_ids = records.into_keys().chain(events_by_id.into_keys());
        assert_eq!(unexpected_ids.find(|id| *id != "top-up"), None, "nobody ordered this");
        for history in ["confirmed", "held confirmed", "held released", "held expired"] {
            let key = format!("{} {history}", book.noun());
            assert!(counts.contains_key(&key), "the clients made no {key:?}");
        }
        check_totals(api, book, &confirmed).await;
        relay.check_delivered(book.name(), &events).await;
    }
    counts
}

/// Groups the events by the id of their claim or transfer.
pub fn by_id(book: Book, events: &[Value]) -> HashMap<&str, Vec<&Value>> {
    let mut by_id = HashMap::<_, Vec<_>>::new();
    for event in events.iter().filter(|it| it["type"].as_str().unwrap().starts_with(book.noun())) {
        by_id.entry(id(&event["data"])).or_default().push(event);
    }
    by_id
}

fn id(record: &Value) -> &str {
    record["id"].as_str().unwrap()
}

/// Checks one order's answers against its events and its record. Returns the sequence of its
/// events, such as `held confirmed`.
fn check_order(outcome: &Outcome, events: &[&Value], record: Option<&Value>) -> String {
    let verbs = events.iter().map(|it| it["type"].as_str().unwrap().split_once('.').unwrap().1);
    let history = Vec::from_iter(verbs).join(" ");
    assert!(outcome.allowed_histories().contains(&&*history), "{history:?} after {outcome:?}");
    assert_eq!(record, events.last().map(|event| &event["data"]), "{outcome:?}");

    // A successful answer must show the claim or transfer as it was after one of its events.
    let key_fields = |it: &Value| {
        ["id", "state", "user", "from", "to", "amount", "created_at", "expires_at"]
            .map(|field| it[field].clone())
    };
    for answer in outcome.all_attempts().filter(|it| it.has_succeeded()) {
        let is_shown = |event: &&Value| key_fields(&event["data"]) == key_fields(&answer.body);
        assert!(events.iter().any(is_shown), "{outcome:?} against {events:?}");
    }
    if let Some(record) = record.filter(|_| history != "released") {
        let request = outcome.order.request();
        let fields = ["user", "from", "to", "amount", "items"];
        assert_eq!(fields.map(|it| &record[it]), fields.map(|it| &request[it]));
    }
    if let [held, end] = events {
        let time = |it: &Value| it.as_str().unwrap().parse::<Timestamp>().unwrap();
        let was_overdue = time(&end["at"]) >= time(&held["data"]["expires_at"]);
        assert_eq!(was_overdue, history == "held expired", "{events:?}");
    }
    history
}

async fn check_totals(api: &Api, book: Book, confirmed: &[Order]) {
    assert_eq!(confirmed.iter().filter(|it| it.wants_scarce()).count() as u64, SCARCE_STOCK);
    if book == Book::Sale {
        let sold = confirmed.len() as u64;
        let buyers: HashSet<_> = confirmed.iter().map(|it| it.user()).collect();
        assert_eq!(buyers.len(), confirmed.len(), "a buyer is over the limit");
        for (sku, total, sold) in [("x", LARGE_STOCK, sold), ("scarce", SCARCE_STOCK, SCARCE_STOCK)]
        {
            let item = read(api, ITEMS, sku).await;
            assert_eq!(json!([item["available"], item["sold"]]), json!([total - sold, sold]));
        }
    } else {
        let paid = confirmed.iter().map(|it| it.amount().cast_signed()).sum::<i64>();
        for (id, balance) in [("bank", -paid), ("scarce", 0), ("shop", paid)] {
            assert_eq!(read(api, ACCOUNTS, id).await["balance"], balance, "{id}");
        }
    }
}
