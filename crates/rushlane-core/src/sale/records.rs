//! The stored form of a sale. Any change here is a change of the storage format.

use serde::{Deserialize, Serialize};

use super::{ClaimState, SaleState};
use crate::trail::{Trail, TrailPage};
use crate::{Kind, Metadata, Millis, Record};

/// A sale's settings, keyed by its name.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Settings {
    pub state: SaleState,
    pub version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_user: Option<u64>,
    pub created_at: Millis,
    /// Recognises the creating request when it comes again, whatever was edited since.
    pub request_hash: String,
}

impl Record for Settings {
    const KIND: &'static Kind = &Kind { name: "sales", key_field: "name", resident: true };
}

/// An item, keyed by its SKU.
#[derive(Debug, Serialize, Deserialize)]
pub struct ItemRecord {
    pub(super) total: u64,
    pub(super) available: u64,
    pub(super) held: u64,
    pub(super) sold: u64,
    pub(super) version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) per_user: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) low_stock: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) metadata: Option<Metadata>,
}

impl Record for ItemRecord {
    const KIND: &'static Kind = &Kind { name: "items", key_field: "sku", resident: true };
}

/// A claim that won, keyed by its id.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClaimRecord {
    pub(super) user: String,
    pub(super) state: ClaimState,
    pub(super) items: Vec<LineRecord>,
    pub(super) created_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) metadata: Option<Metadata>,
}

impl Record for ClaimRecord {
    const KIND: &'static Kind = &Kind { name: "claims", key_field: "id", resident: false };
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LineRecord {
    pub sku: String,
    pub quantity: u64,
}

/// What one buyer has, keyed by user.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct BuyerRecord {
    /// Over all items.
    pub units: u64,
    /// The first few SKUs that the buyer took. Further ones each have a [`UsageRecord`].
    pub items: Vec<SkuUnits>,
    pub claims: Trail,
}

impl Record for BuyerRecord {
    const KIND: &'static Kind = &Kind { name: "buyers", key_field: "user", resident: false };
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SkuUnits {
    pub sku: String,
    pub units: u64,
}

/// Older claim ids of one buyer, keyed by user and page number.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct BuyerPage {
    claims: Vec<String>,
}

impl Record for BuyerPage {
    const KIND: &'static Kind = &Kind { name: "buyer_pages", key_field: "key", resident: false };
}

impl TrailPage for BuyerPage {
    fn new(claims: Vec<String>) -> Self {
        Self { claims }
    }

    fn ids(&self) -> &[String] {
        &self.claims
    }
}

/// A buyer's units of one SKU that did not fit the [`BuyerRecord`], keyed by user and SKU.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct UsageRecord {
    pub units: u64,
}

impl Record for UsageRecord {
    const KIND: &'static Kind = &Kind { name: "buyer_items", key_field: "key", resident: false };
}
