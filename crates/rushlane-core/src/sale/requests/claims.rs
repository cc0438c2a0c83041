//! Requests that take units and give them back.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::codes::{canonical, check_code};
use crate::sale::records::LineRecord;
use crate::{Metadata, Rejection, check, hold};

/// A buyer's request for units. Either all of its lines succeed, or none does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a claim as a JSON object")]
#[non_exhaustive]
pub struct NewClaim {
    /// The buyer. Per-user limits apply to all claims that have the same string here.
    pub user: String,
    /// From 1 to 1,000 lines. The quantities of lines with the same SKU are added up.
    #[cfg_attr(feature = "openapi", schema(min_items = 1))]
    pub items: Vec<Line>,
    /// How many seconds to hold the units. The default is the sale's `hold_seconds`. If neither is
    /// set, the claim is confirmed at once.
    #[cfg_attr(feature = "openapi", schema(minimum = 1))]
    pub hold_seconds: Option<u64>,
    /// The caller's own data.
    pub metadata: Option<Metadata>,
}

/// A well-formed [`NewClaim`], with one line per SKU.
#[derive(Clone, Debug)]
pub(in crate::sale) struct CheckedClaim {
    pub user: String,
    pub lines: Vec<LineRecord>,
    pub hold_seconds: Option<u64>,
    pub metadata: Option<Metadata>,
}

impl NewClaim {
    /// A claim for one unit of `sku`.
    pub fn one(user: impl Into<String>, sku: impl Into<String>) -> Self {
        Self::basket(user, [Line::new(sku, 1)])
    }

    /// A claim for all of `lines`.
    pub fn basket(user: impl Into<String>, lines: impl IntoIterator<Item = Line>) -> Self {
        let items = lines.into_iter().collect();
        Self { user: user.into(), items, hold_seconds: None, metadata: None }
    }

    /// Holds the units for `seconds`, until the claim is confirmed or released.
    #[must_use]
    pub fn hold_seconds(self, seconds: u64) -> Self {
        Self { hold_seconds: Some(seconds), ..self }
    }

    /// Attaches the caller's own data.
    #[must_use]
    pub fn metadata(self, metadata: Metadata) -> Self {
        Self { metadata: Some(metadata), ..self }
    }

    pub(in crate::sale) fn checked(self) -> Result<CheckedClaim, Rejection> {
        let Self { user, items, hold_seconds, metadata } = self;
        check::id("user", &user)?;
        hold::check_seconds(hold_seconds)?;
        Metadata::check(metadata.as_ref(), "metadata")?;
        Ok(CheckedClaim { user, lines: merge_lines(items)?, hold_seconds, metadata })
    }
}

/// Some units of one item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a line as a JSON object")]
#[non_exhaustive]
pub struct Line {
    /// The item's SKU.
    pub sku: String,
    /// The number of units.
    #[serde(default = "one")]
    #[cfg_attr(feature = "openapi", schema(minimum = 1, default = 1))]
    pub quantity: u64,
    /// If set, the claim wins only if the item is still at this version. It is not allowed in a
    /// refund.
    pub expected_version: Option<u64>,
    /// A specific coupon code of the item. The quantity must then be 1. Case, spaces and hyphens
    /// are ignored.
    pub code: Option<String>,
}

impl Line {
    /// `quantity` units of `sku`.
    pub fn new(sku: impl Into<String>, quantity: u64) -> Self {
        Self { sku: sku.into(), quantity, expected_version: None, code: None }
    }

    /// The unit of `sku` that has this code.
    pub fn code(sku: impl Into<String>, code: impl Into<String>) -> Self {
        Self { code: Some(code.into()), ..Self::new(sku, 1) }
    }

    /// Lets the claim win only if the item is still at `version`.
    #[must_use]
    pub fn expected_version(self, version: u64) -> Self {
        Self { expected_version: Some(version), ..self }
    }

