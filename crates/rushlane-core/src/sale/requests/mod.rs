//! What callers send to a sale.

mod catalogue;
mod claims;
mod codes;
mod edits;

pub(super) use catalogue::check_window;
pub use catalogue::{NewItem, NewSale};
pub(super) use claims::{CheckedClaim, CheckedRefund};
pub use claims::{Line, NewClaim, NewRefund};
pub use codes::NewCodes;
pub(super) use codes::{CheckedCodes, canonical};
pub(super) use edits::merge_deltas;
pub use edits::{ItemEdit, SaleEdit};
