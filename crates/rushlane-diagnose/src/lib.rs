//! `doctor`, `tune` and `top`, for any MongoDB deployment. It serves the `rushlane` binary, and is
//! no stable interface.

pub mod doctor;
mod server;
pub mod status;
pub mod tune;
