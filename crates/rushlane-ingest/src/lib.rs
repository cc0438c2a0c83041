//! Files into collections, and duplicates out of them. It serves the `rushlane` binary, and is no
//! stable interface: programs use `rushlane::collections`.

pub mod dedupe;
mod import;
pub mod json;
pub mod orphans;
mod path;
mod source;
mod types;

pub use import::{Import, Observer, Reject, Report, Tally};
pub use source::{Format, ReadOptions, Source};
pub use types::{ColumnType, TypeOptions};
