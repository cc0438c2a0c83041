//! Lanes, journal and checkpoint for any kind of [`Book`](rushlane_core::Book), over any
//! [`Store`]. ARCHITECTURE.md describes the protocol and numbers its invariants.
//!
//! This crate is an implementation detail. Depend on `rushlane`, which re-exports what is stable.

mod book_store;
mod budget;
mod cache;
mod clock;
mod config;
mod engine;
mod error;
mod faults;
mod feed;
mod filter;
mod journal;
mod lane;
mod lanes;
mod mailbox;
mod metrics;
mod read_limit;
pub mod relay;
mod retry;
mod schedule;
mod scoreboard;
pub mod store;
mod sweeper;
mod timers;
mod verify;

pub use config::Config;
pub use engine::Engine;
pub use error::Error;
pub use faults::{Fault, FaultKind};
pub use feed::Feed;
pub use lanes::Lanes;
pub use metrics::{Distribution, Metrics};
pub use scoreboard::Second;
pub use store::Store;
pub use verify::{Report, VerifyMode};
