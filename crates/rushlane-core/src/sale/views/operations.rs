//! The results of what operators do: adjustments, changes of codes and draws.

use jiff::Timestamp;
use serde::Serialize;

use crate::sale::lines::{Code, Delta, MergedCode};
use crate::sale::records::{AdjustmentRecord, DrawRecord};
use crate::sale::states::{AdjustmentState, DrawState};

/// A restock or a withdrawal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Adjustment {
    /// The id that the caller gave it.
    pub id: String,
    /// One line per SKU, sorted by SKU.
    pub items: Vec<Delta>,
    /// When it was made.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    /// The adjustment's current state.
    pub state: AdjustmentState,
    /// The time that it was scheduled for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub at: Option<Timestamp>,
    /// What a scheduled adjustment changed, if the stock at its time allowed only a part of `items`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<Vec<Delta>>,
}

/// The result of adding or withdrawing coupon codes. Repeating the request returns it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct CodesAdded {
    /// The id that the caller gave the request.
    pub id: String,
    /// The item's SKU.
    pub sku: String,
    /// The number of codes that were new. Each added one unit.
    pub added: usize,
    /// The number of codes that the item already had, or that the request listed twice.
    pub existing: usize,
    /// The new codes.
    pub codes: Vec<String>,
    /// Those of the `existing` codes that differ from the item's code in letter case. An item with
    /// `exact_codes` would have added them. The field is omitted if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<MergedCode>,
    /// The codes to withdraw that are now off sale. The field is omitted if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<String>,
    /// The codes to withdraw that a claim has, and keeps. The field is omitted if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taken: Vec<Code>,
    /// The codes to withdraw that the item does not have. The field is omitted if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
}

/// A draw among a sale's entries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Draw {
    /// The id that the caller gave it.
    pub id: String,
    /// The draw's current state.
    pub state: DrawState,
    /// The text that decides the order of the entries.
    pub seed: String,
    /// The number of entries. It is null until the draw has read them.
    pub entries: Option<u64>,
    /// The SHA-256 of the entries' ids in order, each followed by a line feed, in hexadecimal. It is null
    /// until the draw has read them.
    pub entries_sha256: Option<String>,
    /// How many entries have won in this draw so far.
    pub winners: u64,
    /// When it started.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub finished_at: Option<Timestamp>,
}

impl AdjustmentRecord {
    /// The adjustment as callers see it.
    pub fn view(&self, id: &str) -> Adjustment {
        Adjustment {
            id: id.to_owned(),
            items: self.items.clone(),
            created_at: self.created_at.into(),
            state: self.state,
            at: self.apply_at.map(Timestamp::from),
            applied: self.applied.clone(),
        }
    }
}

impl DrawRecord {
    /// The draw as a caller sees it.
    pub fn view(&self, id: &str) -> Draw {
        Draw {
            id: id.to_owned(),
            state: self.finished_at.map_or(DrawState::Running, |_| DrawState::Done),
            seed: self.seed.clone(),
            entries: self.entries,
            entries_sha256: self.entries_sha256.clone(),
            winners: self.winners,
            created_at: self.created_at.into(),
            finished_at: self.finished_at.map(Timestamp::from),
        }
    }
}
