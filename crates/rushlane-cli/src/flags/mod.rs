//! Groups of flags that several commands share.

mod collection;
mod column_types;
mod confirmation;
mod listen;
mod relay;
mod retention;
mod size;
mod store;
mod time;
mod uri;
mod writing;

pub use collection::CollectionFlags;
pub use column_types::ColumnTypeFlags;
pub use confirmation::{ConfirmationFlags, confirm};
pub use listen::{MonitorFlag, resolve};
pub use relay::RelaySettings;
pub use retention::parse_retention;
pub use size::Size;
pub use store::StoreFlags;
pub use time::{TimeFlags, TimeRange, parse_time, parse_zone};
pub use uri::UriFlag;
pub use writing::{BatchFlags, ModeName, WriteFlags};
