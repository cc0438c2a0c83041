//! What a sale shows to callers. Events store some of these types, so a change here may change the
//! storage format.

use jiff::Timestamp;
use serde::Serialize;

use super::records::{ClaimRecord, ItemRecord, Settings};
use super::{ClaimState, Delta, RefundLine, SaleState};
use crate::record::is_zero;
use crate::{Metadata, Millis};

/// A sale's settings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Sale {
    /// The sale's name.
    pub name: String,
    /// Whether the sale accepts claims between its start and end times.
    pub state: SaleState,
    /// Starts at 1 and rises with every edit of the settings. Claims do not change it.
    pub version: u64,
    /// The time from which claims are accepted.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub starts_at: Option<Timestamp>,
    /// The time from which claims are no longer accepted.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub ends_at: Option<Timestamp>,
    /// The most units that one buyer may have, over all items.
    pub per_user: Option<u64>,
    /// How many seconds a claim is held, unless the claim gives its own duration.
    pub hold_seconds: Option<u64>,
    /// When the sale was created.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    /// The current time on the clock that starts and ends the sale. Use it for countdowns.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub now: Timestamp,
}

/// An item and its stock. `total` is always `available + held + sold`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Item {
    /// The item's name within the sale.
    pub sku: String,
    /// Whether the item accepts claims. The sale must accept them too.
    pub state: SaleState,
    /// The total number of units.
    pub total: u64,
    /// Units on sale.
    pub available: u64,
    /// Units in held claims.
    pub held: u64,
    /// Units in confirmed claims, and those refunded without restock.
    pub sold: u64,
    /// Starts at 1 and rises with every change of the item, claims included.
    pub version: u64,
    /// The most units of this item that one buyer may have.
    pub per_user: Option<u64>,
    /// An `item.low_stock` event is recorded when the available units fall to this level.
    pub low_stock: Option<u64>,
    /// Whether each unit is a coupon code.
    pub has_codes: bool,
    /// The caller's own data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
}

/// The result of adding items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ItemsAdded {
    /// The number of items that were new.
    pub added: usize,
    /// The number of items that already existed, and were not changed.
    pub existing: usize,
}

/// A claim that won.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Claim {
    /// The id that the caller gave it.
    pub id: String,
    /// The buyer. There is none if the id was released before any claim won under it.
    pub user: Option<String>,
    /// The claim's current state.
    pub state: ClaimState,
    /// One line per SKU.
    pub items: Vec<ClaimLine>,
    /// The caller's own data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    /// When it won.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    /// When the hold expires or expired. It is present only while the claim is held or expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Timestamp>,
}

/// A claim's units of one item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ClaimLine {
    /// The item's SKU.
    pub sku: String,
    /// The number of units claimed.
    pub quantity: u64,
    /// How many of the units are refunded. The field is omitted if none are.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub refunded: u64,
    /// The coupon codes that the claim has now. The field is omitted if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<String>,
    /// The item's available units just after the claim. It is present only in the response to the
    /// request that made the claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available: Option<u64>,
    /// The item's version just after the claim. It is present only in the response to the request
    /// that made the claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
}

/// A refund of a claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Refund {
    /// The id that the caller gave it.
    pub id: String,
    /// The claim's id.
    pub claim: String,
    /// The claim's current state, which is `refunded` once all its units have been refunded.
    pub state: ClaimState,
    /// What this refund gave back, one line per SKU.
    pub items: Vec<RefundLine>,
    /// Whether the units went back on sale.
    pub restock: bool,
    /// When it was made.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
}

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
}

/// The result of adding coupon codes.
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
    /// The new codes. Repeating the request returns them again.
    pub codes: Vec<String>,
}

impl Settings {
    pub(super) fn view(&self, name: &str, now: Millis) -> Sale {
        Sale {
            name: name.to_owned(),
            state: self.state,
            version: self.version,
            starts_at: self.starts_at.map(Timestamp::from),
            ends_at: self.ends_at.map(Timestamp::from),
            per_user: self.per_user,
            hold_seconds: self.hold_seconds,
            created_at: self.created_at.into(),
            now: now.into(),
        }
    }
}

impl ItemRecord {
    /// The item as callers see it.
    pub fn view(&self, sku: &str) -> Item {
        Item {
            sku: sku.to_owned(),
            state: self.state,
            total: self.total,
            available: self.available,
            held: self.held,
            sold: self.sold,
            version: self.version,
            per_user: self.per_user,
            low_stock: self.low_stock,
            has_codes: self.has_codes,
            metadata: self.metadata.clone(),
        }
    }
}

impl ClaimRecord {
    /// The claim as callers see it.
    pub fn view(&self, id: &str) -> Claim {
        let lines = self.items.iter().map(|line| ClaimLine {
            sku: line.sku.as_str().to_owned(),
            quantity: line.quantity,
            refunded: line.refunded,
            codes: line.unrefunded_codes().map(|assigned| assigned.code.clone()).collect(),
            available: None,
            version: None,
        });
        Claim {
            id: id.to_owned(),
            user: self.user.as_deref().map(str::to_owned),
            state: self.state,
            items: lines.collect(),
            metadata: self.metadata.clone(),
            created_at: self.created_at.into(),
            expires_at: self.expires_at.or(self.expired_at).map(Timestamp::from),
        }
    }
}
