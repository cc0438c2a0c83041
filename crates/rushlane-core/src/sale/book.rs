//! The [`Book`] implementation of a sale, which passes each command to the rule that decides it.

use compact_str::CompactString;

use super::audit::SaleAudit;
use super::command::{Action, Command, Reply};
use super::records::{
    AdjustmentRecord, BuyerPage, BuyerRecord, ClaimRecord, CodePage, CodePool, CodeRecord,
    CodeUpload, ItemRecord, RefundRecord, Settings, UsageRecord,
};
use super::{ClaimState, SaleBook};
use crate::body::BodyWriter;
use crate::hold::{HoldBook, Settlement};
use crate::key::pair_key;
use crate::{Book, Halt, Kind, Millis, Record, Source, Written};

impl Book for SaleBook {
    const FAMILY: &'static str = "sales";
    const NOUN: &'static str = "sale";
    const KINDS: &'static [&'static Kind] = &[
        Settings::KIND,
        ItemRecord::KIND,
        ClaimRecord::KIND,
        BuyerRecord::KIND,
        BuyerPage::KIND,
        UsageRecord::KIND,
        RefundRecord::KIND,
        AdjustmentRecord::KIND,
        CodePool::KIND,
        CodePage::KIND,
        CodeRecord::KIND,
        CodeUpload::KIND,
    ];
    const EVENT_TYPES: &'static [&'static str] = &[
        "claim.held",
        "claim.confirmed",
        "claim.extended",
        "claim.released",
        "claim.expired",
        "claim.refunded",
        "item.created",
        "item.adjusted",
        "item.updated",
        "item.paused",
        "item.resumed",
        "item.closed",
        "item.low_stock",
        "item.sold_out",
        "sale.created",
        "sale.updated",
        "sale.paused",
        "sale.resumed",
        "sale.closed",
    ];

    type Command = Command;
    type Reply = Reply;
    type Audit = SaleAudit;

    fn decide(
        &mut self,
        source: &mut dyn Source,
        Command { sale, action }: &Command,
        now: Millis,
    ) -> Result<Reply, Halt> {
        if let Action::Create(request) = action {
            return self.create(source, sale, request, now).map(Reply::Sale);
        }
        let settings = self.settings.require(source, "sale", sale)?;
        Ok(match action {
            Action::Create(_) | Action::ReadSale => {
                Reply::Sale(Written::replay(self.settings[settings].view(sale, now)))
            }
            Action::AddItems(items) => Reply::ItemsAdded(self.add_items(source, items)?),
            Action::Edit { edit, version } => {
                Reply::Sale(Written::replay(self.edit((settings, sale), edit, *version, now)?))
            }
            Action::EditItem { sku, edit, version } => {
                Reply::Item(self.edit_item(source, sku, edit, *version)?)
            }
            Action::Adjust { id, lines } => Reply::Adjustment(self.adjust(source, id, lines, now)?),
            Action::AddCodes { sku, id, request } => {
                Reply::CodesAdded(self.add_codes(source, (sku, id), request)?)
            }
            Action::Claim { id, request } => {
                Reply::Claim(self.claim(source, settings, id, request, now)?)
            }
            Action::Settle { id, settlement } => {
                let per_user = self.settings[settings].per_user;
                let row = self.settle(source, id, *settlement, per_user, now)?;
                Reply::Claim(Written::replay(self.claims[row].view(id)))
            }
            Action::Expire { id } => self.current_hold(source, id, now).map(|_| Reply::Swept)?,
            Action::Refund { claim, id, request } => {
                Reply::Refund(self.refund(source, (claim, id), request, now)?)
            }
            Action::ReadItem { sku } => {
                let row = self.items.require(source, "item", sku)?;
                Reply::Item(self.items[row].view(sku))
            }
            Action::ReadClaim { id } => {
                let row = self.current_hold(source, id, now)?;
                Reply::Claim(Written::replay(self.claims[row].view(id)))
            }
            Action::ReadClaimsOf { user, start, limit } => {
                Reply::Claims(self.claims_of(source, user, *start, *limit)?)
            }
        })
    }

    fn look_ahead(&mut self, source: &mut dyn Source, Command { sale, action }: &Command) {
        self.settings.preload(source, sale);
        match action {
            Action::Create(_) | Action::ReadSale | Action::Edit { .. } => {}
            Action::AddItems(items) => {
                _ = self.items.find_all(source, items.iter().map(|item| &item.sku));
            }
            Action::ReadItem { sku } | Action::EditItem { sku, .. } => {
                self.items.preload(source, sku);
            }
            Action::Adjust { id, lines } => {
                self.adjustments.preload(source, id);
                _ = self.items.find_all(source, lines.iter().map(|line| &line.sku));
            }
            Action::AddCodes { sku, id, request } => {
                self.code_uploads.preload(source, &pair_key(sku, id));
                _ = self.new_codes(source, sku, request);
            }
            Action::Claim { id, request } => {
                self.preload_claim(source, id, |_| false);
                self.preload_claim_request(source, request);
            }
            Action::Settle { id, settlement: Settlement::Confirm } if !self.has_cancelled_holds => {
                self.preload_confirm(source, id);
            }
            Action::Settle { id, settlement } => {
                self.preload_claim(source, id, |state| match state {
                    ClaimState::Held => true,
                    ClaimState::Expired => *settlement == Settlement::ConfirmOrReacquire,
                    _ => false,
                })
            }
            Action::Expire { id } => {
                self.preload_claim(source, id, |state| state == ClaimState::Held)
            }
            Action::Refund { claim, id, request } => {
                self.refunds.preload(source, &pair_key(claim, id));
                self.preload_claim(source, claim, |_| request.restock);
            }
            Action::ReadClaim { id } => self.preload_claim(source, id, |_| false),
            Action::ReadClaimsOf { user, start, limit } => {
                _ = self.claims_of(source, user, *start, *limit);
            }
        }
    }

    fn write<'a>(&'a self, body: &mut BodyWriter<'a>) {
        self.settings.write(body);
        self.items.write(body);
        self.claims.write(body);
        self.buyers.write(body);
        self.buyer_pages.write(body);
        self.usage.write(body);
        self.refunds.write(body);
        self.adjustments.write(body);
        self.code_pools.write(body);
        self.code_pages.write(body);
        self.codes.write(body);
        self.code_uploads.write(body);
        self.events.write(body);
    }

    fn weight(command: &Command) -> usize {
        match &command.action {
            Action::Create(request) => request.items.len().max(1),
            Action::AddItems(items) => items.len(),
            Action::Adjust { lines, .. } => lines.len(),
            Action::AddCodes { request, .. } => request.codes.len(),
            Action::Claim { request, .. } => request.lines.len(),
            Action::Refund { request, .. } => request.lines.as_ref().map_or(1, Vec::len),
            Action::ReadClaimsOf { limit, .. } => limit.div_ceil(10),
            _ => 1,
        }
    }

    fn effort(&self) -> usize {
        self.effort
    }

    fn is_urgent(command: &Command) -> bool {
        use Action::{Claim, ReadClaim, ReadClaimsOf, ReadItem, ReadSale};
        !matches!(
            command.action,
            Claim { .. } | ReadSale | ReadItem { .. } | ReadClaim { .. } | ReadClaimsOf { .. }
        )
    }

    fn is_attempt(command: &Command) -> bool {
        matches!(command.action, Action::Claim { .. })
    }

    fn is_replay(reply: &Reply) -> bool {
        matches!(reply, Reply::Claim(Written { replayed: true, .. }))
    }

    fn expire(name: &str, id: CompactString) -> Command {
        Command { sale: name.into(), action: Action::Expire { id } }
    }

    fn show(id: &str, json: &[u8]) -> Result<String, String> {
        serde_json::to_string(&ClaimRecord::decode(id, json)?.view(id)).map_err(|it| it.to_string())
    }
}
