//! The bodies with which claims and transfers are settled.

use rushlane::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Confirmation {
    /// If the hold has expired, take what it held again, if that is possible.
    pub reacquire: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    /// A time within the next 366 days. A hold is never shortened.
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}
