//! Correct, fast contended writes on MongoDB.
//!
//! All requests for one [`sale`] or [`ledger`] share a lane, which commits a whole batch of them with one durable
//! write. Nothing is oversold, and an acknowledged win survives any crash. Any number of processes
//! may open the same store.
//!
//! ```
//! use rushlane::sale::{NewClaim, NewItem, NewSale};
//! use rushlane::{Error, Rejection, Rushlane};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let store = folder.path().join("shop.db").display().to_string();
//! // `store` is a file, or a URI such as "mongodb://db1,db2,db3/shop?replicaSet=rs0".
//! let rushlane = Rushlane::open(&store).await?;
//! let sale = rushlane.sale("double11");
//! sale.create(NewSale::new([NewItem::new("moutai", 1).per_user(1)])).await?;
//!
//! // The caller names every write, so a retry is a replay.
//! let first = sale.claim("order-1", NewClaim::one("u42", "moutai")).await?;
//! let retry = sale.claim("order-1", NewClaim::one("u42", "moutai")).await?;
//! assert!(!first.replayed && retry.replayed);
//!
//! let late = sale.claim("order-2", NewClaim::one("u43", "moutai")).await;
//! assert!(matches!(late, Err(Error::Rejected(Rejection::SoldOut { .. }))));
//! rushlane.close().await;
//! # Ok(()) }
//! ```
//!
//! Every write and every read by key ends within [`Options::max_wait`], and any call may be dropped. When
//! [`Error::is_retryable`] is true, send the same request under the same id again.
//!
//! A [`BookHandle`] deletes, erases, compacts and archives.
//!
//! A [`relay`] delivers events to code of your own, in the background.
//!
//! For MongoDB collections of your own, [`collections`] has the well-known recipes in their correct
//! form, and a deduplicating bulk writer.
//!
//! The features `mongodb` and `sqlite`, both on by default, each add a store.

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(all(test, feature = "sqlite"))]
mod batch_tests;
mod book;
mod book_lists;
mod client;
#[cfg(feature = "mongodb")]
pub mod collections;
#[cfg(feature = "mongodb")]
mod connect;
mod handle;
mod instance;
pub mod ledger;
mod memory;
mod options;
mod paging;
pub mod relay;
pub mod sale;
mod search;

pub use book::{BookHandle, CleanupStatus};
pub use client::Rushlane;
#[cfg(feature = "mongodb")]
pub use connect::connect_mongodb;
pub use jiff::Timestamp;
/// The driver that [`collections`] works with.
#[cfg(feature = "mongodb")]
pub use mongodb;
pub use options::Options;
pub use paging::Paging;
pub use rushlane_core::cleanup::{Erasure, ErasureState};
pub use rushlane_core::{Event, Metadata, Page, Rejection, TraceParent, Written};
pub use rushlane_engine::{
    Archive, ArchiveError, Compaction, Distribution, Error, Fault, FaultKind, Metrics, OnProgress,
    Progress, Report, Retention, Second, VerifyMode, in_order, traced,
};
pub use rushlane_stores::OpenError;
