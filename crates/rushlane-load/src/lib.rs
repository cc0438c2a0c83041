//! A load generator: many buyers of one item, for `rushlane demo` and `rushlane bench`. This crate
//! has no stable interface.

mod http;
mod library;
mod run;
mod shop;
mod tally;

pub use http::HttpShop;
pub use library::{outcome, sum};
pub use run::{Plan, run};
pub use shop::{Attempt, SKU, Shop, Totals};
pub use tally::{Latency, Outcome, Tally};
