//! A short run of the simulator, and a test that its auditor catches planted bugs.
#![allow(clippy::unwrap_used, reason = "these are tests")]

mod planted;
mod seeds;
