//! The interface through which the load generator buys.

use crate::tally::Outcome;

/// The one item that every buyer wants.
pub const SKU: &str = "moutai";

/// One attempt to buy one unit.
#[derive(Clone)]
pub struct Attempt {
    /// The id of the claim.
    pub id: String,
    /// The buyer.
    pub user: String,
}

/// A way to sell [`SKU`].
pub trait Shop: Clone + Send + Sync + 'static {
    /// Sends each attempt once. An error ends the run.
    fn buy(
        &self,
        attempts: Vec<Attempt>,
    ) -> impl Future<Output = anyhow::Result<Vec<Outcome>>> + Send;

    /// Counts what the store holds after the run.
    fn totals(&self) -> impl Future<Output = anyhow::Result<Totals>>;
}

/// Two independent counts of what was sold, which must be equal.
pub struct Totals {
    /// Units taken from the stock.
    pub deducted: u64,
    /// Winning claims on record.
    pub claims: u64,
}
