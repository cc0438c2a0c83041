//! The commands that a ledger takes, and its replies.

use compact_str::CompactString;

use super::{Account, Ledger, NewAccount, NewLedger, NewTransfer, Transfer, TransferRefund};
use crate::hold::Settlement;
use crate::id_list::IdList;
use crate::{Page, Rejection, Written, check};

/// A request to one ledger. Only the constructors make one, so it is always well formed.
#[derive(Clone, Debug)]
pub struct Command {
    /// The ledger's name, which is also the key of its settings.
    pub(super) ledger: CompactString,
    pub(super) action: Action,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Create(NewLedger),
    OpenAccount { id: String, account: NewAccount },
    Transfer { id: String, transfer: NewTransfer },
    Settle { id: String, settlement: Settlement },
    Expire { id: CompactString },
    Refund { transfer: String, id: String, amount: Option<u64> },
    ReadLedger,
    ReadAccount { id: String },
    ReadTransfer { id: String },
    ReadHistory { account: String, start: usize, limit: usize },
}

fn checked_id(field: &str, id: &str) -> Result<String, Rejection> {
    check::id(field, id).map(|()| id.to_owned())
}

impl Command {
    fn new(ledger: &str, action: Action) -> Result<Self, Rejection> {
        check::book_name("ledger", ledger)?;
        Ok(Self { ledger: ledger.into(), action })
    }

    /// Creates the ledger. Replies with [`Reply::Ledger`].
    pub fn create(ledger: &str, request: NewLedger) -> Result<Self, Rejection> {
        request.check()?;
        Self::new(ledger, Action::Create(request))
    }

    /// Opens an account. Replies with [`Reply::Account`].
    pub fn open_account(ledger: &str, id: &str, account: NewAccount) -> Result<Self, Rejection> {
        check::signed("floor", account.floor.unwrap_or(0))?;
        Self::new(ledger, Action::OpenAccount { id: checked_id("account", id)?, account })
    }

    /// Moves or holds an amount. Replies with [`Reply::Transfer`].
    pub fn transfer(ledger: &str, id: String, transfer: NewTransfer) -> Result<Self, Rejection> {
        check::id("id", &id)?;
        transfer.check()?;
        Self::new(ledger, Action::Transfer { id, transfer })
    }

    /// Confirms, releases or extends a transfer. Replies with [`Reply::Transfer`].
    pub fn settle(ledger: &str, id: &str, settlement: Settlement) -> Result<Self, Rejection> {
        Self::new(ledger, Action::Settle { id: checked_id("id", id)?, settlement })
    }

    /// Refunds `amount` of a transfer, or all that is left. Replies with [`Reply::Refund`].
    pub fn refund(
        ledger: &str,
        transfer: &str,
        id: &str,
        amount: Option<u64>,
    ) -> Result<Self, Rejection> {
        check::optional("amount", amount, 1)?;
        let (transfer, id) = (checked_id("transfer", transfer)?, checked_id("id", id)?);
        Self::new(ledger, Action::Refund { transfer, id, amount })
    }

    /// Reads the settings. Replies with [`Reply::Ledger`].
    pub fn read_ledger(ledger: &str) -> Result<Self, Rejection> {
        Self::new(ledger, Action::ReadLedger)
    }

    /// Reads an account. Replies with [`Reply::Account`].
    pub fn read_account(ledger: &str, id: &str) -> Result<Self, Rejection> {
        Self::new(ledger, Action::ReadAccount { id: checked_id("account", id)? })
    }

    /// Reads a transfer. Replies with [`Reply::Transfer`].
    pub fn read_transfer(ledger: &str, id: &str) -> Result<Self, Rejection> {
        Self::new(ledger, Action::ReadTransfer { id: checked_id("id", id)? })
    }

    /// Reads an account's transfers, oldest first. Replies with [`Reply::Transfers`].
    pub fn read_history(
        ledger: &str,
        account: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Self, Rejection> {
        check::page_limit(limit)?;
        let (account, start) = (checked_id("account", account)?, IdList::parse_cursor(after)?);
        Self::new(ledger, Action::ReadHistory { account, start, limit })
    }
}

/// The answer to a [`Command`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The ledger's settings.
    Ledger(Written<Ledger>),
    /// One account.
    Account(Written<Account>),
    /// One transfer.
    Transfer(Written<Transfer>),
    /// An account's transfers.
    Transfers(Page<Transfer>),
    /// One refund.
    Refund(Written<TransferRefund>),
    /// The hold was checked, and was expired if it was overdue.
    Swept,
}
