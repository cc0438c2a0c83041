//! Generates load, and counts its results.

pub mod driver;
pub mod http;
pub mod requests;
pub mod tally;
pub mod wrk;
