//! The simulator's short run, and the proof that its auditor can see a bug.
#![allow(clippy::unwrap_used, reason = "these are tests")]

mod planted;
mod seeds;
