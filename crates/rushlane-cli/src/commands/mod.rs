//! One module for each subcommand.

pub mod bench;
pub mod consume;
pub mod dedupe;
pub mod demo;
pub mod doctor;
pub mod export;
pub mod import;
pub mod ledger;
pub mod lifecycle;
pub mod relay;
pub mod sale;
pub mod serve;
pub mod top;
pub mod tune;
pub mod verify;
