//! Settings that only the library has.
#![cfg(feature = "sqlite")]

use rushlane::sale::{ClaimState, NewClaim, NewItem, NewSale};
use rushlane::{Error, FaultKind, Options, Paging, Rushlane};
use rushlane_testkit::{TestStore, eventually};

#[tokio::test]
async fn with_no_lag_allowed_each_win_waits_for_the_previous_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    let options = Options::default().checkpoint_lag_bytes(0);
    let rushlane = Rushlane::open_with(path.to_str().unwrap(), options).await.unwrap();
    let sale = rushlane.sale("s");
    sale.create(NewSale::new([NewItem::new("x", 9)])).await.unwrap();
    let store = rusqlite::Connection::open(&path).unwrap();
    for earlier_entries in 1..=5 {
        let id = earlier_entries.to_string();
        sale.claim(&id, NewClaim::one(&id, "x")).await.unwrap();
        let watermark: i64 =
            store.query_row("SELECT watermark FROM books", [], |row| row.get(0)).unwrap();
        assert!(watermark >= earlier_entries, "{watermark} after {earlier_entries} entries");
    }
}

#[tokio::test]
async fn behind_a_blocked_checkpoint_claims_are_shed_first_then_confirms_and_never_reads() {
    let store = TestStore::sqlite();
    let options = Options::default().checkpoint_lag_bytes(20_000);
    let rushlane = Rushlane::open_with(&store.location, options).await.unwrap();
    let sale = rushlane.sale("s");
    sale.create(NewSale::new([NewItem::new("x", 999)]).hold_seconds(900)).await.unwrap();
    let file = rusqlite::Connection::open(&store.location).unwrap();
    file.execute_batch("CREATE UNIQUE INDEX one_each ON claims (record ->> 'user')").unwrap();
    let claim = async |id: usize| sale.claim(id.to_string(), NewClaim::one("u", "x")).await;
    let mut won = 0;
    while claim(won).await.inspect_err(|error| assert_eq!(*error, Error::Overloaded)).is_ok() {
        won += 1;
    }
    let fault = eventually("the fault", async || rushlane.metrics().faults.pop()).await;
    assert_eq!((&*fault.book, fault.kind), ("sales/s", FaultKind::WriteRefused));

    assert!(won > 10 && claim(0).await.unwrap().replayed);
    assert_eq!(sale.confirm("0").await.unwrap().state, ClaimState::Confirmed);
    let mut extensions = 0;
    let later = |by: u64| rushlane::Timestamp::now() + std::time::Duration::from_secs(1_000 + by);
    while sale.extend("1", later(extensions)).await.is_ok() {
        extensions += 1;
        assert!(extensions < 999, "urgent writes have no bound");
    }
    assert!(extensions > 10);
    assert_eq!(sale.confirm("1").await, Err(Error::Overloaded));
    assert_eq!(sale.item("x").await.unwrap().held, won as u64 - 1);
    assert_eq!(sale.items(&Paging::default()).await.unwrap().data.len(), 1);

    file.execute_batch("DROP INDEX one_each").unwrap();
    sale.flush().await.unwrap();
    eventually("a win", async || claim(won).await.ok()).await;
    sale.confirm("1").await.unwrap();
    assert_eq!(rushlane.metrics().faults, []);
}
