//! The logic of `doctor`, `tune` and `top`, which work on any MongoDB deployment. This crate is
//! internal to the `rushlane` binary, and has no stable interface.

pub mod doctor;
mod server;
pub mod status;
pub mod tune;
