//! What the client and its handles share.

use std::fmt;

use rushlane_core::ledger::LedgerBook;
use rushlane_core::sale::SaleBook;
use rushlane_engine::{Engine, Lanes};

/// The engine of one open store, with the lanes of each type of book.
pub(crate) struct Instance {
    pub engine: Engine,
    pub sales: Lanes<SaleBook>,
    pub ledgers: Lanes<LedgerBook>,
    pub memory_bytes: usize,
    /// Says which store this is, without credentials.
    pub description: String,
}

impl fmt::Debug for Instance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Rushlane").field(&self.description).finish()
    }
}
