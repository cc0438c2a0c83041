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
use rushlane_core::ledger::records::{AccountRecord, RefundRecord, TransferRecord};
pub use rushlane_core::ledger::{
    Account, AccountEdit, AccountState, AccountsOpened, Ledger, Leg, LegAmount, MovementKind,
    NewAccount, NewLedger, NewLeg, NewTransfer, NewTransferRefund, Statement, StatementFilter,
    StatementRow, Transfer, TransferConfirmation, TransferReduction, TransferRefund, TransferState,
};
use rushlane_core::ledger::{Command, LedgerBook, Reply};

use crate::handle::{Handle, expect_reply};
use crate::instance::Instance;
use crate::search::search_prefix;
use crate::{Error, Event, Page, Paging, Rejection, Second, Timestamp, Written};

/// Which accounts to list. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccountFilter {
    prefix: String,
    state: Option<AccountState>,
}

impl AccountFilter {
    /// Only the accounts whose id starts with `prefix`.
    #[must_use]
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Only the accounts in `state`.
    #[must_use]
    pub fn state(self, state: AccountState) -> Self {
        Self { state: Some(state), ..self }
    }
}

/// How often a statement is asked for again while it is being prepared.
const PREPARATION_POLL: Duration = Duration::from_millis(50);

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

    /// Opens up to 10,000 accounts, each with its id. Those that exist already are left alone. After a
    /// retryable error some may be open, and the same call opens the rest.
    pub async fn open_accounts(
        &self,
        accounts: Vec<(String, NewAccount)>,
    ) -> Result<AccountsOpened, Error> {
        let commands = Command::open_accounts(&self.name, accounts)?;
        let mut opened = AccountsOpened::default();
        for reply in self.book().run_all("accounts", commands.into_iter().map(Ok)).await? {
            // `Overloaded` would promise that nothing was done.
            let is_partial = |error: &Error| error.is_retryable() && opened.added > 0;
            let part = expect_reply!(
                AccountsOpened,
                reply.map_err(|it| if is_partial(&it) { Error::OutcomeUnknown } else { it })?
            );
            opened.added += part.added;
            opened.existing += part.existing;
        }
        Ok(opened)
    }

    /// Edits an account. With a `version`, it is rejected with [`Rejection::VersionMismatch`] if the
    /// account has changed since, also by a payment.
    pub async fn edit_account(
        &self,
        id: &str,
        edit: AccountEdit,
        version: Option<u64>,
    ) -> Result<Account, Error> {
        Ok(expect_reply!(
            Account,
            self.book().run(Command::edit_account(&self.name, id, edit, version)).await?
        )
        .value)
    }

    /// Reads a page of an account's movements, each with the balance after it.
    ///
    /// If an earlier release has changed the account, its movements are first read from the journal. In
    /// a large ledger, this fails with [`Error::Preparing`] until that is done.
    pub async fn statement(
        &self,
        account: &str,
        filter: &StatementFilter,
        paging: &Paging,
    ) -> Result<Statement, Error> {
        let command = Command::read_statement(
            &self.name,
            account,
            filter,
            paging.after.as_deref(),
            paging.limit,
        );
        let command = command.map(|it| it.newest_first(paging.is_newest_first));
        let read = async || {
            Ok::<_, Error>(expect_reply!(Statement, self.book().run(command.clone()).await?))
        };
        if let Some(statement) = read().await? {
            return Ok(statement);
        }
        let wait = async {
            loop {
                tokio::time::sleep(PREPARATION_POLL).await;
                if let Some(statement) = read().await? {
                    return Ok(statement);
                }
            }
        };
        let statement = self.book().lanes.within_deadline(wait).await;
        statement.map_err(|error| if error.is_retryable() { Error::Preparing } else { error })
    }

    /// Reads an account.
    pub async fn account(&self, id: &str) -> Result<Account, Error> {
        Ok(expect_reply!(Account, self.book().run(Command::read_account(&self.name, id)).await?)
            .value)
    }

    /// Lists the accounts, by id.
    pub async fn accounts(&self, paging: &Paging) -> Result<Page<Account>, Error> {
        let page = self
            .book()
            .list(Command::read_ledger(&self.name), paging, AccountRecord::view_unless_erased)
            .await?;
        Ok(Page::new(page.data.into_iter().flatten().collect(), page.next))
    }

    /// Lists the accounts that pass `filter`, by id. In a large ledger, a page may be short or empty before the
    /// end.
    pub async fn accounts_where(
        &self,
        filter: &AccountFilter,
        paging: &Paging,
    ) -> Result<Page<Account>, Error> {
        if *filter == AccountFilter::default() {
            return self.accounts(paging).await;
        }
        let read = |paging| async move { self.accounts(&paging).await };
        let matches = |account: &Account| filter.state.is_none_or(|state| state == account.state);
        search_prefix((&filter.prefix, |it: &Account| &it.id), paging, read, matches).await
    }

    /// Moves or holds an amount under `id`, a name of the caller's choice.
    ///
    /// The same request under the same id is a replay, for ever. That includes a refusal by an account,
    /// such as [`Rejection::InsufficientFunds`]: to try again after a top-up, use a new id.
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

    /// Confirms a transfer, perhaps only in part. What is not confirmed is free again.
    pub async fn confirm_with(
        &self,
        id: &str,
        confirmation: TransferConfirmation,
    ) -> Result<Transfer, Error> {
        self.run_on_transfer(Command::confirm(&self.name, id, confirmation)).await
    }

    /// Makes a held transfer keep less. Its expiry time stays.
    pub async fn reduce(&self, id: &str, kept: TransferReduction) -> Result<Transfer, Error> {
        self.run_on_transfer(Command::reduce(&self.name, id, kept)).await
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
        let refund =
            amount.into_iter().fold(NewTransferRefund::default(), NewTransferRefund::amount);
        self.refund_with(transfer, id, refund).await
    }

    /// Like [`LedgerHandle::refund`], for a part of several legs or for a chargeback.
    pub async fn refund_with(
        &self,
        transfer: &str,
        id: &str,
        refund: NewTransferRefund,
    ) -> Result<Written<TransferRefund>, Error> {
        let command = Command::refund(&self.name, transfer, id, refund);
        Ok(expect_reply!(Refund, self.book().run(command).await?))
    }

    /// Looks a transfer up by its id.
    pub async fn get_transfer(&self, id: &str) -> Result<Transfer, Error> {
        self.run_on_transfer(Command::read_transfer(&self.name, id)).await
    }

    /// Lists every transfer, refused ones too, by id.
    pub async fn transfers(&self, paging: &Paging) -> Result<Page<Transfer>, Error> {
        self.book().list(Command::read_ledger(&self.name), paging, TransferRecord::view).await
    }

    /// Lists the transfers from and to an account, without refused ones: oldest first, or
    /// [newest first](Paging::newest_first).
    pub async fn history(&self, account: &str, paging: &Paging) -> Result<Page<Transfer>, Error> {
        let read =
            Command::read_history(&self.name, account, paging.after.as_deref(), paging.limit);
        Ok(expect_reply!(
            Transfers,
            self.book().run(read.map(|it| it.newest_first(paging.is_newest_first))).await?
        ))
    }

    /// Lists the refunds, each with its transfer, by the transfer's id and then their own.
    pub async fn refunds(
        &self,
        paging: &Paging,
    ) -> Result<Page<(TransferRefund, Transfer)>, Error> {
        let view = |refund: &RefundRecord, id: &str, reply| {
            let transfer: Transfer = expect_reply!(Transfer, reply).value;
            (refund.view(&transfer.id, id, transfer.state), transfer)
        };
        let read_transfer = |id: &str| Command::read_transfer(&self.name, id);
        self.book()
            .list_refunds(Command::read_ledger(&self.name), paging, read_transfer, view)
            .await
    }

    /// Lists one transfer's refunds, by id.
    pub async fn refunds_of(
        &self,
        transfer: &str,
        paging: &Paging,
    ) -> Result<Page<TransferRefund>, Error> {
        // An invalid request is refused before anything is read.
        paging.key()?;
        let state = self.get_transfer(transfer).await?.state;
        let view = |refund: &RefundRecord, id: &str| refund.view(transfer, id, state);
        self.book().list_refunds_of(Command::read_ledger(&self.name), transfer, paging, view).await
    }

    /// Reads the ledger's events, like [`SaleHandle::events`](crate::sale::SaleHandle::events).
    pub async fn events(&self, paging: &Paging, wait: Duration) -> Result<Page<Event>, Error> {
        self.book().events(Command::read_ledger(&self.name), paging, wait).await
    }

    /// The transfers that this instance has answered in each of the last 120 seconds, oldest first.
    pub fn activity(&self) -> Vec<Second> {
        self.book().lanes.activity(&self.name)
    }

    /// Reads up to `limit` of the newest events, oldest first. [`Page::next`] goes on after them.
    pub async fn latest_events(&self, limit: usize) -> Result<Page<Event>, Error> {
        self.book().latest_events(Command::read_ledger(&self.name), limit).await
    }

    /// Waits for the checkpoint, like [`SaleHandle::flush`](crate::sale::SaleHandle::flush).
    pub async fn flush(&self) -> Result<(), Error> {
        self.book().flush().await
    }

    async fn settle(&self, id: &str, settlement: Settlement) -> Result<Transfer, Error> {
        self.run_on_transfer(Command::settle(&self.name, id, settlement)).await
    }

    async fn run_on_transfer(
        &self,
        command: Result<Command, Rejection>,
    ) -> Result<Transfer, Error> {
        Ok(expect_reply!(Transfer, self.book().run(command).await?).value)
    }

    fn book(&self) -> Handle<'_, LedgerBook> {
        Handle { lanes: &self.instance.ledgers, name: &self.name }
    }
}
