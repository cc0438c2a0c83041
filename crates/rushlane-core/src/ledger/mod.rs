//! Ledgers: accounts whose balances sum to zero, and the transfers between them.

mod accounts;
mod audit;
mod book;
mod command;
mod draft;
pub mod records;
mod refunding;
mod requests;
mod settling;
mod states;
#[cfg(test)]
mod tests;
mod transferring;
mod views;

pub use command::{Command, Reply};
pub use draft::LedgerBook;
pub use requests::{NewAccount, NewLedger, NewTransfer};
pub use states::TransferState;
pub use views::{Account, Ledger, Transfer, TransferRefund};
