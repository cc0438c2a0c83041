//! The stored form of a sale. Any change here is a change of the storage format.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{ClaimState, Delta, RefundLine, SaleState};
use crate::bit_set::BitSet;
use crate::check::{MAX_ELEMENTS, all_in_range};
use crate::id_list::{IdList, IdListPage};
use crate::record::is_zero;
use crate::{Kind, Metadata, Millis, Record};

/// A sale's settings, keyed by its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Settings {
    pub state: SaleState,
    pub version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_user: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold_seconds: Option<u64>,
    pub created_at: Millis,
    /// A hash of the request that created the sale. It identifies a replay of that request even
    /// after the settings have been edited.
    pub request_hash: String,
}

impl Record for Settings {
    const KIND: &'static Kind = &Kind::new("sales", "name").resident();

    fn is_in_range(&self) -> bool {
        all_in_range([self.version, self.hold_seconds.unwrap_or(0)])
    }
}

/// An item, keyed by its SKU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemRecord {
    pub(super) total: u64,
    pub(super) available: u64,
    pub(super) held: u64,
    pub(super) sold: u64,
    pub(super) version: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) state: SaleState,
    /// Whether each unit is a code in the item's [`CodePool`].
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) has_codes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) per_user: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) low_stock: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) metadata: Option<Metadata>,
}

impl Record for ItemRecord {
    const KIND: &'static Kind = &Kind::new("items", "sku").resident();

    fn is_in_range(&self) -> bool {
        all_in_range([self.total, self.available, self.held, self.sold, self.version])
    }
}

/// A successful claim, keyed by its id. If the id was released before any claim won under it, the
/// record is a tombstone and has no user.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClaimRecord {
    /// Set only while the claim is held. It must stay the first field: see [`crate::hold::expiry`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expires_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) user: Option<CompactString>,
    pub(super) state: ClaimState,
    pub(super) items: Vec<LineRecord>,
    pub(super) created_at: Millis,
    /// Set only while the claim is expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expired_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hold_seconds: Option<u64>,
    /// Whether `hold_seconds` came from the request rather than from the sale.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) own_hold: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) metadata: Option<Metadata>,
}

impl Record for ClaimRecord {
    const KIND: &'static Kind = &Kind::new("claims", "id").expiring();
    const CAN_BE_LARGE: bool = true;

    fn is_in_range(&self) -> bool {
        self.items.iter().all(|line| {
            all_in_range([line.quantity])
                && line.restocked <= line.refunded
                && line.refunded <= line.quantity
        })
    }
}

/// A claim's units of one item.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct LineRecord {
    pub sku: CompactString,
    pub quantity: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_version: Option<u64>,
    /// The codes that the request asked for by name, in canonical form and sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<String>,
    /// The codes that are assigned to this line, and so are not free in the pool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<AssignedCode>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub refunded: u64,
    /// The part of `refunded` that went back on sale.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub restocked: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct AssignedCode {
    pub code: String,
    /// The code's position among the item's codes.
    #[serde(rename = "place")]
    pub position: usize,
    /// Whether it was refunded without restock. The buyer no longer has such a code, but it does
    /// not return to the pool.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub refunded: bool,
}

/// A refund, keyed by its claim's id and its own.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RefundRecord {
    pub items: Vec<RefundLine>,
    pub restock: bool,
    /// Whether it refunded all that was left of the claim.
    pub is_last: bool,
    pub created_at: Millis,
}

impl Record for RefundRecord {
    const KIND: &'static Kind = &Kind::new("refunds", "key");
}

/// An adjustment, keyed by its id.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct AdjustmentRecord {
    pub items: Vec<Delta>,
    pub created_at: Millis,
}

impl Record for AdjustmentRecord {
    const KIND: &'static Kind = &Kind::new("adjustments", "id");
}

/// The summary of an item's codes, keyed by SKU.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct CodePool {
    pub count: usize,
    /// The pages that have a free code.
    pub open_pages: BitSet,
}

impl Record for CodePool {
    const KIND: &'static Kind = &Kind::new("code_pools", "sku").resident();

    fn is_in_range(&self) -> bool {
        all_in_range([self.count as u64])
    }
}

/// Consecutive codes of one item, keyed by SKU and page number.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct CodePage {
    pub codes: Vec<String>,
    pub taken: BitSet,
}

impl Record for CodePage {
    const KIND: &'static Kind = &Kind::new("code_pages", "key");
}

/// The position of a code, keyed by SKU and canonical code. The record never changes.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CodeRecord {
    #[serde(rename = "place")]
    pub position: usize,
}

impl Record for CodeRecord {
    const KIND: &'static Kind = &Kind::new("codes", "key");
}

/// A request that added codes, keyed by SKU and the request's id.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CodeUpload {
    /// The position of the first code that it added.
    pub first: usize,
    pub added: usize,
    pub existing: usize,
    pub request_hash: String,
}

impl Record for CodeUpload {
    const KIND: &'static Kind = &Kind::new("code_uploads", "key");

    fn is_in_range(&self) -> bool {
        all_in_range([self.first as u64]) && self.added <= MAX_ELEMENTS
    }
}

/// What one buyer has, keyed by user.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct BuyerRecord {
    /// The buyer's units, summed over all items.
    pub units: u64,
    /// The buyer's units of the first few SKUs that they took. Each further SKU has a
    /// [`UsageRecord`].
    pub items: Vec<SkuUnits>,
    pub claims: IdList,
}

impl Record for BuyerRecord {
    const KIND: &'static Kind = &Kind::new("buyers", "user");

    fn is_in_range(&self) -> bool {
        i64::try_from(self.units).is_ok()
            && self.items.iter().all(|it| all_in_range([it.units]))
            && self.claims.is_in_range()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SkuUnits {
    pub sku: CompactString,
    pub units: u64,
}

/// Older claim ids of one buyer, keyed by user and page number.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct BuyerPage {
    claims: Vec<CompactString>,
}

impl Record for BuyerPage {
    const KIND: &'static Kind = &Kind::new("buyer_pages", "key");
}

impl IdListPage for BuyerPage {
    fn new(claims: Vec<CompactString>) -> Self {
        Self { claims }
    }

    fn ids(&self) -> &[CompactString] {
        &self.claims
    }
}

/// A buyer's units of one SKU that did not fit the [`BuyerRecord`], keyed by user and SKU.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct UsageRecord {
    pub units: u64,
}

impl Record for UsageRecord {
    const KIND: &'static Kind = &Kind::new("buyer_items", "key");

    fn is_in_range(&self) -> bool {
        all_in_range([self.units])
    }
}
