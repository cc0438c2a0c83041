//! Decides the columns' names and types, and converts rows to documents.

mod cells;
mod column;
mod dates;
mod inference;
mod names;
mod numbers;
mod options;
mod profile;
mod schema;

pub(crate) use cells::Role;
pub use column::ColumnType;
pub(crate) use inference::infer;
pub(crate) use numbers::parse as parse_number;
pub use options::TypeOptions;
pub(crate) use schema::Schema;
