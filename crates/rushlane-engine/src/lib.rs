//! Lanes, journal and checkpoint for any kind of [`Book`](rushlane_core::Book), over any
//! [`Store`]. ARCHITECTURE.md describes the protocol and numbers its invariants.
//!
//! This crate is an implementation detail. Depend on `rushlane`, which re-exports what is stable.

mod access;
mod activity;
mod archive;
mod book_store;
mod budget;
mod cache;
mod checkpoint_load;
mod cleanup;
mod clock;
mod config;
mod distribution;
mod engine;
mod error;
mod faults;
mod feed;
mod filter;
mod group;
mod journal;
mod lane;
mod lanes;
mod mailbox;
mod metrics;
mod order;
mod pace;
pub mod permit;
mod poll_schedule;
mod queue_limit;
mod read_limit;
mod registry;
pub mod relay;
mod retry;
mod shared;
pub mod store;
mod strays;
mod sweeper;
mod tasks;
mod timers;
mod trace;
mod verify;

pub use activity::Second;
pub use archive::{Archive, ArchiveError};
pub use cleanup::{Compaction, Retention};
pub use config::Config;
pub use distribution::Distribution;
pub use engine::Engine;
pub use error::Error;
pub use faults::{Fault, FaultKind};
pub use feed::Feed;
pub use lanes::Lanes;
pub use metrics::Metrics;
pub use order::in_order;
pub use pace::{OnProgress, Progress};
pub use store::Store;
pub use trace::traced;
pub use verify::{Report, VerifyMode};
