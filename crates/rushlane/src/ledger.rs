//! Ledgers: accounts whose balances sum to zero, however many wallets pay one of them at once.
//!
//! ```
//! use rushlane::ledger::{NewAccount, NewLedger, NewTransfer};
//! use rushlane::{Error, Rejection};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let rushlane = rushlane::Rushlane::open(&folder.path().join("a").display().to_string()).await?;
//! let ledger = rushlane.ledger("wallets");
//! ledger.create(NewLedger::new("CNY", 2)).await?;
//! ledger.open_account("bank", NewAccount::funding()).await?;
//! ledger.open_account("u42", NewAccount::default()).await?;
//! ledger.open_account("shop", NewAccount::default()).await?;
//!
//! ledger.transfer("top-up-1", NewTransfer::new("bank", "u42", 5_000)).await?;
//! ledger.transfer("order-1", NewTransfer::new("u42", "shop", 3_000)).await?;
//! let second = ledger.transfer("order-2", NewTransfer::new("u42", "shop", 3_000)).await;
//! assert!(matches!(second, Err(Error::Rejected(Rejection::InsufficientFunds { .. }))));
//! assert_eq!(ledger.account("u42").await?.balance, 2_000);
//! # Ok(()) }
//! ```

use std::sync::Arc;
use std::time::Duration;

use rushlane_core::hold::Settlement;
use rushlane_core::ledger::records::{AccountRecord, TransferRecord};
pub use rushlane_core::ledger::{
    Account, Ledger, NewAccount, NewLedger, NewTransfer, Transfer, TransferRefund, TransferState,
};
use rushlane_core::ledger::{Command, LedgerBook, Reply};

use crate::handle::{Handle, expect_reply};
use crate::instance::Instance;
use crate::{Error, Event, Page, Paging, Rejection, Second, Timestamp, Written};

/// One ledger. Every read includes everything that any instance acknowledged before it began.
#[derive(Clone, Debug)]
pub struct LedgerHandle {
    pub(crate) instance: Arc<Instance>,
    pub(crate) name: String,
}

impl LedgerHandle {
    /// Creates the ledger. The same request again is a replay, and a different one is rejected
    /// with [`Rejection::AlreadyExists`].
    pub async fn create(&self, ledger: NewLedger) -> Result<Written<Ledger>, Error> {
        Ok(expect_reply!(Ledger, self.book().run(Command::create(&self.name, ledger)).await?))
    }

    /// Reads the ledger's settings.
    pub async fn get(&self) -> Result<Ledger, Error> {
        Ok(expect_reply!(Ledger, self.book().run(Command::read_ledger(&self.name)).await?).value)
    }

    /// Opens an account with a balance of 0. Opening it again works like [`LedgerHandle::create`].
    pub async fn open_account(
        &self,
        id: &str,
        account: NewAccount,
    ) -> Result<Written<Account>, Error> {
        Ok(expect_reply!(
            Account,
            self.book().run(Command::open_account(&self.name, id, account)).await?
        ))
    }

    /// Reads an account.
    pub async fn account(&self, id: &str) -> Result<Account, Error> {
        Ok(expect_reply!(Account, self.book().run(Command::read_account(&self.name, id)).await?)
            .value)
    }

    /// Lists the accounts, by id.
    pub async fn accounts(&self, paging: &Paging) -> Result<Page<Account>, Error> {
        self.book().list(Command::read_ledger(&self.name), paging, AccountRecord::view).await
    }

    /// Moves or holds an amount under `id`, a name of the caller's choice.
    ///
    /// The same request under the same id is a replay, for ever. That includes a refusal with
    /// [`Rejection::InsufficientFunds`]: to try again after a top-up, use a new id.
    pub async fn transfer(
        &self,
        id: impl Into<String>,
        transfer: NewTransfer,
    ) -> Result<Written<Transfer>, Error> {
        let command = Command::transfer(&self.name, id.into(), transfer);
        Ok(expect_reply!(Transfer, self.book().run(command).await?))
    }

    /// Fails with [`Error::Overloaded`] if a batch of `count` transfers would be refused on arrival, and
    /// counts them as refused. A server can call this to avoid parsing such a batch. It reserves nothing.
    pub fn check_room(&self, count: usize) -> Result<(), Error> {
        self.book().check_room(count)
    }

