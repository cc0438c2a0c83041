//! `doctor`, `top` and `tune`, on real deployments.

mod collections;
mod deployment;
mod doctor;
mod sharding;
mod top;
mod tune;
