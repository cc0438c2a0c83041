//! Write recipes and a bulk writer for users' own MongoDB collections. Programs reach them as
//! `rushlane::collections`, which has the overview.

mod bulk;
mod by_id;
mod command;
mod error;
mod key;
pub mod mirror;
mod optimistic;
mod path;
mod privileges;
mod retry;
mod take;
mod target;
mod transaction;
mod value;

pub use bulk::{BulkOptions, BulkWriter, Counting, Mode, Outcome, Receipt, Row, Unfit};
pub use error::Error;
pub use key::Key;
pub use optimistic::{Swap, Versioned};
pub use privileges::Privileges;
pub use retry::Backoff;
pub use take::{Stock, StockFields, Take, Taken};
pub use transaction::{Counts, Ran, Transactions};
pub use value::integer_at;
