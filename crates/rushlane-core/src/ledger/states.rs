//! The states of a transfer. They are both shown to callers and stored, so a change here changes
//! the storage format.

use serde::{Deserialize, Serialize};

/// The state of a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TransferState {
    /// The amount is set aside in the paying account until `expires_at`.
    Held,
    /// The amount has moved. Some of it may be refunded.
    Confirmed,
    /// The hold expired, and no money moved.
    Expired,
    /// The caller released it, and no money moved.
    Released,
    /// All of the amount has moved back.
    Refunded,
    /// The paying account had too little money. Repeating the request with this id always gives the
    /// same refusal.
    Refused,
}
