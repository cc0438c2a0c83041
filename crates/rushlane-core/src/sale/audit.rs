//! Recounts a sale from its claims.

use super::records::{BuyerPage, BuyerRecord, ClaimRecord, ItemRecord, Settings, UsageRecord};
use crate::tally::Tally;
use crate::trail::{TrailPage, pair_key, pair_owner};
use crate::{Audit, Kind, Record, Totals};

/// Claims add to each tally, and the counters that should equal their sum subtract.
#[derive(Default)]
pub struct SaleAudit {
    totals: Totals,
    sold: Tally,
    buyer_units: Tally,
    buyer_sku_units: Tally,
    listed: Tally,
}

impl SaleAudit {
    fn count(&mut self, name: &'static str, amount: u64) {
        *self.totals.entry(name).or_default() += i128::from(amount);
    }

    fn add_item(&mut self, sku: &str, item: &ItemRecord) {
        self.sold.subtract(sku, item.sold + item.held);
        self.count("items", 1);
        self.count("total", item.total);
        self.count("available", item.available);
        self.count("held", item.held);
        self.count("sold", item.sold);
    }

    fn add_claim(&mut self, id: &str, claim: &ClaimRecord) {
        self.count("claims", 1);
        self.listed.add(&pair_key(&claim.user, id), 1);
        for line in &claim.items {
            self.sold.add(&line.sku, line.quantity);
            self.buyer_units.add(&claim.user, line.quantity);
            self.buyer_sku_units.add(&pair_key(&claim.user, &line.sku), line.quantity);
        }
    }

    fn add_buyer(&mut self, user: &str, buyer: &BuyerRecord) {
        self.count("buyers", 1);
        self.buyer_units.subtract(user, buyer.units);
        for item in &buyer.items {
            self.buyer_sku_units.subtract(&pair_key(user, &item.sku), item.units);
        }
        self.add_listed(user, &buyer.claims.recent);
    }

    fn add_listed(&mut self, user: &str, ids: &[String]) {
        for id in ids {
            self.listed.subtract(&pair_key(user, id), 1);
        }
    }
}

impl Audit for SaleAudit {
    fn check_version(kind: &Kind, key: &str, json: &[u8]) -> Result<(), String> {
        if kind != ItemRecord::KIND {
            return Ok(());
        }
        let ItemRecord { total, available, held, sold, .. } = ItemRecord::decode(key, json)?;
        if u128::from(total) == u128::from(available) + u128::from(held) + u128::from(sold) {
            return Ok(());
        }
        Err(format!(
            "item {key:?} has total {total}, but available {available} + held {held} + sold {sold}"
        ))
    }

    fn add(&mut self, kind: &Kind, key: &str, json: &[u8]) -> Result<(), String> {
        if kind == ClaimRecord::KIND {
            self.add_claim(key, &ClaimRecord::decode(key, json)?);
        } else if kind == BuyerRecord::KIND {
            self.add_buyer(key, &BuyerRecord::decode(key, json)?);
        } else if kind == ItemRecord::KIND {
            self.add_item(key, &ItemRecord::decode(key, json)?);
        } else if kind == BuyerPage::KIND {
            self.add_listed(pair_owner(key), BuyerPage::decode(key, json)?.ids());
        } else if kind == UsageRecord::KIND {
            self.buyer_sku_units.subtract(key, UsageRecord::decode(key, json)?.units);
        } else {
            Settings::decode(key, json)?;
        }
        Ok(())
    }

    fn finish(mut self) -> (Totals, Vec<String>) {
        for name in ["items", "claims", "buyers", "total", "available", "held", "sold"] {
            self.count(name, 0);
        }
        let problems = [
            self.sold.differences("claims and the units sold of item"),
            self.buyer_units.differences("claims and the units counted for buyer"),
            self.buyer_sku_units.differences("claims and the units counted for buyer and item"),
            self.listed.differences("claims and the list of claims of buyer and id"),
        ];
        (self.totals, problems.concat())
    }
}
