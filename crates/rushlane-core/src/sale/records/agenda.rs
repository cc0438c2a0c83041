//! The records of the work that a sale does without a request.

use std::collections::BTreeSet;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::queues::Queue;
use crate::check::all_in_range;
use crate::record::is_zero;
use crate::{Kind, Millis, Record};

/// What a sale still has to do by itself, keyed by its name.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::sale) struct Agenda {
    /// When the next piece of work is due. It must stay the first field: see
    /// [`crate::hold::expiry`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Millis>,
    /// How many draws have been started.
    pub draws: u64,
    /// The seed of the first draw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_draw: Option<RunningDraw>,
    /// The first time in the sale's [`Schedule`](super::Schedule).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_adjustment_at: Option<Millis>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub reviews: BTreeSet<Review>,
    /// The waiting claims of all items.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub queue: Queue,
}

impl Record for Agenda {
    const KIND: &'static Kind = &Kind::new("agendas", "name").resident().expiring();

    fn is_in_range(&self) -> bool {
        all_in_range([self.draws]) && self.queue.is_in_range()
    }

    fn needs_newest_format(&self) -> bool {
        true
    }
}

/// A check that a change of an item has made necessary. Reviews are done in the order in which they
/// sort. Every reservation is therefore current before any claim is served, claims are served in the
/// order of their arrival, and an item is not announced until nobody more can be served.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::sale) enum Review {
    /// Update the reservations for the first claim in this item's queue.
    Reserve(CompactString),
    /// Give the claim with this number, which is first in this item's queue, its units if they fit.
    Serve(usize, CompactString),
    /// Record an event if the item has sold out or is back in stock.
    Announce(CompactString),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::sale) struct RunningDraw {
    pub id: String,
    /// The draw's task is started again at this time, unless it has shown that it is running.
    pub lease_until: Millis,
}

/// A draw, keyed by its id.
#[derive(Debug, Serialize, Deserialize)]
pub struct DrawRecord {
    /// Draws count from 1.
    pub(in crate::sale) number: u64,
    pub(in crate::sale) seed: String,
    pub(in crate::sale) winners: u64,
    pub(in crate::sale) created_at: Millis,
    /// Set, with the hash, once the entries have been read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(in crate::sale) entries: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(in crate::sale) entries_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(in crate::sale) finished_at: Option<Millis>,
}

impl Record for DrawRecord {
    const KIND: &'static Kind = &Kind::new("draws", "id");

    fn is_in_range(&self) -> bool {
        all_in_range([self.winners])
    }

    fn needs_newest_format(&self) -> bool {
        true
    }
}
