//! What each buyer has, and the per-user limits on it.

use super::SaleBook;
use super::records::{BuyerRecord, SkuUnits, UsageRecord};
use crate::key::pair_key;
use crate::{Halt, Rejection, Row, Source};

/// The number of SKUs that are counted inside the buyer's own record. Each further SKU gets a
/// `UsageRecord`. Nearly every buyer therefore needs only one record, and the records stay small
/// even for a buyer who takes the whole catalogue.
const INLINE_SKUS: usize = 16;

/// A buyer's records, loaded for the SKUs of one claim.
pub(super) struct Allowance<'a> {
    user: &'a str,
    buyer: Option<Row>,
    /// For each line, the `UsageRecord` of its SKU, if there is one. The list is empty while the
    /// buyer's own record still has space, because no such record can exist then.
    usage_rows: Vec<Option<Row>>,
}

impl SaleBook {
    pub(super) fn allowance<'a>(
        &mut self,
        source: &mut dyn Source,
        user: &'a str,
        skus: impl Iterator<Item = &'a str>,
    ) -> Result<Allowance<'a>, Halt> {
        let buyer = self.buyers.find(source, user)?;
        let mut usage_rows = Vec::new();
        if buyer.is_some_and(|row| self.buyers[row].items.len() == INLINE_SKUS) {
            usage_rows = self.usage.find_all(source, skus.map(|sku| pair_key(user, sku)))?;
        }
        Ok(Allowance { user, buyer, usage_rows })
    }

    /// Checks the limit of the item on line `line`.
    pub(super) fn check_item_limit(
        &self,
        allowance: &Allowance,
        (line, sku): (usize, &str),
        requested: u64,
        limit: Option<u64>,
    ) -> Result<(), Rejection> {
        let used = match (allowance.usage_rows.get(line), allowance.buyer) {
            (Some(&Some(row)), _) => self.usage[row].units,
            (_, Some(row)) => {
                let counted = self.buyers[row].items.iter().find(|item| item.sku == sku);
                counted.map_or(0, |item| item.units)
            }
            (_, None) => 0,
        };
        self.check_limit(allowance, Some(sku), used, requested, limit)
    }

    pub(super) fn check_sale_limit(
        &self,
        allowance: &Allowance,
        requested: u64,
        limit: Option<u64>,
    ) -> Result<(), Rejection> {
        let used = allowance.buyer.map_or(0, |row| self.buyers[row].units);
        // No item's total limits a buyer's sum over all items, so check that the sum still fits in
        // a stored integer.
        if used + requested > i64::MAX as u64 {
            return Err(Rejection::invalid("items", "would overflow the buyer's count of units"));
        }
        self.check_limit(allowance, None, used, requested, limit)
    }

    fn check_limit(
        &self,
        allowance: &Allowance,
        sku: Option<&str>,
        used: u64,
        requested: u64,
        limit: Option<u64>,
    ) -> Result<(), Rejection> {
        let Some(limit) = limit.filter(|&limit| used + requested > limit) else {
            return Ok(());
        };
        let claims = allowance
            .buyer
            .map(|row| self.buyers[row].claims.recent.iter().map(|id| id.to_string()).collect());
        Err(Rejection::LimitReached {
            sku: sku.map(str::to_owned),
            limit,
            used,
            requested,
            claims: claims.unwrap_or_default(),
        })
    }

    /// Adds a new claim to the buyer's list.
    pub(super) fn add_to_buyer_claims(&mut self, allowance: &mut Allowance, id: &str) {
        let row = self.buyer_row(allowance);
        self.buyers[row].claims.push(&mut self.buyer_pages, allowance.user, id);
    }

    /// Counts `units` of the SKU on line `line` against the buyer.
    pub(super) fn use_allowance(
        &mut self,
        allowance: &mut Allowance,
        line: (usize, &str),
        units: u64,
    ) {
        self.update_counts(allowance, line, |count| count + units);
    }

    /// Gives the buyer back the allowance for `units` of the SKU on line `line`.
    pub(super) fn restore_allowance(
        &mut self,
        allowance: &mut Allowance,
        line: (usize, &str),
        units: u64,
    ) {
        self.update_counts(allowance, line, |count| count.saturating_sub(units));
    }

    fn update_counts(
        &mut self,
        allowance: &mut Allowance,
        (line, sku): (usize, &str),
        change: impl Fn(u64) -> u64,
    ) {
        let row = self.buyer_row(allowance);
        let buyer = &mut self.buyers[row];
        buyer.units = change(buyer.units);
        if let Some(&Some(row)) = allowance.usage_rows.get(line) {
            self.usage[row].units = change(self.usage[row].units);
        } else if let Some(item) = buyer.items.iter_mut().find(|item| item.sku == sku) {
            item.units = change(item.units);
        } else if buyer.items.len() < INLINE_SKUS {
            buyer.items.reserve_exact(1);
            buyer.items.push(SkuUnits { sku: sku.into(), units: change(0) });
        } else {
            self.usage.create(&pair_key(allowance.user, sku), UsageRecord { units: change(0) });
        }
    }

    fn buyer_row(&mut self, allowance: &mut Allowance) -> Row {
        let user = allowance.user;
        *allowance.buyer.get_or_insert_with(|| self.buyers.create(user, BuyerRecord::default()))
    }
}
