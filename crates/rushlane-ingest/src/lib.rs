//! Imports files into MongoDB collections, and removes duplicate documents from collections.
//!
//! This crate serves the `rushlane` binary and has no stable interface. Programs use
//! `rushlane::collections`.

pub mod dedupe;
mod field_path;
mod import;
mod source;
mod text_table;
mod types;

pub use import::{Import, Observer, Reject, Report, Tally};
pub use source::{Format, ReadOptions, Source, is_surely_a_note, starts_as_total};
pub use text_table::{TextTable, whole_number};
pub use types::{ColumnType, TypeOptions};
