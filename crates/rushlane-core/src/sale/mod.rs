//! Sales: limited stock that many buyers claim at once.

mod allowance;
mod audit;
mod catalogue;
mod claiming;
pub mod records;
mod requests;
#[cfg(test)]
mod tests;
mod views;

pub use requests::{Line, NewClaim, NewItem, NewSale};
pub use views::{Claim, ClaimLine, ClaimState, Item, ItemsAdded, Sale, SaleState};

use crate::body::{BodyWriter, Events};
use crate::trail::Trail;
use crate::{
    Book, Halt, Kind, Millis, Page, Record, Rejection, Row, Source, Table, Written, check,
};
use records::{BuyerPage, BuyerRecord, ClaimRecord, ItemRecord, Settings, UsageRecord};

/// A request to one sale. Only the constructors make one, so it is always well formed.
#[derive(Clone, Debug)]
pub struct Command {
    /// The sale's name, which is also the key of its settings.
    sale: compact_str::CompactString,
    action: Action,
}

#[derive(Clone, Debug)]
enum Action {
    Create(Box<NewSale>),
    AddItems(Vec<NewItem>),
    Claim { id: String, claim: NewClaim },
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

    /// Adds the items that the sale lacks. Replies with [`Reply::ItemsAdded`].
    pub fn add_items(sale: &str, items: Vec<NewItem>) -> Result<Self, Rejection> {
        NewItem::check_all(&items, 1)?;
        Self::new(sale, Action::AddItems(items))
    }

    /// Claims units. Replies with [`Reply::Claim`].
    pub fn claim(sale: &str, id: String, claim: NewClaim) -> Result<Self, Rejection> {
        check::id("id", &id)?;
        Self::new(sale, Action::Claim { id, claim: claim.normalised()? })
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
        let start = Trail::position(after)?;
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
}

/// One batch's draft of a sale.
#[derive(Default)]
pub struct SaleBook {
    settings: Table<Settings>,
    items: Table<ItemRecord>,
    claims: Table<ClaimRecord>,
    buyers: Table<BuyerRecord>,
    buyer_pages: Table<BuyerPage>,
    usage: Table<UsageRecord>,
    events: Events,
}

impl SaleBook {
    fn existing(&mut self, source: &mut dyn Source, sale: &str) -> Result<Row, Halt> {
        Ok(self.settings.find(source, sale)?.ok_or_else(|| Rejection::not_found("sale", sale))?)
    }
}

impl Book for SaleBook {
    const FAMILY: &'static str = "sales";
    const KINDS: &'static [&'static Kind] = &[
        Settings::KIND,
        ItemRecord::KIND,
        ClaimRecord::KIND,
        BuyerRecord::KIND,
        BuyerPage::KIND,
        UsageRecord::KIND,
    ];

    type Command = Command;
    type Reply = Reply;
    type Audit = audit::SaleAudit;

    fn decide(
        &mut self,
        source: &mut dyn Source,
        Command { sale, action }: &Command,
        now: Millis,
    ) -> Result<Reply, Halt> {
        if let Action::Create(request) = action {
            return self.create(source, sale, request, now).map(Reply::Sale);
        }
        let settings = self.existing(source, sale)?;
        match action {
            Action::Create(_) | Action::ReadSale => {
                Ok(Reply::Sale(Written::replay(self.settings[settings].view(sale, now))))
            }
            Action::AddItems(items) => self.add_items(source, items).map(Reply::ItemsAdded),
            Action::Claim { id, claim } => {
                self.claim(source, settings, id, claim, now).map(Reply::Claim)
            }
            Action::ReadItem { sku } => {
                let row = self.items.find(source, sku)?;
                let row = row.ok_or_else(|| Rejection::not_found("item", sku))?;
                Ok(Reply::Item(self.items[row].view(sku)))
            }
            Action::ReadClaim { id } => {
                let row = self.existing_claim(source, id)?;
                Ok(Reply::Claim(Written::replay(self.claims[row].view(id))))
            }
            Action::ReadClaimsOf { user, start, limit } => {
                self.claims_of(source, user, *start, *limit).map(Reply::Claims)
            }
        }
    }

    fn look_ahead(&mut self, source: &mut dyn Source, Command { sale, action }: &Command) {
        self.settings.hint(source, sale);
        match action {
            Action::Create(_) | Action::ReadSale => {}
            Action::AddItems(items) => {
                for item in items {
                    self.items.hint(source, &item.sku);
                }
            }
            Action::Claim { id, claim } => {
                self.claims.hint(source, id);
                self.hint_basket(source, &claim.user, claim.items.iter().map(|line| &*line.sku));
            }
            Action::ReadItem { sku } => _ = self.items.hint(source, sku),
            Action::ReadClaim { id } => _ = self.claims.hint(source, id),
            Action::ReadClaimsOf { user, start, limit } => {
                _ = self.claims_of(source, user, *start, *limit);
            }
        }
    }

    fn write(&self, body: &mut BodyWriter) {
        self.settings.write(body);
        self.items.write(body);
        self.claims.write(body);
        self.buyers.write(body);
        self.buyer_pages.write(body);
        self.usage.write(body);
        body.events(&self.events);
    }

    fn weight(command: &Command) -> usize {
        match &command.action {
            Action::Create(request) => request.items.len().max(1),
            Action::AddItems(items) => items.len(),
            Action::Claim { claim, .. } => claim.items.len(),
            Action::ReadClaimsOf { limit, .. } => limit.div_ceil(10),
            Action::ReadSale | Action::ReadItem { .. } | Action::ReadClaim { .. } => 1,
        }
    }

    fn is_urgent(command: &Command) -> bool {
        matches!(command.action, Action::Create(_) | Action::AddItems(_))
    }
}
