//! JSON as BSON. One traversal serves two dialects, which differ only in objects and in integers
//! beyond 64 bits.

mod convert;
mod extended;
mod plain;

pub use extended::{document, number_at};
pub use plain::{field_name, raw_value};
