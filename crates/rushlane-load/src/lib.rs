//! A load generator: many buyers of one item, or a [mixed] workload over many sales, for
//! `rushlane demo` and `rushlane bench`. This crate has no stable interface.

mod http;
mod library;
pub mod mixed;
mod protocol;
mod run;
mod shop;
mod tally;

pub use http::HttpShop;
pub use library::{outcome, sum};
pub use run::{Plan, run};
pub use shop::{Attempt, SKU, Shop, Totals};
pub use tally::{Latency, Outcome, Tally};
