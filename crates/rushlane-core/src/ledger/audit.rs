//! The audit of a ledger, which recomputes every account from the transfers.

use super::TransferState;
use super::records::{AccountPage, AccountRecord, RefundRecord, TransferRecord};
use crate::id_list::IdListPage;
use crate::key::{pair_key, pair_owner};
use crate::tally::Tally;
use crate::{Audit, Kind, Record, Totals};
use compact_str::CompactString;

/// Transfers add to each tally, and the stored amounts that should equal their sum are subtracted
/// from it. A tally that does not end at zero is a problem.
#[derive(Default)]
pub struct LedgerAudit {
    account_count: i128,
    transfer_count: i128,
    balance_sum: i128,
    held_sum: i128,
    balances: Tally,
    held: Tally,
    incoming: Tally,
    refunded: Tally,
    listed: Tally,
}

impl LedgerAudit {
    fn add_account(&mut self, id: &str, account: &AccountRecord) {
        self.account_count += 1;
        self.balance_sum += i128::from(account.balance);
        self.held_sum += i128::from(account.held);
        self.balances.subtract(id, account.balance);
        self.held.subtract(id, account.held);
        self.incoming.subtract(id, account.incoming);
        self.add_history(id, &account.transfers.recent);
    }

    fn add_history(&mut self, account: &str, ids: &[CompactString]) {
        ids.iter().for_each(|id| self.listed.subtract(&pair_key(account, id), 1));
    }

    fn add_transfer(&mut self, id: &str, transfer: &TransferRecord) -> Result<(), String> {
        let TransferRecord { amount, refunded, state, .. } = *transfer;
        let Some([from, to]) = transfer.parties().filter(|_| state != TransferState::Refused)
        else {
            return Ok(());
        };
        self.transfer_count += 1;
        self.listed.add(&pair_key(from, id), 1);
        self.listed.add(&pair_key(to, id), 1);
        self.refunded.add(id, refunded);
        if state == TransferState::Held {
            self.held.add(from, amount);
            self.incoming.add(to, amount);
        } else if matches!(state, TransferState::Confirmed | TransferState::Refunded) {
            let moved = i128::from(amount) - i128::from(refunded);
            self.balances.subtract(from, moved);
            self.balances.add(to, moved);
        }
        let fits = (refunded == amount) == (state == TransferState::Refunded)
            && transfer.expires_at.is_some() == (state == TransferState::Held);
        if fits {
            Ok(())
        } else {
            Err(format!("the figures of transfer {id:?} do not fit its state"))
        }
    }
}

impl Audit for LedgerAudit {
    fn check_version(kind: &Kind, key: &str, json: &[u8]) -> Result<(), String> {
        if kind != AccountRecord::KIND {
            return Ok(());
        }
        let account = AccountRecord::decode(key, json)?;
        let (available, held) = (account.available(), account.held);
        // An account opens at 0, which may be below a positive floor.
        if held < 0 || account.floor.is_some_and(|floor| available < floor.min(0)) {
            return Err(format!(
                "account {key:?} has {available} available and {held} held, which is too little"
            ));
        }
        Ok(())
    }

    fn add(&mut self, kind: &Kind, key: &str, json: &[u8]) -> Result<(), String> {
        if kind == TransferRecord::KIND {
            self.add_transfer(key, &TransferRecord::decode(key, json)?)?;
        } else if kind == AccountRecord::KIND {
            self.add_account(key, &AccountRecord::decode(key, json)?);
        } else if kind == AccountPage::KIND {
            self.add_history(pair_owner(key), AccountPage::decode(key, json)?.ids());
        } else if kind == RefundRecord::KIND {
            self.refunded.subtract(pair_owner(key), RefundRecord::decode(key, json)?.amount);
        }
        Ok(())
    }

    fn finish(self) -> (Totals, Vec<String>) {
        let sum = self.balance_sum;
        let problems = [
            Vec::from_iter((sum != 0).then(|| format!("the balances sum to {sum}, not to 0"))),
            self.balances.differences("transfers and the balance of account"),
            self.held.differences("transfers and the amount held in account"),
            self.incoming.differences("transfers and the amount held for account"),
            self.refunded.differences("refunds and the amount refunded of transfer"),
            self.listed.differences("transfers and the history of account and id"),
        ];
        let totals = [
            ("accounts", self.account_count),
            ("transfers", self.transfer_count),
            ("balance", sum),
            ("held", self.held_sum),
        ];
        (totals.into(), problems.concat())
    }
}
