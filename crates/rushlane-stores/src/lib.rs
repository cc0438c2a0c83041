//! The engine's `Store` trait on MongoDB and on SQLite, and the choice between them. This crate is
//! internal, and has no stable interface: programs use `rushlane`.

#[cfg(test)]
#[cfg(all(feature = "mongodb", feature = "sqlite"))]
mod contract;
mod ids;
#[cfg(feature = "mongodb")]
mod mongo;
mod open;
mod open_error;
mod options;
#[cfg(feature = "sqlite")]
mod sqlite;

#[cfg(feature = "mongodb")]
pub use mongo::connect_database;
pub use open::open;
pub use open_error::OpenError;
pub use options::StoreOptions;
