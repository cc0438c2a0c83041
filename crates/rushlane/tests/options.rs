//! Settings that only the library has.
#![cfg(feature = "sqlite")]

use rushlane::sale::{NewClaim, NewItem, NewSale};
use rushlane::{Options, Rushlane};

#[tokio::test]
async fn without_room_to_lag_each_win_waits_for_the_checkpoint_of_the_last() {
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
