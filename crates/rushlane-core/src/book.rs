//! What the engine needs from a kind of book.

use std::collections::BTreeMap;

use compact_str::CompactString;

use crate::body::BodyWriter;
use crate::{Kind, Millis, Rejection};

/// A kind of book. A value of this type is one batch's draft: the records that it has read and
/// changed so far. The engine starts every batch from `default()`.
pub trait Book: Default + Send + Sync + 'static {
    /// The first half of every such book's id, as `sales` in `sales/double11`.
    const FAMILY: &'static str;
    /// What messages call one such book.
    const NOUN: &'static str;
    /// Every kind of record that such a book holds.
    const KINDS: &'static [&'static Kind];
    /// Every type of event that such a book announces.
    const EVENT_TYPES: &'static [&'static str];

    /// A request to one book.
    type Command: Send + Sync + 'static;
    /// The answer to a command that was not rejected.
    type Reply: Send + Sync + 'static;
    /// Checks that such a book balances.
    type Audit: Audit;

    /// Decides one command. It must do all the reading for a change before it begins that change,
    /// because after [`Halt::NeedsLoad`] it is decided again on the same draft.
    fn decide(
        &mut self,
        source: &mut dyn Source,
        command: &Self::Command,
        now: Millis,
    ) -> Result<Self::Reply, Halt>;

    /// Asks `source` for what `command` is likely to need, so that one load serves a whole batch.
    fn look_ahead(&mut self, source: &mut dyn Source, command: &Self::Command);

    /// Writes the draft's changed records and its events.
    fn write(&self, body: &mut BodyWriter);

    /// Roughly how many records `command` touches. Queues and batches are bounded in this unit.
    fn weight(command: &Self::Command) -> usize;

    /// A count that rises with the work done on this draft, in the unit of [`Book::weight`]. A
    /// command that names a record cannot tell how large that is, so batches are also cut by this.
    fn effort(&self) -> usize {
        0
    }

    /// Whether `command` goes before ordinary ones.
    fn is_urgent(command: &Self::Command) -> bool;

    /// Whether `command` is what the crowd sends: a claim or a transfer. Metrics count these.
    fn is_attempt(command: &Self::Command) -> bool;

    /// Whether such a command had taken effect before.
    fn is_replay(reply: &Self::Reply) -> bool;

    /// The command that ends the hold `key` in the book `name`, if its time has run out.
    fn expire(name: &str, key: CompactString) -> Self::Command;

    /// A record of the kind that [expires](Kind::expires), as JSON in the form that callers see.
    fn show(key: &str, json: &[u8]) -> Result<String, String>;
}

/// Reading this much of a record counts as one unit of [`Book::effort`].
pub(crate) const BYTES_PER_EFFORT: usize = 1 << 10;

/// A book's records as they were before the batch.
pub trait Source {
    /// Looks one record up. A source notes what it answered with [`Lookup::NotLoaded`].
    fn get(&mut self, kind: &'static Kind, key: &str) -> Lookup<'_>;
}

/// What a [`Source`] knows about a key.
#[derive(Debug)]
pub enum Lookup<'a> {
    /// The record's JSON.
    Present(&'a [u8]),
    /// There is no such record.
    Absent,
    /// Only the store can tell.
    NotLoaded,
}

/// Why a command stopped short of its reply.
#[derive(Debug)]
pub enum Halt {
    /// The rules say no. This is the command's answer. It may rest on a change in the draft, such
    /// as an expiry.
    Rejected(Rejection),
    /// Load what the source noted, then decide the command again.
    NeedsLoad,
    /// A record is unreadable, or missing although another refers to it.
    Damaged(String),
}

impl From<Rejection> for Halt {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

/// A book's headline figures, by name.
pub type Totals = BTreeMap<&'static str, i128>;

/// Recomputes a book's balances from its records, without the rules that wrote them.
pub trait Audit: Default + Send {
    /// Checks what must hold for any version of a record, taken alone.
    fn check_version(kind: &Kind, key: &str, json: &[u8]) -> Result<(), String>;

    /// Counts the last version of a record. Records come in any order, each once.
    fn add(&mut self, kind: &Kind, key: &str, json: &[u8]) -> Result<(), String>;

    /// Returns the totals, and everything that does not balance.
    fn finish(self) -> (Totals, Vec<String>);
}
