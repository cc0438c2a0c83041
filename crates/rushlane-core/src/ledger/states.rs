//! The states of a transfer. They are both shown to callers and stored, so a change here changes
//! the storage format.

use serde::{Deserialize, Serialize};

/// Where a transfer is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TransferState {
    /// The amount is set aside in the paying account until `expires_at`.
    Held,
    /// The amount has moved. Some of it may be refunded.
    Confirmed,
    /// Its hold ran out, and nothing moved.
    Expired,
    /// The caller gave it up, and nothing moved.
    Released,
    /// All of the amount has moved back.
    Refunded,
    /// The funds were short. Its id gives the same refusal for ever.
    Refused,
}
