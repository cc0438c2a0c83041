//! The rules of Rushlane's books, as pure functions: records, a command and a time go in;
//! a reply, changed records and events come out.
//!
//! This crate is an implementation detail. Depend on `rushlane`, which re-exports what is stable.

mod bit_set;
pub mod body;
mod book;
pub mod check;
pub mod checksum;
pub mod cleanup;
pub mod events;
pub mod hold;
mod id_list;
mod key;
pub mod ledger;
mod metadata;
mod page_budget;
mod patch;
mod record;
mod rejection;
pub mod removal;
mod reply;
pub mod sale;
pub mod sorter;
mod table;
mod tally;
pub mod task;
#[cfg(test)]
mod testing;
pub mod thinning;
mod time;
mod trace;

pub use book::{Audit, Book, Halt, Head, Lookup, Source, Totals};
pub use events::Event;
pub use metadata::Metadata;
pub use page_budget::PageBudget;
pub use record::{Kind, Record};
pub use rejection::Rejection;
pub use reply::{Page, Written};
use table::{Row, Table};
pub use time::Millis;
pub use trace::TraceParent;