    fn checked(self, index: usize) -> Result<LineRecord, Rejection> {
        let Self { sku, quantity, expected_version, code } = self;
        check::id(format_args!("items[{index}].sku"), &sku)?;
        check::integer(format_args!("items[{index}].quantity"), quantity, 1)?;
        check::optional(format_args!("items[{index}].expected_version"), expected_version, 0)?;
        if let Some(code) = &code {
            check_code(format_args!("items[{index}].code"), code)?;
            if quantity > 1 {
                let reason = "must be 1 on a line with a code; give each code a line";
                return Err(Rejection::invalid(format_args!("items[{index}].quantity"), reason));
            }
        }
        let named = code.as_deref().map(canonical).into_iter().collect();
        Ok(LineRecord {
            sku: sku.into(),
            quantity,
            expected_version,
            named,
            ..LineRecord::default()
        })
    }
}

fn one() -> u64 {
    1
}

/// Checks the lines, and merges those that have the same SKU.
fn merge_lines(lines: Vec<Line>) -> Result<Vec<LineRecord>, Rejection> {
    check::count("items", lines.len(), 1)?;
    if lines.len() == 1 {
        return lines.into_iter().map(|line| line.checked(0)).collect();
    }
    let mut by_sku = IndexMap::<_, LineRecord>::new();
    for (index, line) in lines.into_iter().enumerate() {
        let line = line.checked(index)?;
        match by_sku.get_mut(&line.sku) {
            Some(first) => merge_line(first, line).map_err(|(field, reason)| {
                Rejection::invalid(format_args!("items[{index}].{field}"), reason)
            })?,
            None => _ = by_sku.insert(line.sku.clone(), line),
        }
    }
    Ok(by_sku.into_values().collect())
}

/// Adds `line` to an earlier line of the same SKU. An error gives the field and the reason.
fn merge_line(
    first: &mut LineRecord,
    line: LineRecord,
) -> Result<(), (&'static str, &'static str)> {
    first.quantity += line.quantity;
    if first.quantity > check::MAX_INTEGER {
        return Err(("quantity", "takes the lines of its SKU past 2^53 - 1"));
    }
    if first.expected_version.zip(line.expected_version).is_some_and(|(a, b)| a != b) {
        return Err(("expected_version", "differs from that on an earlier line of its SKU"));
    }
    first.expected_version = first.expected_version.or(line.expected_version);
    for code in line.named {
        // The codes are kept sorted, so that a replay matches whatever the order of its lines.
        let Err(position) = first.named.binary_search(&code) else {
            return Err(("code", "is on an earlier line too"));
        };
        first.named.insert(position, code);
    }
    Ok(())
}

/// A refund of a confirmed claim, whole or in part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a refund as a JSON object")]
#[non_exhaustive]
pub struct NewRefund {
    /// The units to refund. The default is all that are not refunded yet.
    #[cfg_attr(feature = "openapi", schema(min_items = 1))]
    pub items: Option<Vec<Line>>,
    /// Whether the units and their codes go back on sale, and stop counting towards the buyer's
    /// limits. Otherwise they stay sold.
    pub restock: bool,
}

/// A well-formed [`NewRefund`], with one line per SKU.
#[derive(Clone, Debug)]
pub(in crate::sale) struct CheckedRefund {
    pub lines: Option<Vec<LineRecord>>,
    pub restock: bool,
}

impl NewRefund {
    /// Refunds all that is left, and puts it back on sale.
    pub fn restocking() -> Self {
        Self { items: None, restock: true }
    }

    /// Refunds all that is left. The units stay sold.
    pub fn without_restock() -> Self {
        Self { items: None, restock: false }
    }

    /// Refunds only `lines`.
    #[must_use]
    pub fn only(self, lines: impl IntoIterator<Item = Line>) -> Self {
        Self { items: Some(lines.into_iter().collect()), ..self }
    }

    pub(in crate::sale) fn checked(self) -> Result<CheckedRefund, Rejection> {
        let mut lines = self.items.iter().flatten();
        if let Some(index) = lines.position(|line| line.expected_version.is_some()) {
            let field = format!("items[{index}].expected_version");
            return Err(Rejection::invalid(field, "has no meaning in a refund"));
        }
        Ok(CheckedRefund { lines: self.items.map(merge_lines).transpose()?, restock: self.restock })
    }
}
