//! The [`Book`] implementation of a ledger, which passes each command to the rule that decides it.

use compact_str::CompactString;

use super::audit::LedgerAudit;
use super::command::{Action, Command, Reply};
use super::records::{AccountPage, AccountRecord, RefundRecord, Settings, TransferRecord};
use super::{LedgerBook, backfill, erasing};
use crate::body::BodyWriter;
use crate::cleanup::{
    self, Cleanup, CleanupBook, CleanupDraft, ErasureOf, ErasureRecord, RunningErasure,
};
use crate::hold::HoldBook;
use crate::key::pair_key;
use crate::removal::Bucket;
use crate::task::{Access, Interrupted, Task};
use crate::{Book, Halt, Head, Kind, Millis, Record, Rejection, Source, TraceParent, Written};

impl Book for LedgerBook {
    const FAMILY: &'static str = "ledgers";
    const NOUN: &'static str = "ledger";
    const KINDS: &'static [&'static Kind] = &[
        Settings::KIND,
        AccountRecord::KIND,
        AccountPage::KIND,
        TransferRecord::KIND,
        RefundRecord::KIND,
        Cleanup::KIND,
        ErasureRecord::KIND,
        Bucket::KIND,
    ];
    const PERSON: &'static Kind = AccountRecord::KIND;
    const EVENT_TYPES: &'static [&'static str] = &[
        "transfer.held",
        "transfer.confirmed",
        "transfer.extended",
        "transfer.released",
        "transfer.expired",
        "transfer.refunded",
        "transfer.refused",
        "transfer.reduced",
        "transfer.erased",
        "account.created",
        "account.updated",
        "account.frozen",
        "account.closed",
        "account.reopened",
        "account.erased",
        "ledger.created",
        "ledger.deleted",
    ];

    type Command = Command;
    type Reply = Reply;
    type Audit = LedgerAudit;

    fn after(head: &Head) -> Self {
        Self { cleanup: CleanupDraft::after(head), ..Self::default() }
    }

    fn decide(
        &mut self,
        source: &mut dyn Source,
        Command { ledger, action }: &Command,
        now: Millis,
    ) -> Result<Reply, Halt> {
        self.now = now;
        if let Action::Create(request) = action {
            return self.create(source, ledger, request).map(Reply::Ledger);
        }
        let settings = self.settings.require(source, "ledger", ledger)?;
        Ok(match action {
            Action::CleanUp(action) => Reply::Cleanup(self.clean_up(source, ledger, action)?),
            _ if self.settings[settings].is_deleted => {
                return Err(Rejection::deleted(Self::NOUN, ledger).into());
            }
            Action::Create(_) | Action::ReadLedger => {
                Reply::Ledger(Written::replay(self.settings[settings].view(ledger)))
            }
            Action::OpenAccount { id, account } => {
                Reply::Account(self.open_account(source, id, account)?)
            }
            Action::Transfer { id, transfer } => {
                Reply::Transfer(self.transfer(source, id, transfer)?)
            }
            Action::Settle { id, settlement } => {
                let row = self.settle(source, id, *settlement)?;
                Reply::Transfer(Written::replay(self.transfers[row].view(id)))
            }
            Action::Expire { id } => self.current_hold(source, id).map(|_| Reply::Swept)?,
            Action::SettlePart { id, part, settlement } => {
                let row = self.settle_part(source, id, part, *settlement)?;
                Reply::Transfer(Written::replay(self.transfers[row].view(id)))
            }
            Action::Refund { transfer, id, part, force } => {
                Reply::Refund(self.refund(source, (transfer, id), part.as_ref(), *force)?)
            }
            Action::OpenAccounts(accounts) => {
                Reply::AccountsOpened(self.open_accounts(source, accounts)?)
            }
            Action::EditAccount { id, edit, version } => {
                Reply::Account(Written::replay(self.edit_account(source, id, edit, *version)?))
            }
            Action::AddEarlierChanges(changes) => {
                self.add_earlier_changes(source, changes).map(|()| Reply::Swept)?
            }
            Action::ReadStatement(query) => Reply::Statement(self.statement(source, query)?),
            Action::ReadAccount { id } => {
                let row = self.require_account(source, id)?;
                Reply::Account(Written::replay(self.accounts[row].view(id)))
            }
            Action::ReadTransfer { id } => {
                let row = self.current_hold(source, id)?;
                Reply::Transfer(Written::replay(self.transfers[row].view(id)))
            }
            Action::ReadHistory { account, query } => {
                Reply::Transfers(self.history(source, account, *query)?)
            }
        })
    }

    fn set_trace(&mut self, trace: Option<TraceParent>) {
        self.events.trace = trace;
    }

    fn look_ahead(&mut self, source: &mut dyn Source, Command { ledger, action }: &Command) {
        self.settings.preload(source, ledger);
        match action {
            Action::Create(_)
            | Action::ReadLedger
            | Action::AddEarlierChanges(_)
            | Action::CleanUp(_) => {}
            Action::OpenAccounts(accounts) => {
                _ = self.accounts.find_all(source, accounts.iter().map(|it| &it.0))
            }
            Action::ReadStatement(query) => _ = self.statement(source, query),
            Action::OpenAccount { id, .. }
            | Action::EditAccount { id, .. }
            | Action::ReadAccount { id } => {
                self.accounts.preload(source, id);
            }
            Action::Transfer { id, transfer } => {
                self.transfers.preload(source, id);
                for (from, to, _) in transfer.all_legs() {
                    self.accounts.preload(source, from);
                    self.accounts.preload(source, to);
                }
            }
            Action::Settle { id, .. } | Action::SettlePart { id, .. } => {
                self.preload_transfer(source, id)
            }
            Action::Expire { id } => self.preload_transfer(source, id),
            Action::Refund { transfer, id, .. } => {
                self.refunds.preload(source, &pair_key(transfer, id));
                self.preload_transfer(source, transfer);
            }
            Action::ReadTransfer { id } => _ = self.transfers.preload(source, id),
            Action::ReadHistory { account, query } => {
                _ = self.history(source, account, *query);
            }
        }
    }

    fn write<'a>(&'a self, body: &mut BodyWriter<'a>) {
        self.settings.write(body);
        self.accounts.write(body);
        self.account_pages.write(body);
        self.transfers.write(body);
        self.refunds.write(body);
        self.cleanup.write(body);
        self.events.write(body);
    }

    fn weight(command: &Command) -> usize {
        match &command.action {
            Action::ReadHistory { query, .. } => query.limit.div_ceil(10),
            Action::CleanUp(cleanup::Action::Redact(_, keys)) => keys.len(),
            Action::ReadStatement(query) => query.limit.div_ceil(10),
            Action::OpenAccounts(accounts) => accounts.len(),
            Action::Transfer { transfer, .. } => transfer.legs.as_ref().map_or(1, Vec::len),
            Action::AddEarlierChanges(changes) => changes.iter().map(|it| it.weight()).sum(),
            _ => 1,
        }
    }

    fn effort(&self) -> usize {
        self.effort
    }

    fn is_urgent(command: &Command) -> bool {
        matches!(
            command.action,
            Action::Create(_)
                | Action::OpenAccount { .. }
                | Action::OpenAccounts(_)
                | Action::EditAccount { .. }
                | Action::Settle { .. }
                | Action::SettlePart { .. }
                | Action::Expire { .. }
                | Action::Refund { .. }
        ) || matches!(&command.action, Action::CleanUp(action) if !matches!(action, cleanup::Action::Redact(..)))
    }

    fn is_attempt(command: &Command) -> bool {
        matches!(command.action, Action::Transfer { .. })
    }

    fn is_replay(reply: &Reply) -> bool {
        matches!(reply, Reply::Transfer(Written { replayed: true, .. }))
    }

    fn expire(name: &str, kind: &Kind, id: CompactString) -> Command {
        if kind == Cleanup::KIND {
            return Self::cleanup_command(name, cleanup::Action::Resume);
        }
        Command { ledger: name.into(), action: Action::Expire { id } }
    }

    fn show(id: &str, json: &[u8]) -> Result<String, String> {
        let transfer = TransferRecord::decode(id, json)?.view(id);
        serde_json::to_string(&transfer).map_err(|cause| cause.to_string())
    }

    fn task(reply: &Reply) -> Option<Task> {
        match reply {
            // One task serves all accounts.
            Reply::Statement(None) => Some(Task { kind: Settings::KIND, key: "".into() }),
            Reply::Cleanup(reply) if reply.starts_work() => Some(Task::CLEANUP),
            _ => None,
        }
    }

    async fn run_task(
        name: &str,
        _: &Task,
        access: &impl Access<Command, Reply>,
    ) -> Result<(), Interrupted> {
        backfill::run(name, access).await
    }

    async fn prepare_for_thinning(
        name: &str,
        access: &impl Access<Command, Reply>,
    ) -> Result<(), Interrupted> {
        backfill::run(name, access).await
    }

    fn cleanup_command(name: &str, action: cleanup::Action) -> Command {
        Command { ledger: name.into(), action: Action::CleanUp(action) }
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
