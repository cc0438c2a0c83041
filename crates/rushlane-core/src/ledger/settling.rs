//! What happens to a transfer after it is made.

use serde_json::json;

use super::accounts::Payment;
use super::records::{RefundRecord, TransferRecord};
use super::{LedgerBook, Transfer, TransferRefund, TransferState};
use crate::hold::{Settlement, Stage, Step};
use crate::key::pair_key;
use crate::{Halt, Millis, Rejection, Row, Source, Written, check};

impl LedgerBook {
    pub(super) fn settle(
        &mut self,
        source: &mut dyn Source,
        id: &str,
        settlement: Settlement,
        now: Millis,
    ) -> Result<Transfer, Halt> {
        if settlement == Settlement::Release && self.transfers.find(source, id)?.is_none() {
            check::new_id("id", id)?;
            self.transfers.create(id, TransferRecord::released_id(now));
            self.events.push("transfer.released", id);
        }
        let row = self.current_transfer(source, id, now)?;
        let Some(step) = self.transfers[row].stage().step(settlement, now)? else {
            return Ok(self.transfers[row].view(id));
        };
        let payment = self.payment(source, row)?;
        match step {
            Step::Confirm => {
                self.enter(row, id, TransferState::Confirmed);
                self.pay_from_hold(payment);
            }
            Step::Reacquire => {
                self.check_funds(payment, self.transfers[row].from.as_deref())?;
                self.enter(row, id, TransferState::Confirmed);
                self.pay(payment);
            }
            Step::Release => {
                self.enter(row, id, TransferState::Released);
                self.set_free(payment);
            }
            Step::Extend(until) => {
                let subject = (&mut self.transfers, row, id);
                self.events.change("transfer.extended", subject, None).expires_at = Some(until);
            }
        }
        Ok(self.transfers[row].view(id))
    }

    pub(super) fn refund(
        &mut self,
        source: &mut dyn Source,
        (transfer_id, id): (&str, &str),
        amount: Option<u64>,
        now: Millis,
    ) -> Result<Written<TransferRefund>, Halt> {
        let row = self.current_transfer(source, transfer_id, now)?;
        let key = pair_key(transfer_id, id);
        if let Some(refund) = self.refunds.find(source, &key)? {
            let refund = &self.refunds[refund];
            if !amount.map_or(refund.is_last, |amount| amount == refund.amount) {
                return Err(Rejection::id_reused(id).into());
            }
            return Ok(Written::replay(refund.view(transfer_id, id, self.transfers[row].state)));
        }
        check::new_id("id", id)?;
        self.transfers[row].stage().check_refundable()?;
        let refundable = self.transfers[row].amount.saturating_sub(self.transfers[row].refunded);
        let amount = amount.unwrap_or(refundable);
        if amount > refundable {
            let requested = amount;
            return Err(Rejection::ExceedsRefundable { sku: None, requested, refundable }.into());
        }
        let Payment { from, to, .. } = self.payment(source, row)?;
        let back = Payment { from: to, to: from, amount: amount.cast_signed() };
        self.check_funds(back, self.transfers[row].to.as_deref())?;

        let record = RefundRecord { amount, is_last: amount == refundable, created_at: now };
        let state = if record.is_last { TransferState::Refunded } else { TransferState::Confirmed };
        let refund = record.view(transfer_id, id, state);
        self.refunds.create(&key, record);
        let (subject, more_data) =
            ((&mut self.transfers, row, transfer_id), json!({ "refund": refund }));
        let transfer = self.events.change("transfer.refunded", subject, Some(more_data));
        (transfer.state, transfer.refunded) = (state, transfer.refunded + amount);
        self.pay(back);
        Ok(Written::first(refund))
    }

    /// Finds a transfer. If its hold has run out, that takes effect first.
    pub(super) fn current_transfer(
        &mut self,
        source: &mut dyn Source,
        id: &str,
        now: Millis,
    ) -> Result<Row, Halt> {
        let row = self.transfers.require(source, "transfer", id)?;
        if self.transfers[row].stage().is_overdue(now) {
            let payment = self.payment(source, row)?;
            self.enter(row, id, TransferState::Expired);
            self.set_free(payment);
        }
        Ok(row)
    }

    pub(super) fn hint_transfer(&mut self, source: &mut dyn Source, id: &str) {
        if let Some(row) = self.transfers.hint(source, id) {
            _ = self.payment(source, row);
        }
    }

    /// Loads the accounts of a transfer.
    fn payment(&mut self, source: &mut dyn Source, row: Row) -> Result<Payment, Halt> {
        let transfer = &self.transfers[row];
        let parties = transfer.parties();
        let parties =
            parties.ok_or_else(|| Halt::Damaged("a transfer lacks its accounts".into()))?;
        let rows = self.accounts.follow_all(source, parties)?;
        Ok(Payment { from: rows[0], to: rows[1], amount: transfer.amount.cast_signed() })
    }

    fn check_funds(&self, payment: Payment, payer: Option<&str>) -> Result<(), Rejection> {
        let amount = payment.amount.unsigned_abs();
        self.shortfall(payment)?.map_or(Ok(()), |shortfall| {
            Err(shortfall.refusal(payer.unwrap_or_default(), amount, false))
        })
    }

    fn enter(&mut self, row: Row, id: &str, state: TransferState) {
        let event = match state {
            TransferState::Expired => "transfer.expired",
            TransferState::Released => "transfer.released",
            _ => "transfer.confirmed",
        };
        let transfer = self.events.change(event, (&mut self.transfers, row, id), None);
        transfer.expired_at =
            transfer.expires_at.take().filter(|_| state == TransferState::Expired);
        transfer.state = state;
    }
}

impl TransferRecord {
    pub(super) fn stage(&self) -> Stage {
        match self.state {
            TransferState::Held => Stage::Held(self.expires_at.unwrap_or_default()),
            TransferState::Confirmed => Stage::Confirmed,
            TransferState::Expired => Stage::Expired(self.expired_at.unwrap_or_default()),
            TransferState::Released => Stage::Released,
            TransferState::Refunded => Stage::Refunded,
            TransferState::Refused => Stage::Refused,
        }
    }
}
