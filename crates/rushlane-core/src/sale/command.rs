//! The commands that a sale takes, and its replies.

use compact_str::CompactString;

use super::requests::{CheckedClaim, CheckedCodes, CheckedRefund, merge_deltas};
use super::{
    Adjustment, Claim, CodesAdded, Delta, Item, ItemEdit, ItemsAdded, NewClaim, NewCodes, NewItem,
    NewRefund, NewSale, Refund, Sale, SaleEdit,
};
use crate::hold::Settlement;
use crate::id_list::IdList;
use crate::{Page, Rejection, Written, check};

/// A request to one sale. Only the constructors make one, so it is always well formed.
#[derive(Clone, Debug)]
pub struct Command {
    /// The sale's name, which is also the key of its settings.
    pub(super) sale: CompactString,
    pub(super) action: Action,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Create(Box<NewSale>),
    AddItems(Vec<NewItem>),
    Edit { edit: Box<SaleEdit>, version: Option<u64> },
    EditItem { sku: String, edit: Box<ItemEdit>, version: Option<u64> },
    Adjust { id: String, lines: Vec<Delta> },
    AddCodes { sku: String, id: String, request: Box<CheckedCodes> },
    Claim { id: String, request: CheckedClaim },
    Settle { id: String, settlement: Settlement },
    Expire { id: CompactString },
    Refund { claim: String, id: String, request: CheckedRefund },
    ReadSale,
    ReadItem { sku: String },
    ReadClaim { id: String },
    ReadClaimsOf { user: String, start: usize, limit: usize },
}

impl Command {
    fn new(sale: &str, action: Action) -> Result<Self, Rejection> {
        check::book_name("sale", sale)?;
        Ok(Self { sale: sale.into(), action })
    }

    /// Creates the sale. Replies with [`Reply::Sale`].
    pub fn create(sale: &str, request: NewSale) -> Result<Self, Rejection> {
        request.check()?;
        Self::new(sale, Action::Create(Box::new(request)))
    }

    /// Adds those items that the sale does not have yet. Replies with [`Reply::ItemsAdded`].
    pub fn add_items(sale: &str, items: Vec<NewItem>) -> Result<Self, Rejection> {
        NewItem::check_all(&items, 1)?;
        Self::new(sale, Action::AddItems(items))
    }

    /// Claims units. Replies with [`Reply::Claim`].
    pub fn claim(sale: &str, id: String, claim: NewClaim) -> Result<Self, Rejection> {
        check::id("id", &id)?;
        Self::new(sale, Action::Claim { id, request: claim.checked()? })
    }

    /// Confirms, releases or extends a claim. Replies with [`Reply::Claim`].
    pub fn settle(sale: &str, id: &str, settlement: Settlement) -> Result<Self, Rejection> {
        check::id("id", id)?;
        Self::new(sale, Action::Settle { id: id.to_owned(), settlement })
    }

    /// Refunds a claim. Replies with [`Reply::Refund`].
    pub fn refund(sale: &str, claim: &str, id: &str, refund: NewRefund) -> Result<Self, Rejection> {
        check::id("claim", claim)?;
        check::id("id", id)?;
        let (claim, id) = (claim.to_owned(), id.to_owned());
        Self::new(sale, Action::Refund { claim, id, request: refund.checked()? })
    }

    /// Edits the settings, if they are at `version`. Replies with [`Reply::Sale`].
    pub fn edit(sale: &str, edit: SaleEdit, version: Option<u64>) -> Result<Self, Rejection> {
        edit.check()?;
        Self::new(sale, Action::Edit { edit: Box::new(edit), version })
    }

    /// Edits an item, if it is at `version`. Replies with [`Reply::Item`].
    pub fn edit_item(
        sale: &str,
        sku: &str,
        edit: ItemEdit,
        version: Option<u64>,
    ) -> Result<Self, Rejection> {
        check::id("sku", sku)?;
        edit.check(version)?;
        Self::new(sale, Action::EditItem { sku: sku.to_owned(), edit: Box::new(edit), version })
    }

    /// Adds or withdraws units. Replies with [`Reply::Adjustment`].
    pub fn adjust(sale: &str, id: &str, lines: Vec<Delta>) -> Result<Self, Rejection> {
        check::id("id", id)?;
        Self::new(sale, Action::Adjust { id: id.to_owned(), lines: merge_deltas(lines)? })
    }

    /// Adds codes to an item. Generated codes are derived from `secret`, which must be new random
    /// bytes for each call. Replies with [`Reply::CodesAdded`].
    pub fn add_codes(
        sale: &str,
        (sku, id): (&str, &str),
        codes: NewCodes,
        secret: [u8; 32],
    ) -> Result<Self, Rejection> {
        check::id("sku", sku)?;
        check::id("id", id)?;
        let request = Box::new(codes.checked(secret)?);
        Self::new(sale, Action::AddCodes { sku: sku.to_owned(), id: id.to_owned(), request })
    }

    /// Reads the settings. Replies with [`Reply::Sale`].
    pub fn read_sale(sale: &str) -> Result<Self, Rejection> {
        Self::new(sale, Action::ReadSale)
    }

    /// Reads an item. Replies with [`Reply::Item`].
    pub fn read_item(sale: &str, sku: &str) -> Result<Self, Rejection> {
        check::id("sku", sku)?;
        Self::new(sale, Action::ReadItem { sku: sku.to_owned() })
    }

    /// Reads a claim. Replies with [`Reply::Claim`].
    pub fn read_claim(sale: &str, id: &str) -> Result<Self, Rejection> {
        check::id("id", id)?;
        Self::new(sale, Action::ReadClaim { id: id.to_owned() })
    }

    /// Reads a buyer's claims, oldest first. Replies with [`Reply::Claims`].
    pub fn read_claims_of(
        sale: &str,
        user: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Self, Rejection> {
        check::id("user", user)?;
        check::page_limit(limit)?;
        let start = IdList::parse_cursor(after)?;
        Self::new(sale, Action::ReadClaimsOf { user: user.to_owned(), start, limit })
    }
}

/// The answer to a [`Command`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The sale's settings.
    Sale(Written<Sale>),
    /// One item.
    Item(Item),
    /// How many items were new.
    ItemsAdded(ItemsAdded),
    /// One claim.
    Claim(Written<Claim>),
    /// A buyer's claims.
    Claims(Page<Claim>),
    /// One refund.
    Refund(Written<Refund>),
    /// One adjustment.
    Adjustment(Written<Adjustment>),
    /// The codes that were new.
    CodesAdded(Written<CodesAdded>),
    /// The hold was checked, and was expired if it was overdue.
    Swept,
}
