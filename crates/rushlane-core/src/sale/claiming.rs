//! Making claims and looking them up.

use serde::Serialize;

use super::records::{ClaimRecord, ItemRecord, LineRecord, Settings};
use super::{Claim, ClaimState, NewClaim, SaleBook};
use crate::{Halt, Millis, Page, Rejection, Row, Source, Written};

impl SaleBook {
    pub(super) fn claim(
        &mut self,
        source: &mut dyn Source,
        settings: Row,
        id: &str,
        request: &NewClaim,
        now: Millis,
    ) -> Result<Written<Claim>, Halt> {
        // A replay comes before every refusal: a winner stays a winner after sell-out and close.
        if let Some(row) = self.claims.find(source, id)? {
            if !self.claims[row].was_made_by(request) {
                return Err(Rejection::IdReused { id: id.to_owned() }.into());
            }
            return Ok(Written::replay(self.claims[row].view(id)));
        }
        self.settings[settings].check_open(now)?;

        let skus = || request.items.iter().map(|line| line.sku.as_str());
        let rows = self.items.find_all(source, skus())?.into_iter().zip(skus());
        let rows = rows.map(|(row, sku)| row.ok_or_else(|| Rejection::not_found("item", sku)));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        let mut allowance = self.allowance(source, &request.user, skus())?;
        let lines = || request.items.iter().zip(&rows).enumerate();

        // Limits come before stock: "you already have one" tells a buyer more than "sold out".
        for (index, (line, &row)) in lines() {
            let limit = self.items[row].per_user;
            self.check_item_limit(&allowance, (index, &line.sku), line.quantity, limit)?;
        }
        let units = request.items.iter().map(|line| line.quantity).sum();
        self.check_sale_limit(&allowance, units, self.settings[settings].per_user)?;
        for (_, (line, &row)) in lines() {
            self.items[row].check_available(&line.sku, line.quantity)?;
        }

        let record = ClaimRecord::new(request, now);
        let mut claim = record.view(id);
        self.claims.create(id, record);
        self.list_claim(&mut allowance, id);
        self.events.push("claim.confirmed", id);
        for (index, (line, &row)) in lines() {
            self.spend(&mut allowance, (index, &line.sku), line.quantity);
            self.move_stock(row, &line.sku, |item| {
                item.available -= line.quantity;
                item.sold += line.quantity;
            });
            claim.items[index].available = Some(self.items[row].available);
            claim.items[index].version = Some(self.items[row].version);
        }
        Ok(Written::first(claim))
    }

    /// Changes an item, and raises the alerts that its stock after the change calls for.
    fn move_stock(&mut self, row: Row, sku: &str, change: impl FnOnce(&mut ItemRecord)) {
        let item = &mut self.items[row];
        let before = item.available;
        change(item);
        item.version += 1;
        let fell_to = |level| before > level && item.available <= level;
        if item.low_stock.is_some_and(fell_to) {
            self.events.push_with("item.low_stock", sku, item.stock());
        }
        if fell_to(0) {
            self.events.push_with("item.sold_out", sku, item.stock());
        }
    }

    pub(super) fn hint_basket<'a>(
        &mut self,
        source: &mut dyn Source,
        user: &'a str,
        skus: impl Iterator<Item = &'a str> + Clone,
    ) {
        for sku in skus.clone() {
            self.items.hint(source, sku);
        }
        _ = self.allowance(source, user, skus);
    }

    pub(super) fn existing_claim(
        &mut self,
        source: &mut dyn Source,
        id: &str,
    ) -> Result<Row, Halt> {
        Ok(self.claims.find(source, id)?.ok_or_else(|| Rejection::not_found("claim", id))?)
    }

    pub(super) fn claims_of(
        &mut self,
        source: &mut dyn Source,
        user: &str,
        start: usize,
        limit: usize,
    ) -> Result<Page<Claim>, Halt> {
        let Some(buyer) = self.buyers.find(source, user)? else {
            return Ok(Page { data: Vec::new(), next: None });
        };
        let trail = &self.buyers[buyer].claims;
        let stretch = trail.read(&mut self.buyer_pages, source, user, start, limit)?;
        let rows = self.claims.follow_all(source, &stretch.ids)?;
        let claims = rows.iter().zip(&stretch.ids).map(|(&row, id)| self.claims[row].view(id));
        Ok(Page { data: claims.collect(), next: stretch.next })
    }
}

impl Settings {
    fn check_open(&self, now: Millis) -> Result<(), Rejection> {
        match (self.starts_at, self.ends_at) {
            (Some(start), _) if now < start => {
                Err(Rejection::NotStarted { starts_at: start.into() })
            }
            (_, Some(end)) if now >= end => Err(Rejection::Ended { ends_at: end.into() }),
            _ => Ok(()),
        }
    }
}

/// An item's counters at the moment of an event.
#[derive(Serialize)]
pub(super) struct Stock {
    total: u64,
    available: u64,
    held: u64,
    sold: u64,
    version: u64,
}

impl ItemRecord {
    pub(super) fn stock(&self) -> Stock {
        let Self { total, available, held, sold, version, .. } = *self;
        Stock { total, available, held, sold, version }
    }

    fn check_available(&self, sku: &str, requested: u64) -> Result<(), Rejection> {
        let Self { available, held, .. } = *self;
        if requested > available {
            return Err(Rejection::SoldOut { sku: sku.to_owned(), requested, available, held });
        }
        Ok(())
    }
}

impl ClaimRecord {
    fn new(request: &NewClaim, now: Millis) -> Self {
        let lines = request.items.iter();
        Self {
            user: request.user.clone(),
            state: ClaimState::Confirmed,
            items: lines
                .map(|line| LineRecord { sku: line.sku.clone(), quantity: line.quantity })
                .collect(),
            created_at: now,
            metadata: request.metadata.clone(),
        }
    }

    /// Whether `request` asks for the same as the request that made this claim, in any order.
    fn was_made_by(&self, request: &NewClaim) -> bool {
        let mut stored: Vec<_> = self.items.iter().map(|line| (&line.sku, line.quantity)).collect();
        let mut asked: Vec<_> =
            request.items.iter().map(|line| (&line.sku, line.quantity)).collect();
        stored.sort_unstable();
        asked.sort_unstable();
        self.user == request.user && self.metadata == request.metadata && stored == asked
    }
}
