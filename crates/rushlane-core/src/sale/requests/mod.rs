//! What callers send to a sale.

mod catalogue;
mod claims;
mod codes;
mod edits;

pub(super) use catalogue::check_window;
pub use catalogue::{NewItem, NewSale};
pub(super) use claims::{Basket, RefundOrder};
pub use claims::{Line, NewClaim, NewRefund};
pub use codes::NewCodes;
pub(super) use codes::{CodeOrder, canonical};
pub(super) use edits::summed_deltas;
pub use edits::{ItemEdit, SaleEdit};
