//! The built binary, used as a user would, on real stores.
#![allow(clippy::unwrap_used, reason = "these are tests")]

mod access;
mod audit;
mod blocked_checkpoint;
mod clients;
mod clock;
mod commands;
mod connecting;
mod connections;
mod console;
mod damage;
mod desk;
mod diagnose;
mod dot_ids;
mod editing;
mod events;
mod export;
mod faults;
mod formats;
mod guide;
mod holds;
mod ingest;
mod input;
mod ledgers;
mod lists;
mod metrics;
mod on_mongodb;
mod overload;
mod pages;
mod queues;
mod recovery;
mod sales;
mod scenarios;
mod shard_down;
mod support;
mod upgrade;
