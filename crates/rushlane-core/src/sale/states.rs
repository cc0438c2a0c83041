//! The states of sales, items and claims. They are both shown to callers and stored, so a change
//! here changes the storage format.

use serde::{Deserialize, Serialize};

/// Whether a sale, or one item, takes new claims. Any state may follow any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SaleState {
    /// It takes claims within its window.
    #[default]
    Open,
    /// Buyers are told to come back.
    Paused,
    /// Buyers are told that it is over.
    Closed,
}

/// Where a claim is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClaimState {
    /// Its units are set aside until `expires_at`.
    Held,
    /// Its units are sold. Some may be refunded.
    Confirmed,
    /// Its hold ran out, and its units went back on sale.
    Expired,
    /// The caller gave it up.
    Released,
    /// All its units are refunded.
    Refunded,
}
