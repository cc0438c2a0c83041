//! What callers send to a sale.

use std::collections::HashSet;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Metadata, Millis, Rejection, check};

/// A sale to create.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a sale as a JSON object")]
#[non_exhaustive]
pub struct NewSale {
    /// Up to 1,000 items. More can be added later.
    pub items: Vec<NewItem>,
    /// The first moment at which a claim can win. By default the sale is open at once.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub starts_at: Option<Timestamp>,
    /// The first moment at which no claim can win any more.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub ends_at: Option<Timestamp>,
    /// The most units that one buyer may have, over all items.
    #[cfg_attr(feature = "openapi", schema(minimum = 1))]
    pub per_user: Option<u64>,
}

impl NewSale {
    /// A sale of `items` that is open at once and for ever.
    pub fn new(items: impl IntoIterator<Item = NewItem>) -> Self {
        Self { items: items.into_iter().collect(), starts_at: None, ends_at: None, per_user: None }
    }

    /// Opens the sale at `time`.
    #[must_use]
    pub fn starts_at(self, time: Timestamp) -> Self {
        Self { starts_at: Some(time), ..self }
    }

    /// Ends the sale at `time`.
    #[must_use]
    pub fn ends_at(self, time: Timestamp) -> Self {
        Self { ends_at: Some(time), ..self }
    }

    /// Limits each buyer to `units` over all items.
    #[must_use]
    pub fn per_user(self, units: u64) -> Self {
        Self { per_user: Some(units), ..self }
    }

    pub(super) fn check(&self) -> Result<(), Rejection> {
        NewItem::check_all(&self.items, 0)?;
        check::optional("per_user", self.per_user, 1)?;
        check::time("starts_at", self.starts_at)?;
        check::time("ends_at", self.ends_at)?;
        check_window(self.starts_at.map(Millis::from), self.ends_at.map(Millis::from))
    }
}

pub(super) fn check_window(start: Option<Millis>, end: Option<Millis>) -> Result<(), Rejection> {
    match start.zip(end) {
        Some((start, end)) if end <= start => {
            Err(Rejection::invalid("ends_at", "must be after starts_at"))
        }
        _ => Ok(()),
    }
}

/// An item to put on sale.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "an item as a JSON object")]
#[non_exhaustive]
pub struct NewItem {
    /// The item's name within the sale.
    pub sku: String,
    /// How many units there are.
    pub total: u64,
    /// The most units of this item that one buyer may have.
    #[cfg_attr(feature = "openapi", schema(minimum = 1))]
    pub per_user: Option<u64>,
    /// An `item.low_stock` event is recorded when availability falls to this level.
    pub low_stock: Option<u64>,
    /// The caller's own data.
    pub metadata: Option<Metadata>,
}

impl NewItem {
    /// `total` units of `sku`, with no limit per buyer.
    pub fn new(sku: impl Into<String>, total: u64) -> Self {
        Self { sku: sku.into(), total, per_user: None, low_stock: None, metadata: None }
    }

    /// Limits each buyer to `units` of this item.
    #[must_use]
    pub fn per_user(self, units: u64) -> Self {
        Self { per_user: Some(units), ..self }
    }

    /// Records an event when availability falls to `units`.
    #[must_use]
    pub fn low_stock(self, units: u64) -> Self {
        Self { low_stock: Some(units), ..self }
    }

    /// Attaches the caller's own data.
    #[must_use]
    pub fn metadata(self, metadata: Metadata) -> Self {
        Self { metadata: Some(metadata), ..self }
    }

    pub(super) fn check_all(items: &[Self], least: usize) -> Result<(), Rejection> {
        check::count("items", items.len(), least)?;
        let mut skus = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            check::id(format_args!("items[{index}].sku"), &item.sku)?;
            check::integer(format_args!("items[{index}].total"), item.total, 0)?;
            check::optional(format_args!("items[{index}].per_user"), item.per_user, 1)?;
            check::optional(format_args!("items[{index}].low_stock"), item.low_stock, 0)?;
            Metadata::check(item.metadata.as_ref(), format_args!("items[{index}].metadata"))?;
            if !skus.insert(&item.sku) {
                let reason = format!("{:?} is listed twice", item.sku);
                return Err(Rejection::invalid(format_args!("items[{index}].sku"), reason));
            }
        }
        Ok(())
    }
}

/// A buyer's request for units. It gets all its lines or none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a claim as a JSON object")]
#[non_exhaustive]
pub struct NewClaim {
    /// The buyer. Per-user limits count by this string.
    pub user: String,
    /// 1 to 1,000 lines. Lines of one SKU are summed.
    pub items: Vec<Line>,
    /// The caller's own data.
    pub metadata: Option<Metadata>,
}

impl NewClaim {
    /// A claim for one unit of `sku`.
    pub fn one(user: impl Into<String>, sku: impl Into<String>) -> Self {
        Self::basket(user, [Line::new(sku, 1)])
    }

    /// A claim for all of `lines`.
    pub fn basket(user: impl Into<String>, lines: impl IntoIterator<Item = Line>) -> Self {
        Self { user: user.into(), items: lines.into_iter().collect(), metadata: None }
    }

    /// Attaches the caller's own data.
    #[must_use]
    pub fn metadata(self, metadata: Metadata) -> Self {
        Self { metadata: Some(metadata), ..self }
    }

    /// Checks the claim, and leaves it with one line per SKU.
    pub(super) fn normalised(mut self) -> Result<Self, Rejection> {
        check::id("user", &self.user)?;
        check::count("items", self.items.len(), 1)?;
        Metadata::check(self.metadata.as_ref(), "metadata")?;
        for (index, line) in self.items.iter().enumerate() {
            check::id(format_args!("items[{index}].sku"), &line.sku)?;
            check::integer(format_args!("items[{index}].quantity"), line.quantity, 1)?;
        }
        if self.items.len() > 1 {
            self.items = summed(self.items)?;
        }
        Ok(self)
    }
}

fn summed(lines: Vec<Line>) -> Result<Vec<Line>, Rejection> {
    let mut by_sku = IndexMap::<String, Line>::new();
    for (index, line) in lines.into_iter().enumerate() {
        let Some(first) = by_sku.get_mut(&line.sku) else {
            by_sku.insert(line.sku.clone(), line);
            continue;
        };
        first.quantity += line.quantity;
        if first.quantity > check::MAX_INTEGER {
            let reason = format!("takes the lines of its SKU past {}", check::MAX_INTEGER);
            return Err(Rejection::invalid(format_args!("items[{index}].quantity"), reason));
        }
    }
    Ok(by_sku.into_values().collect())
}

/// Some units of one item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a line as a JSON object")]
#[non_exhaustive]
pub struct Line {
    /// The item.
    pub sku: String,
    /// How many units.
    #[serde(default = "one")]
    #[cfg_attr(feature = "openapi", schema(minimum = 1, default = 1))]
    pub quantity: u64,
}

impl Line {
    /// `quantity` units of `sku`.
    pub fn new(sku: impl Into<String>, quantity: u64) -> Self {
        Self { sku: sku.into(), quantity }
    }
}

fn one() -> u64 {
    1
}
