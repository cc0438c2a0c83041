//! Reads a sale's items or an item's codes from a CSV file or a workbook, with the importer's reader. The
//! console and `rushlane sale` both use it.

mod codes;
mod items;
mod remarks;
mod sheet;
#[cfg(test)]
mod tests;

pub use codes::{Codes, read_codes};
pub use items::{Items, read_items};
pub use sheet::{Findings, RowProblem, SheetOptions};
