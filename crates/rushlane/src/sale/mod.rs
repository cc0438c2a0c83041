//! Sales: limited stock that many buyers claim at once.
//!
//! ```
//! use rushlane::sale::{ClaimState, NewClaim, NewItem, NewRefund, NewSale};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let rushlane = rushlane::Rushlane::open(&folder.path().join("a").display().to_string()).await?;
//! let sale = rushlane.sale("double11");
//! sale.create(NewSale::new([NewItem::new("moutai", 100)]).hold_seconds(900)).await?;
//!
//! let claim = sale.claim("order-1", NewClaim::one("u42", "moutai")).await?.value;
//! assert_eq!(claim.state, ClaimState::Held);
//! sale.confirm("order-1").await?;
//! assert_eq!(sale.item("moutai").await?.sold, 1);
//!
//! sale.refund("order-1", "return-1", NewRefund::restocking()).await?;
//! assert_eq!(sale.item("moutai").await?.available, 100);
//! # Ok(()) }
//! ```

mod claims;
mod codes;
mod draws;
mod handle;
mod items;

pub use claims::ClaimFilter;
pub use codes::CodeFilter;
pub use handle::SaleHandle;
pub use items::ItemFilter;
pub use rushlane_core::sale::{
    Adjustment, AdjustmentState, Claim, ClaimConfirmation, ClaimLine, ClaimState, Code, CodeState,
    CodesAdded, Delta, Draw, DrawRule, DrawState, Entry, Item, ItemEdit, ItemsAdded, Limit, Line,
    MergedCode, NewClaim, NewCodes, NewItem, NewRefund, NewSale, Period, Refund, RefundLine, Sale,
    SaleEdit, SaleState, SaleTotals, UsedItem,
};