    /// Makes up to 1,000 transfers, each with its id. They are decided in order, and each succeeds
    /// or fails independently.
    pub async fn transfer_batch(
        &self,
        transfers: Vec<(String, NewTransfer)>,
    ) -> Result<Vec<Result<Written<Transfer>, Error>>, Rejection> {
        let commands = transfers.into_iter().map(|(id, it)| Command::transfer(&self.name, id, it));
        let replies = self.book().run_all("transfers", commands).await?.into_iter();
        Ok(replies.map(|reply| Ok(expect_reply!(Transfer, reply?))).collect())
    }

    /// Moves a held amount. Once the hold has expired, this is rejected with
    /// [`Rejection::HoldExpired`].
    pub async fn confirm(&self, id: &str) -> Result<Transfer, Error> {
        self.settle(id, Settlement::Confirm).await
    }

    /// Like [`LedgerHandle::confirm`], but an expired transfer is paid too, if the funds allow.
    pub async fn confirm_or_reacquire(&self, id: &str) -> Result<Transfer, Error> {
        self.settle(id, Settlement::ConfirmOrReacquire).await
    }

    /// Gives a held transfer up. If no transfer has the id, none can happen under it from now on.
    pub async fn release(&self, id: &str) -> Result<Transfer, Error> {
        self.settle(id, Settlement::Release).await
    }

    /// Lets a hold run at least until `expires_at`.
    pub async fn extend(&self, id: &str, expires_at: Timestamp) -> Result<Transfer, Error> {
        self.settle(id, Settlement::Extend(expires_at)).await
    }

    /// Moves `amount` of the confirmed transfer `transfer` back, or else all that is left, under
    /// the refund's own `id`. The account that was paid must have the funds.
    pub async fn refund(
        &self,
        transfer: &str,
        id: &str,
        amount: Option<u64>,
    ) -> Result<Written<TransferRefund>, Error> {
        let command = Command::refund(&self.name, transfer, id, amount);
        Ok(expect_reply!(Refund, self.book().run(command).await?))
    }

    /// Looks a transfer up by its id.
    pub async fn get_transfer(&self, id: &str) -> Result<Transfer, Error> {
        Ok(expect_reply!(Transfer, self.book().run(Command::read_transfer(&self.name, id)).await?)
            .value)
    }

    /// Lists every transfer, refused ones too, by id.
    pub async fn transfers(&self, paging: &Paging) -> Result<Page<Transfer>, Error> {
        self.book().list(Command::read_ledger(&self.name), paging, TransferRecord::view).await
    }

    /// Lists the transfers from and to an account, oldest first, without refused ones.
    pub async fn history(&self, account: &str, paging: &Paging) -> Result<Page<Transfer>, Error> {
        let read =
            Command::read_history(&self.name, account, paging.after.as_deref(), paging.limit);
        Ok(expect_reply!(Transfers, self.book().run(read).await?))
    }

    /// Reads the ledger's events, like [`SaleHandle::events`](crate::sale::SaleHandle::events).
    pub async fn events(&self, paging: &Paging, wait: Duration) -> Result<Page<Event>, Error> {
        self.book().events(paging, wait).await
    }

    /// The transfers that this instance has answered in each of the last 120 seconds, oldest first.
    pub fn activity(&self) -> Vec<Second> {
        self.book().lanes.activity(&self.name)
    }

    /// Reads up to `limit` of the newest events, oldest first. [`Page::next`] goes on after them.
    pub async fn latest_events(&self, limit: usize) -> Result<Page<Event>, Error> {
        self.book().latest_events(limit).await
    }

    /// Waits for the checkpoint, like [`SaleHandle::flush`](crate::sale::SaleHandle::flush).
    pub async fn flush(&self) -> Result<(), Error> {
        self.book().flush().await
    }

    async fn settle(&self, id: &str, settlement: Settlement) -> Result<Transfer, Error> {
        let command = Command::settle(&self.name, id, settlement);
        Ok(expect_reply!(Transfer, self.book().run(command).await?).value)
    }

    fn book(&self) -> Handle<'_, LedgerBook> {
        Handle { lanes: &self.instance.ledgers, name: &self.name }
    }
}
