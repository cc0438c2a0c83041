//! The states of sales, items and claims. They are both shown to callers and stored, so a change
//! here changes the storage format.

use serde::{Deserialize, Serialize};

/// Whether a sale or an item accepts new claims. Any state can be changed to any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SaleState {
    /// It accepts claims between the sale's start and end times.
    #[default]
    Open,
    /// New claims are rejected with `paused`, which tells buyers to try again later.
    Paused,
    /// New claims are rejected with `closed`, which tells buyers that it is over.
    Closed,
}

/// The state of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClaimState {
    /// Its units are set aside until `expires_at`.
    Held,
    /// Its units are sold. Some may be refunded.
    Confirmed,
    /// Its hold expired, and its units went back on sale.
    Expired,
    /// The caller released it.
    Released,
    /// All its units are refunded.
    Refunded,
}
