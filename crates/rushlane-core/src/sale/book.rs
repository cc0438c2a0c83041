//! The [`Book`] implementation of a sale, which passes each command to the rule that decides it.

use compact_str::CompactString;

use super::audit::SaleAudit;
use super::command::{Action, Command, Reply};
use super::records::{
    AdjustmentRecord, Agenda, BuyerPage, BuyerRecord, ClaimRecord, CodePage, CodePool, CodeRecord,
    CodeUpload, CountRecord, DrawRecord, ItemRecord, QueuePage, RefundRecord, Schedule, Settings,
    UsageRecord,
};
use super::{ClaimState, SaleBook, SaleTotals, code_lists, drawing, erasing, ranking};
use crate::body::BodyWriter;
use crate::cleanup::{
    self, Cleanup, CleanupBook, CleanupDraft, ErasureOf, ErasureRecord, RunningErasure,
};
use crate::hold::{HoldBook, Settlement};
use crate::key::pair_key;
use crate::removal::Bucket;
use crate::task::{Access, Interrupted, Task};
use crate::{Book, Halt, Head, Kind, Millis, Record, Rejection, Source, TraceParent, Written};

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
        CountRecord::KIND,
        Schedule::KIND,
        Agenda::KIND,
        QueuePage::KIND,
        DrawRecord::KIND,
        Cleanup::KIND,
        ErasureRecord::KIND,
        Bucket::KIND,
    ];
    const PERSON: &'static Kind = BuyerRecord::KIND;
    const RUNNING_TOTALS: &'static [&'static str] =
        &["items", "total", "available", "held", "sold"];
    const EVENT_TYPES: &'static [&'static str] = &[
        "claim.held",
        "claim.confirmed",
        "claim.extended",
        "claim.released",
        "claim.expired",
        "claim.refunded",
        "claim.reduced",
        "claim.waiting",
        "claim.entered",
        "claim.erased",
        "item.created",
        "item.adjusted",
        "item.updated",
        "item.paused",
        "item.resumed",
        "item.closed",
        "item.low_stock",
        "item.sold_out",
        "item.back_in_stock",
        "sale.created",
        "sale.updated",
        "sale.paused",
        "sale.resumed",
        "sale.closed",
        "sale.deleted",
        "adjustment.scheduled",
        "adjustment.applied",
        "adjustment.cancelled",
        "draw.started",
        "draw.finished",
    ];

    type Command = Command;
    type Reply = Reply;
    type Audit = SaleAudit;

    fn after(head: &Head) -> Self {
        let totals = if head.n == 0 {
            Some([0; 5])
        } else {
            head.totals.as_deref().and_then(|it| it.try_into().ok())
        };
        Self { totals, cleanup: CleanupDraft::after(head), ..Self::default() }
    }

    fn decide(
        &mut self,
        source: &mut dyn Source,
        Command { sale, action }: &Command,
        now: Millis,
    ) -> Result<Reply, Halt> {
        self.now = now;
        if let Action::Create(request) = action {
            return self.create(source, sale, request).map(Reply::Sale);
        }
        if self.sale.is_none() {
            self.sale = Some(self.settings.require(source, "sale", sale)?);
        }
        if self.sale().is_deleted {
            let Action::CleanUp(action) = action else {
                return Err(Rejection::deleted(Self::NOUN, sale).into());
            };
            return self.clean_up(source, sale, action).map(Reply::Cleanup);
        }
        self.load_agenda(source)?;
        // Work that was due anyway is not part of this caller's trace.
        let trace = self.events.trace.take();
        let reply = self.do_due_work(source, action).and_then(|()| {
            self.events.trace = trace;
            self.act(source, sale, action)
        });
        self.update_agenda_expiry();
        reply
    }

    fn set_trace(&mut self, trace: Option<TraceParent>) {
        self.events.trace = trace;
    }

    fn look_ahead(&mut self, source: &mut dyn Source, Command { sale, action }: &Command) {
        self.settings.preload(source, sale);
        match action {
            Action::Create(_)
            | Action::ReadSale
            | Action::ReadSaleWithDraw
            | Action::Edit { .. }
            | Action::WorkOnAgenda
            | Action::ReadTotals
            | Action::ReadErasedIdentities { .. }
            | Action::CleanUp(_)
            | Action::NoteCodeOwners { .. } => {}
            Action::AddItems(items) => {
                _ = self.items.find_all(source, items.iter().map(|item| &item.sku));
            }
            Action::ReadItem { sku } | Action::EditItem { sku, .. } => {
                self.items.preload(source, sku);
            }
            Action::Adjust { id, lines, .. } => {
                self.adjustments.preload(source, id);
                _ = self.items.find_all(source, lines.iter().map(|line| &line.sku));
            }
            Action::CancelAdjustment { id } | Action::ReadAdjustment { id } => {
                self.adjustments.preload(source, id);
            }
            Action::ChangeCodes { sku, id, request, .. } => {
                self.preload_codes(source, (sku, id), request)
            }
            Action::ReadCodes(query) => _ = self.list_codes(source, query),
            Action::StartDraw { id, .. } | Action::ReadDraw { id } => {
                _ = self.draws.preload(source, id)
            }
            Action::AdvanceDraw(step) => self.preload_draw_step(source, step),
            Action::Amend { id, .. } => {
                self.preload_claim(source, id, |it| it != ClaimState::Confirmed)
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
                    ClaimState::Held | ClaimState::Waiting | ClaimState::Entered => true,
                    ClaimState::Expired => *settlement == Settlement::ConfirmOrReacquire,
                    _ => false,
                })
            }
            Action::Expire { id } => self.preload_claim(source, id, |it| {
                matches!(it, ClaimState::Held | ClaimState::Waiting)
            }),
            Action::Refund { claim, id, request } => {
                self.refunds.preload(source, &pair_key(claim, id));
                self.preload_claim(source, claim, |_| request.restock);
            }
            Action::ReadClaim { id } => self.preload_claim(source, id, |_| false),
            Action::ReadClaimsOf { user, query } => {
                _ = self.claims_of(source, user, *query);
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
        self.counts.write(body);
        self.schedules.write(body);
        self.agendas.write(body);
        self.queue_pages.write(body);
        self.draws.write(body);
        self.cleanup.write(body);
        self.events.write(body);
        self.totals.inspect(|totals| body.totals(totals));
    }

    fn weight(command: &Command) -> usize {
        match &command.action {
            Action::Create(request) => request.items.len().max(1),
            Action::AddItems(items) => items.len(),
            Action::Adjust { lines, .. } => lines.len(),
            Action::ChangeCodes { request, .. } => request.codes.len(),
            Action::NoteCodeOwners { claims, .. } => claims.len().max(1),
            Action::AdvanceDraw(step) => step.candidates.len().max(1),
            Action::Amend { request, .. } => request.kept.as_ref().map_or(1, Vec::len),
            Action::ReadCodes(query) => query.limit.div_ceil(10),
            Action::Claim { request, .. } => request.lines.len(),
            Action::Refund { request, .. } => request.lines.as_ref().map_or(1, Vec::len),
            Action::ReadClaimsOf { query, .. } => query.limit.div_ceil(10),
            Action::CleanUp(cleanup::Action::Redact(_, keys)) => keys.len(),
            _ => 1,
        }
    }

    fn effort(&self) -> usize {
        self.effort
    }

    fn is_urgent(command: &Command) -> bool {
        !matches!(
            command.action,
            Action::Claim { .. }
                | Action::AdvanceDraw(_)
                | Action::NoteCodeOwners { .. }
                | Action::ReadSale
                | Action::ReadSaleWithDraw
                | Action::ReadItem { .. }
                | Action::ReadClaim { .. }
                | Action::ReadClaimsOf { .. }
                | Action::ReadAdjustment { .. }
                | Action::ReadCodes(_)
                | Action::ReadDraw { .. }
                | Action::ReadTotals
                | Action::CleanUp(cleanup::Action::Redact(..))
        )
    }

    fn is_attempt(command: &Command) -> bool {
        matches!(command.action, Action::Claim { .. })
    }

    fn is_replay(reply: &Reply) -> bool {
        matches!(reply, Reply::Claim(Written { replayed: true, .. }))
    }

    fn expire(name: &str, kind: &Kind, id: CompactString) -> Command {
        if kind == Cleanup::KIND {
            return Self::cleanup_command(name, cleanup::Action::Resume);
        }
        let action = if kind.is_hold { Action::Expire { id } } else { Action::WorkOnAgenda };
        Command { sale: name.into(), action }
    }

    fn show(id: &str, json: &[u8]) -> Result<String, String> {
        serde_json::to_string(&ClaimRecord::decode(id, json)?.view(id)).map_err(|it| it.to_string())
    }

    fn task(reply: &Reply) -> Option<Task> {
        let (kind, key) = match reply {
            Reply::Draw(Written { value, replayed: false }) => (DrawRecord::KIND, &value.id),
            Reply::Codes((sku, page)) if code_lists::lack_owners(&page.data) => {
                (CodePool::KIND, sku)
            }
            Reply::Cleanup(reply) if reply.starts_work() => return Some(Task::CLEANUP),
            _ => return None,
        };
        Some(Task { kind, key: key.into() })
    }

    async fn run_task(
        name: &str,
        task: &Task,
        access: &impl Access<Command, Reply>,
    ) -> Result<(), Interrupted> {
        if task.kind == DrawRecord::KIND {
            ranking::run(name, &task.key, access).await
        } else {
            code_lists::find_owners(name, &task.key, access).await
        }
    }

    fn cleanup_command(name: &str, action: cleanup::Action) -> Command {
        Command { sale: name.into(), action: Action::CleanUp(action) }
    }

    fn cleanup_reply(reply: Reply) -> Option<cleanup::Reply> {
        if let Reply::Cleanup(reply) = reply { Some(reply) } else { None }
    }

    fn check_deletable(kind: &Kind, key: &str, json: &[u8]) -> Result<(), Halt> {
        erasing::check_deletable(kind, key, json)
    }

    async fn redact_all(
        name: &str,
        erasures: &[RunningErasure],
        access: &impl Access<Command, Reply>,
    ) -> Result<(), Interrupted> {
        erasing::redact_all(name, erasures, access).await
    }

    fn redact(
        kind: &Kind,
        key: &str,
        json: &[u8],
        erasure_of: ErasureOf,
    ) -> Result<Option<Vec<u8>>, String> {
        erasing::redact(kind, key, json, erasure_of)
    }
}

