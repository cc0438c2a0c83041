//! Requests that create a sale and its items.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::record::is_zero;
use crate::sale::calendar;
use crate::sale::rules::{DrawRule, Limit, UsedItem};
use crate::{Metadata, Millis, Rejection, check, hold};

const MAX_SOURCE_BYTES: usize = 1_024;

/// A sale to create.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a sale as a JSON object")]
#[non_exhaustive]
pub struct NewSale {
    /// Up to 1,000 items. More can be added later.
    pub items: Vec<NewItem>,
    /// The time from which claims are accepted. By default the sale is open at once.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub starts_at: Option<Timestamp>,
    /// The time from which claims are no longer accepted. By default the sale does not end.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub ends_at: Option<Timestamp>,
    /// The most units that one buyer may have, over all items.
    #[cfg_attr(feature = "openapi", schema(minimum = 1))]
    pub per_user: Option<u64>,
    /// How many seconds a claim is held, unless the claim gives its own duration. By default claims
    /// are confirmed at once.
    #[cfg_attr(feature = "openapi", schema(minimum = 1))]
    pub hold_seconds: Option<u64>,
    /// The IANA time zone, such as `Asia/Shanghai`, whose calendar the limits follow. The default is
    /// `UTC`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    /// Up to 8 limits on the units of all items together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Vec<Limit>>,
    /// Gives the units out by a draw. The sale then needs `ends_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draw: Option<DrawRule>,
}

impl NewSale {
    /// A sale of `items` that is open at once and has no end time.
    pub fn new(items: impl IntoIterator<Item = NewItem>) -> Self {
        let items = items.into_iter().collect();
        Self {
            items,
            starts_at: None,
            ends_at: None,
            per_user: None,
            hold_seconds: None,
            timezone: None,
            limits: None,
            draw: None,
        }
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

    /// Holds each claim for `seconds`, until it is confirmed or released.
    #[must_use]
    pub fn hold_seconds(self, seconds: u64) -> Self {
        Self { hold_seconds: Some(seconds), ..self }
    }

    /// Makes the limits follow the calendar of an IANA time zone, such as `Asia/Shanghai`.
    #[must_use]
    pub fn timezone(self, name: impl Into<String>) -> Self {
        Self { timezone: Some(name.into()), ..self }
    }

    /// Adds a limit on the units of all items together.
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.get_or_insert_default().push(limit);
        self
    }

    /// Gives the units out by a draw. `source` names the public value that will be its seed.
    #[must_use]
    pub fn draw(self, source: impl Into<String>) -> Self {
        Self { draw: Some(DrawRule { source: source.into() }), ..self }
    }

    pub(in crate::sale) fn check(&self) -> Result<(), Rejection> {
        calendar::stored_name(self.timezone.as_deref())?;
        Limit::check_all("limits", self.limits.as_deref().unwrap_or_default())?;
        if let Some(DrawRule { source }) = &self.draw {
            check::one_line("draw.source", source, MAX_SOURCE_BYTES)?;
        }
        hold::check_seconds("hold_seconds", self.hold_seconds)?;
        NewItem::check_all(&self.items, 0)?;
        check::optional("per_user", self.per_user, 1)?;
        check::time("starts_at", self.starts_at)?;
        check::time("ends_at", self.ends_at)?;
        check_window(self.starts_at.map(Millis::from), self.ends_at.map(Millis::from))
    }
}

pub(in crate::sale) fn check_window(
    start: Option<Millis>,
    end: Option<Millis>,
) -> Result<(), Rejection> {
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
    /// An `item.low_stock` event is recorded when the available units fall to this level.
    pub low_stock: Option<u64>,
    /// The caller's own data.
    pub metadata: Option<Metadata>,
    /// Up to 8 limits on the units of this item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Vec<Limit>>,
    /// Up to 16 other items that each unit of this one takes with it. They must not use items
    /// themselves, or have codes. This cannot be changed later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses: Option<Vec<UsedItem>>,
    /// Whether the item's codes differ by letter case. This cannot be changed later.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub exact_codes: bool,
}

impl NewItem {
    /// `total` units of `sku`, with no limit per buyer.
    pub fn new(sku: impl Into<String>, total: u64) -> Self {
        Self {
            sku: sku.into(),
            total,
            per_user: None,
            low_stock: None,
            metadata: None,
            limits: None,
            uses: None,
            exact_codes: false,
        }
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

    /// Adds a limit on the units of this item.
    #[must_use]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.get_or_insert_default().push(limit);
        self
    }

    /// Makes each unit of this item also take `quantity` units of the item `sku`.
    #[must_use]
    pub fn uses(mut self, sku: impl Into<String>, quantity: u64) -> Self {
        self.uses.get_or_insert_default().push(UsedItem::new(sku, quantity));
        self
    }

    /// Makes the item tell the code `aB1` from `Ab1`.
    #[must_use]
    pub fn exact_codes(self) -> Self {
        Self { exact_codes: true, ..self }
    }

    /// Checks one item as a request would.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), Rejection> {
        Self::check_all(std::slice::from_ref(self), 1)
    }

    pub(in crate::sale) fn check_all(items: &[Self], min: usize) -> Result<(), Rejection> {
        check::count("items", items.len(), min)?;
        let mut skus = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            check::id(format_args!("items[{index}].sku"), &item.sku)?;
            check::integer(format_args!("items[{index}].total"), item.total, 0)?;
            check::optional(format_args!("items[{index}].per_user"), item.per_user, 1)?;
            check::optional(format_args!("items[{index}].low_stock"), item.low_stock, 0)?;
            Metadata::check(item.metadata.as_ref(), format_args!("items[{index}].metadata"))?;
            if let Some(limits) = &item.limits {
                Limit::check_all(&format!("items[{index}].limits"), limits)?;
            }
            if let Some(uses) = &item.uses {
                UsedItem::check_all(&format!("items[{index}].uses"), uses)?;
            }
            if !skus.insert(&item.sku) {
                let reason = format!("{:?} is listed twice", item.sku);
                return Err(Rejection::invalid(format_args!("items[{index}].sku"), reason));
            }
        }
        Ok(())
    }
}
