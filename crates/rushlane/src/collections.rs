//! Safe, fast writes to MongoDB collections of your own, on the official driver's types.
//!
//! | To | Use | Example |
//! |---|---|---|
//! | Sell from a stock document, once per buyer | [`Stock`] | `examples/take.rs` |
//! | Edit a document under its version | [`Versioned`] | `examples/optimistic.rs` |
//! | Run any transaction | [`Transactions`] | `examples/debit.rs` |
//! | Write many rows, one document per key | [`BulkWriter`] | `examples/bulk.rs` |
//!
//! The driver's futures must not be dropped half-way. The futures of this module may be, except
//! those of `open`: each call's work runs in a task of its own, and ends in a commit or an abort
//! whether or not the caller still waits.

pub use rushlane_collections::{
    Backoff, BulkOptions, BulkWriter, Counting, Counts, Error, Key, Mode, Outcome, Ran, Receipt,
    Row, Stock, StockFields, Swap, Take, Taken, Transactions, Unfit, Versioned,
};
