//! Safe, fast writes to MongoDB collections of your own, on the official driver's types.
//!
//! | To | Use | Example |
//! |---|---|---|
//! | Sell from a stock document, once per buyer | [`Stock`] | `examples/take.rs` |
//! | Edit a document under its version | [`Versioned`] | `examples/optimistic.rs` |
//! | Run any transaction | [`Transactions`] | `examples/debit.rs` |
//! | Write many rows, one document per key | [`BulkWriter`] | `examples/bulk.rs` |
//!
//! The driver's futures must not be dropped half-way. But for `open`, these may: each call's work
//! runs in a task of its own, and ends in a commit or an abort whether or not the caller still waits.

mod bulk;
mod by_id;
mod command;
mod error;
mod key;
mod optimistic;
mod path;
mod privileges;
mod retry;
mod take;
mod target;
mod transaction;
mod value;

pub use bulk::{BulkOptions, BulkWriter, Counting, Mode, Outcome, Receipt, Row, Unfit};
pub use error::Error;
pub use key::Key;
pub use optimistic::{Swap, Versioned};
#[doc(hidden)]
pub use privileges::Privileges;
pub use retry::Backoff;
pub use take::{Stock, StockFields, Take, Taken};
pub use transaction::{Counts, Ran, Transactions};
