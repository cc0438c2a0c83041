//! Books' events for a handler of your own: at least once, and in order per book, from a named
//! position that is kept in the store. An event that the handler keeps refusing is [`SetAside`], and
//! comes again only if it is resent.
//!
//! ```
//! use rushlane::relay::Failure;
//! use rushlane::sale::{NewClaim, NewItem, NewSale};
//! use rushlane::Event;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let rushlane = rushlane::Rushlane::open(&folder.path().join("a").display().to_string()).await?;
//! let sale = rushlane.sale("double11");
//! sale.create(NewSale::new([NewItem::new("moutai", 100)])).await?;
//! sale.claim("order-1", NewClaim::one("u42", "moutai")).await?;
//!
//! let (orders, mut received) = tokio::sync::mpsc::channel(1);
//! let create_order = move |_book: String, event: Event| {
//!     let orders = orders.clone();
//!     // An event may come again, so whatever this does must be safe to repeat.
//!     async move { orders.send(event).await.map_err(Failure::unavailable) }
//! };
//! # let mut has_arrived = false;
//! let shutdown = async {
//!     let event = received.recv().await.expect("the handler is alive");
//!     assert!(event.data_json().contains("order-1"));
//! #   has_arrived = true;
//! };
//! let relay = rushlane.relay("orders")?.types(["claim.confirmed"])?;
//! # drop((sale, rushlane));
//! relay.run(create_order, shutdown).await;
//! # assert!(has_arrived);
//! # Ok(()) }
//! ```

pub use rushlane_engine::relay::{Failure, Gauges, Handler, Lag, Relay, SetAside};
