//! The built binary, used as a user would, on real stores.
#![allow(clippy::unwrap_used, reason = "these are tests")]

mod access;
mod audit;
mod commands;
mod faults;
mod input;
mod on_mongodb;
mod overload;
mod recovery;
mod sales;
mod scenarios;
mod support;
