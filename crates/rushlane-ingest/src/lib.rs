//! Files into collections, and duplicates out of them. It serves the `rushlane` binary, and is no
//! stable interface: programs use `rushlane::collections`.

pub mod abandoned_transactions;
pub mod dedupe;
mod field_path;
mod import;
pub mod json;
mod source;
mod types;

pub use import::{Import, Observer, Reject, Report, Tally};
pub use source::{Format, ReadOptions, Source};
pub use types::{ColumnType, TypeOptions};
