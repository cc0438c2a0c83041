//! Creating a ledger, opening accounts, and all the code that changes an account's amounts.

use super::records::{AccountRecord, Settings, Shortfall, TransferRecord};
use super::{Account, Ledger, LedgerBook, NewAccount, NewLedger, Transfer};
use crate::id_list::IdList;
use crate::{Halt, Millis, Page, Rejection, Row, Source, Written, check};

const MAX_AMOUNT: i64 = check::MAX_INTEGER as i64;

/// An amount to move between two accounts that are already loaded.
#[derive(Clone, Copy)]
pub(super) struct Payment {
    pub from: Row,
    pub to: Row,
    pub amount: i64,
}

impl LedgerBook {
    pub(super) fn create(
        &mut self,
        source: &mut dyn Source,
        name: &str,
        NewLedger { currency, scale }: &NewLedger,
        now: Millis,
    ) -> Result<Written<Ledger>, Halt> {
        if let Some(row) = self.settings.find(source, name)? {
            let settings = &self.settings[row];
            if (&settings.currency, &settings.scale) != (currency, scale) {
                return Err(Rejection::AlreadyExists { what: "ledger", id: name.to_owned() }.into());
            }
            return Ok(Written::replay(settings.view(name)));
        }
        let settings = Settings { currency: currency.clone(), scale: *scale, created_at: now };
        let ledger = settings.view(name);
        self.settings.create(name, settings);
        self.events.push_with_data("ledger.created", name, &ledger);
        Ok(Written::first(ledger))
    }

    pub(super) fn open_account(
        &mut self,
        source: &mut dyn Source,
        id: &str,
        &NewAccount { floor }: &NewAccount,
        now: Millis,
    ) -> Result<Written<Account>, Halt> {
        if let Some(row) = self.accounts.find(source, id)? {
            if self.accounts[row].floor != floor {
                return Err(Rejection::AlreadyExists { what: "account", id: id.to_owned() }.into());
            }
            return Ok(Written::replay(self.accounts[row].view(id)));
        }
        check::new_id("account", id)?;
        let record = AccountRecord {
            balance: 0,
            held: 0,
            incoming: 0,
            floor,
            version: 1,
            created_at: now,
            transfers: IdList::default(),
        };
        let account = record.view(id);
        self.accounts.create(id, record);
        self.events.push_with_data("account.created", id, &account);
        Ok(Written::first(account))
    }

    pub(super) fn history(
        &mut self,
        source: &mut dyn Source,
        account: &str,
        start: usize,
        limit: usize,
    ) -> Result<Page<Transfer>, Halt> {
        let row = self.accounts.require(source, "account", account)?;
        let list = &self.accounts[row].transfers;
        let ids = list.read(&mut self.account_pages, source, account, start, limit)?;
        ids.view(&mut self.transfers, source, &mut self.effort, TransferRecord::view)
    }

    /// Returns a shortfall if the payment would take the payer below its floor. Rejects the payment
    /// if it would make an amount in either account overflow.
    pub(super) fn shortfall(&self, payment: Payment) -> Result<Option<Shortfall>, Rejection> {
        let (from, to) = (&self.accounts[payment.from], &self.accounts[payment.to]);
        let available = from.available();
        let left = available.saturating_sub(payment.amount);
        if let Some(floor) = from.floor.filter(|&floor| left < floor) {
            return Ok(Some(Shortfall { available, floor }));
        }
        let balance_with_incoming = to.balance.saturating_add(to.incoming);
        let sums = [from.held, to.incoming, balance_with_incoming]
            .map(|sum| sum.saturating_add(payment.amount));
        if left < -MAX_AMOUNT || sums.iter().any(|&sum| sum > MAX_AMOUNT) {
            let reason = format!("would take an account beyond ±{MAX_AMOUNT}");
            return Err(Rejection::invalid("amount", reason));
        }
        Ok(None)
    }

    pub(super) fn pay(&mut self, Payment { from, to, amount }: Payment) {
        for (row, change) in [(from, -amount), (to, amount)] {
            self.accounts[row].balance += change;
            self.accounts[row].version += 1;
        }
    }

    pub(super) fn pay_from_hold(&mut self, payment: Payment) {
        self.accounts[payment.from].held -= payment.amount;
        self.accounts[payment.to].incoming -= payment.amount;
        self.pay(payment);
    }

    pub(super) fn hold_funds(&mut self, Payment { from, to, amount }: Payment) {
        self.accounts[from].held += amount;
        self.accounts[from].version += 1;
        self.accounts[to].incoming += amount;
    }

    pub(super) fn release_funds(&mut self, payment: Payment) {
        self.hold_funds(Payment { amount: -payment.amount, ..payment });
    }
}

impl AccountRecord {
    pub(super) fn available(&self) -> i64 {
        self.balance.saturating_sub(self.held)
    }
}

impl Shortfall {
    pub(super) fn refusal(self, account: &str, requested: u64, replayed: bool) -> Rejection {
        let Self { available, floor } = self;
        let account = account.to_owned();
        Rejection::InsufficientFunds { account, requested, available, floor, replayed }
    }
}
