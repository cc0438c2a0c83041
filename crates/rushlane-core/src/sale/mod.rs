//! Sales: limited stock that many buyers claim at once.

mod allowance;
mod audit;
mod book;
mod catalogue;
mod claiming;
mod codes;
mod command;
mod draft;
mod editing;
mod lines;
pub mod records;
mod refunding;
mod requests;
mod settling;
mod states;
mod stock;
#[cfg(test)]
mod tests;
mod views;

pub use command::{Command, Reply};
pub use draft::SaleBook;
pub use lines::{Delta, RefundLine};
pub use requests::{ItemEdit, Line, NewClaim, NewCodes, NewItem, NewRefund, NewSale, SaleEdit};
pub use states::{ClaimState, SaleState};
pub use views::{Adjustment, Claim, ClaimLine, CodesAdded, Item, ItemsAdded, Refund, Sale};
