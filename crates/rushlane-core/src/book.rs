//! What the engine needs from a kind of book.

use std::collections::BTreeMap;

use compact_str::CompactString;

use crate::body::BodyWriter;
use crate::cleanup::{self, ErasureOf, RunningErasure};
use crate::task::{Access, Interrupted, Task};
use crate::{Kind, Millis, Rejection, TraceParent};

/// A kind of book. A value of this type is one batch's draft: the records that it has read and
/// changed so far. The engine starts every batch with [`Book::after`].
pub trait Book: Sized + Send + Sync + 'static {
    /// The prefix of every such book's id, such as `sales` in `sales/double11`.
    const FAMILY: &'static str;
    /// The word for one such book in messages, such as `sale`.
    const NOUN: &'static str;
    /// Every kind of record that such a book holds. The first is its settings.
    const KINDS: &'static [&'static Kind];
    /// The kind whose key is a person, which an erasure names.
    const PERSON: &'static Kind;
    /// The names of those of the audit's [`Totals`] that every entry carries.
    const RUNNING_TOTALS: &'static [&'static str] = &[];
    /// Every type of event that such a book records.
    const EVENT_TYPES: &'static [&'static str];

    /// A request to one book.
    type Command: Send + Sync + 'static;
    /// The answer to a command that was not rejected.
    type Reply: Send + Sync + 'static;
    /// Checks that such a book balances.
    type Audit: Audit;

    /// An empty draft of the entry after `head`.
    fn after(head: &Head) -> Self;

    /// Decides one command. It must do all the reading for a change before it begins that change,
    /// because after [`Halt::NeedsLoad`] it is decided again on the same draft.
    fn decide(
        &mut self,
        source: &mut dyn Source,
        command: &Self::Command,
        now: Millis,
    ) -> Result<Self::Reply, Halt>;

    /// Sets the trace that the events of the next command carry.
    fn set_trace(&mut self, _trace: Option<TraceParent>) {}

    /// Asks `source` for what `command` is likely to need, so that one load serves a whole batch.
    fn look_ahead(&mut self, source: &mut dyn Source, command: &Self::Command);

    /// Writes the draft's changed records and its events.
    fn write<'a>(&'a self, body: &mut BodyWriter<'a>);

    /// Roughly how many records `command` touches. The limits on queues and batches are measured in
    /// this unit.
    fn weight(command: &Self::Command) -> usize;

    /// The work done on this draft so far, in the unit of [`Book::weight`]. A command's weight
    /// cannot account for the size of the stored records that it names, so a batch also ends when
    /// this number gets too high.
    fn effort(&self) -> usize {
        0
    }

    /// Whether `command` is decided before ordinary commands that are waiting.
    fn is_urgent(command: &Self::Command) -> bool;

    /// Whether `command` makes a claim or a transfer. The metrics count these as attempts.
    fn is_attempt(command: &Self::Command) -> bool;

    /// Whether `reply` answers an attempt that had already taken effect earlier.
    fn is_replay(reply: &Self::Reply) -> bool;

    /// The command for a record of the book `name` whose expiry time has come. It must do nothing if
    /// that time has moved since. Otherwise it must change the record.
    fn expire(name: &str, kind: &Kind, key: CompactString) -> Self::Command;

    /// Converts a stored [hold](Kind::is_hold) to the JSON that callers see.
    fn show(key: &str, json: &[u8]) -> Result<String, String>;

    /// The task that must be started now that `reply` is durable, if there is one.
    fn task(_reply: &Self::Reply) -> Option<Task> {
        None
    }

    /// Runs a task of the book `name`. It may be dropped at any point, and other instances may run
    /// the same task at the same time.
    fn run_task(
        _name: &str,
        _task: &Task,
        _access: &impl Access<Self::Command, Self::Reply>,
    ) -> impl Future<Output = Result<(), Interrupted>> + Send {
        async { Ok(()) }
    }

    /// The command for a step of the cleanup of the book `name`.
    fn cleanup_command(name: &str, action: cleanup::Action) -> Self::Command;

    /// The answer to such a command.
    fn cleanup_reply(reply: Self::Reply) -> Option<cleanup::Reply>;

    /// Checks that a record of a [resident](Kind::resident) kind lets its book be deleted.
    fn check_deletable(kind: &Kind, key: &str, json: &[u8]) -> Result<(), Halt>;

    /// Copies into records whatever the book may still need from its old entries.
    fn prepare_for_thinning(
        _name: &str,
        _access: &impl Access<Self::Command, Self::Reply>,
    ) -> impl Future<Output = Result<(), Interrupted>> + Send {
        async { Ok(()) }
    }

    /// Sends [`cleanup::Action::Redact`] for every record that names the person of one of `erasures`.
    fn redact_all(
        name: &str,
        erasures: &[RunningErasure],
        access: &impl Access<Self::Command, Self::Reply>,
    ) -> impl Future<Output = Result<(), Interrupted>> + Send;

    /// An old version of a record without the people who are erased. `None` if it names none of them.
    fn redact(
        kind: &Kind,
        key: &str,
        json: &[u8],
        erasure_of: ErasureOf,
    ) -> Result<Option<Vec<u8>>, String>;
}

/// What a draft knows of the newest entry.
#[derive(Clone, Debug, Default)]
pub struct Head {
    /// Its number, or 0 in a new book.
    pub n: u64,
    /// The book's [`Book::RUNNING_TOTALS`]. They are unknown once a release of the base format has
    /// written to it.
    pub totals: Option<Vec<i128>>,
}

/// Reading this many bytes of a record counts as one unit of [`Book::effort`].
pub(crate) const BYTES_PER_EFFORT: usize = 1 << 10;

/// A book's records as they were before the batch.
pub trait Source {
    /// Looks one record up. The source remembers each key for which it returns
    /// [`Lookup::NotLoaded`], so that the engine can load them together.
    fn get(&mut self, kind: &'static Kind, key: &str) -> Lookup<'_>;
}

/// What a [`Source`] knows about a key.
#[derive(Debug)]
pub enum Lookup<'a> {
    /// The record's JSON.
    Present(&'a [u8]),
    /// There is no such record.
    Absent,
    /// The key is not in memory, so it has to be looked up in the store.
    NotLoaded,
}

/// Why deciding a command produced no reply.
#[derive(Debug)]
pub enum Halt {
    /// The rules reject the command, and this is its final answer. The rejection may depend on a
    /// change that is still in the draft, such as an expiry.
    Rejected(Rejection),
    /// A record is not in memory. The engine must load the keys that the source has remembered, and
    /// then decide the command again.
    NeedsLoad,
    /// The draft has done one step of work that must come before the command. The engine must decide
    /// the command again, on this draft or after it has committed this draft.
    Preempted,
    /// A record is unreadable, or missing although another refers to it.
    Damaged(String),
}

impl From<Rejection> for Halt {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

/// A book's totals by name, such as the units sold.
pub type Totals = BTreeMap<&'static str, i128>;

/// Recomputes a book's balances from its records, without the rules that wrote them.
pub trait Audit: Default + Send {
    /// Checks the conditions that every version of a record must meet on its own.
    fn check_version(kind: &Kind, key: &str, json: &[u8]) -> Result<(), String>;

    /// Counts the latest version of a record. Each record that is not removed is added once, in any order.
    fn add(&mut self, kind: &Kind, key: &str, json: &[u8]) -> Result<(), String>;

    /// Returns the totals, and a message for each thing that does not balance.
    fn finish(self) -> (Totals, Vec<String>);
}
