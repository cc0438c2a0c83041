//! The stored form of a sale. Any change here is a change of the storage format.

mod adjustments;
mod agenda;
mod buyers;
mod claims;
mod codes;
mod items;
mod queues;
mod settings;

pub use adjustments::AdjustmentRecord;
pub(super) use adjustments::{Schedule, Scheduled};
pub use agenda::DrawRecord;
pub(super) use agenda::{Agenda, Review, RunningDraw};
pub(super) use buyers::{BuyerPage, BuyerRecord, CountRecord, NamedCount, SkuUnits, UsageRecord};
pub(super) use claims::{AssignedCode, LineRecord, Place};
pub use claims::{ClaimRecord, RefundRecord};
pub(super) use codes::{CodePage, CodePool, CodeRecord, CodeUpload};
pub use items::ItemRecord;
pub(super) use items::{Reservation, ReturnedUnits};
pub(super) use queues::{Queue, QueuePage};
pub(super) use settings::Settings;
