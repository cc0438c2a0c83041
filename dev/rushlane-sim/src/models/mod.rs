//! One model per kind of book.

mod hold;
mod ledger;
mod sale;

pub use ledger::LedgerModel;
pub use sale::SaleModel;