impl SaleBook {
    fn act(&mut self, source: &mut dyn Source, sale: &str, action: &Action) -> Result<Reply, Halt> {
        Ok(match action {
            Action::ReadSaleWithDraw if self.sale().draw.is_none() => {
                return Err(drawing::no_draw().into());
            }
            Action::Create(_) | Action::ReadSale | Action::ReadSaleWithDraw => {
                Reply::Sale(Written::replay(self.sale().view(sale, self.now)))
            }
            Action::AddItems(items) => Reply::ItemsAdded(self.add_items(source, items)?),
            Action::Edit { edit, version } => {
                Reply::Sale(Written::replay(self.edit(sale, edit, *version)?))
            }
            Action::EditItem { sku, edit, version } => {
                Reply::Item(self.edit_item(source, sku, edit, *version)?)
            }
            Action::Adjust { id, lines, at } => {
                Reply::Adjustment(self.adjust(source, id, lines, *at)?)
            }
            Action::CancelAdjustment { id } => {
                Reply::Adjustment(Written::replay(self.cancel_adjustment(source, id)?))
            }
            Action::ChangeCodes { sku, id, change, request } => {
                Reply::CodesAdded(self.change_codes(source, (sku, id), *change, request)?)
            }
            Action::NoteCodeOwners { sku, claims } => {
                self.note_code_owners(source, sku, claims).map(|()| Reply::Swept)?
            }
            Action::Claim { id, request } => Reply::Claim(self.claim(source, id, request)?),
            Action::Settle { id, settlement } => {
                let row = self.settle(source, id, *settlement)?;
                Reply::Claim(Written::replay(self.claims[row].view(id)))
            }
            Action::Amend { id, request } => {
                let row = self.amend(source, id, request)?;
                Reply::Claim(Written::replay(self.claims[row].view(id)))
            }
            Action::Expire { id } => self.current_hold(source, id).map(|_| Reply::Swept)?,
            Action::WorkOnAgenda => self.do_background_work(source)?,
            Action::Refund { claim, id, request } => {
                Reply::Refund(self.refund(source, (claim, id), request)?)
            }
            Action::StartDraw { id, seed } => Reply::Draw(self.start_draw(source, id, seed)?),
            Action::AdvanceDraw(step) => Reply::DrawProgress(self.advance_draw(source, step)?),
            Action::CleanUp(action) => Reply::Cleanup(self.clean_up(source, sale, action)?),
            Action::ReadErasedIdentities { user } => {
                Reply::Identities(self.erased_identities(source, user)?)
            }
            Action::ReadTotals => {
                Reply::Totals(self.totals.map(|[items, total, available, held, sold]| {
                    Box::new(SaleTotals { items, total, available, held, sold })
                }))
            }
            Action::ReadItem { sku } => {
                let row = self.require_item(source, sku)?;
                Reply::Item(self.view_item(row))
            }
            Action::ReadClaim { id } => {
                let row = self.current_hold(source, id)?;
                Reply::Claim(Written::replay(self.view_claim(source, row)?))
            }
            Action::ReadClaimsOf { user, query } => {
                Reply::Claims(self.claims_of(source, user, *query)?)
            }
            Action::ReadAdjustment { id } => {
                let row = self.adjustments.require(source, "adjustment", id)?;
                Reply::Adjustment(Written::replay(self.adjustments[row].view(id)))
            }
            Action::ReadCodes(query) => {
                Reply::Codes((query.sku.clone(), self.list_codes(source, query)?))
            }
            Action::ReadDraw { id } => {
                let row = self.draws.require(source, "draw", id)?;
                Reply::Draw(Written::replay(self.draws[row].view(id)))
            }
        })
    }
}
