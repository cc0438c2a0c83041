//! The records of a sale that one batch has read or changed.

use super::records::{
    AdjustmentRecord, BuyerPage, BuyerRecord, ClaimRecord, CodePage, CodePool, CodeRecord,
    CodeUpload, ItemRecord, RefundRecord, Settings, UsageRecord,
};
use crate::Table;
use crate::events::Events;

/// One batch's draft of a sale.
#[derive(Default)]
pub struct SaleBook {
    pub(super) settings: Table<Settings>,
    pub(super) items: Table<ItemRecord>,
    pub(super) claims: Table<ClaimRecord>,
    pub(super) buyers: Table<BuyerRecord>,
    pub(super) buyer_pages: Table<BuyerPage>,
    pub(super) usage: Table<UsageRecord>,
    pub(super) refunds: Table<RefundRecord>,
    pub(super) adjustments: Table<AdjustmentRecord>,
    pub(super) code_pools: Table<CodePool>,
    pub(super) code_pages: Table<CodePage>,
    pub(super) codes: Table<CodeRecord>,
    pub(super) code_uploads: Table<CodeUpload>,
    pub(super) events: Events,
    /// Whether a hold in this batch was released or had expired, so that others may have too.
    pub(super) has_cancelled_holds: bool,
    /// The value of [`crate::Book::effort`]. It counts the lines and codes handled so far, and the
    /// size of large claims that were read.
    pub(super) effort: usize,
}
