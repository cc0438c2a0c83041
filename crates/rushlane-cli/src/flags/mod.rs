//! Groups of flags that several commands share.

mod collection;
mod column_types;
mod relay;
mod size;
mod store;
mod uri;
mod writing;

pub use collection::CollectionFlags;
pub use column_types::ColumnTypeFlags;
pub use relay::RelaySettings;
pub use size::Size;
pub use store::StoreFlags;
pub use uri::UriFlag;
pub use writing::{BatchFlags, ModeName, WriteFlags};
