//! The audit of a sale, which recomputes its stock, buyers and codes from the claims.

use super::ClaimState;
use super::codes::CODES_PER_PAGE;
use super::records::{
    BuyerPage, BuyerRecord, ClaimRecord, CodePage, CodePool, CodeRecord, ItemRecord, RefundRecord,
    UsageRecord,
};
use super::requests::canonical;
use crate::id_list::IdListPage;
use crate::key::{pair_key, pair_owner};
use crate::tally::Tally;
use crate::{Audit, Kind, Record, Totals};
use compact_str::CompactString;

/// Each tally compares two counts that should be equal, by adding one and subtracting the other. A
/// tally that does not end at zero is a problem.
#[derive(Default)]
pub struct SaleAudit {
    totals: Totals,
    held: Tally,
    sold: Tally,
    buyer_units: Tally,
    buyer_sku_units: Tally,
    listed: Tally,
    refunded: Tally,
    restocked: Tally,
    assigned_codes: Tally,
    free_codes: Tally,
    indexed_codes: Tally,
    pooled_codes: Tally,
    open_pages: Tally,
}

impl SaleAudit {
    fn count(&mut self, name: &'static str, amount: u64) {
        *self.totals.entry(name).or_default() += i128::from(amount);
    }

    fn add_item(&mut self, sku: &str, item: &ItemRecord) {
        self.held.subtract(sku, item.held);
        self.sold.subtract(sku, item.sold);
        if item.has_codes {
            self.free_codes.subtract(sku, item.available);
            self.pooled_codes.subtract(sku, item.total);
        }
        self.count("items", 1);
        self.count("total", item.total);
        self.count("available", item.available);
        self.count("held", item.held);
        self.count("sold", item.sold);
    }

    fn add_claim(&mut self, id: &str, claim: &ClaimRecord) {
        let Some(user) = &claim.user else { return };
        self.count("claims", 1);
        self.listed.add(&pair_key(user, id), 1);
        for line in &claim.items {
            let kept = i128::from(line.quantity) - i128::from(line.restocked);
            let (held, sold) = match claim.state {
                ClaimState::Held => (kept, 0),
                ClaimState::Confirmed | ClaimState::Refunded => (0, kept),
                ClaimState::Expired | ClaimState::Released => (0, 0),
            };
            self.held.add(&line.sku, held);
            self.sold.add(&line.sku, sold);
            self.buyer_units.add(user, held + sold);
            self.buyer_sku_units.add(&pair_key(user, &line.sku), held + sold);
            if line.refunded > 0 {
                self.refunded.add(&pair_key(id, &line.sku), line.refunded);
                self.restocked.add(&pair_key(id, &line.sku), line.restocked);
            }
            for assigned in &line.codes {
                self.assigned_codes
                    .add(&code_label(&line.sku, assigned.position, &assigned.code), 1);
            }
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

    fn add_listed(&mut self, user: &str, ids: &[CompactString]) {
        for id in ids {
            self.listed.subtract(&pair_key(user, id), 1);
        }
    }

    fn add_refund(&mut self, claim: &str, refund: &RefundRecord) {
        for line in &refund.items {
            let key = pair_key(claim, &line.sku);
            self.refunded.subtract(&key, line.quantity);
            self.restocked.subtract(&key, if refund.restock { line.quantity } else { 0 });
        }
    }

    fn add_pool(&mut self, sku: &str, pool: &CodePool) {
        self.pooled_codes.add(sku, pool.count as u64);
        for number in pool.open_pages.members_from(0) {
            self.open_pages.subtract(&pair_key(sku, &number.to_string()), 1);
        }
    }

    fn add_page(&mut self, key: &str, page: &CodePage) -> Result<(), String> {
        let (sku, number) = key.split_once('\t').unwrap_or_default();
        let number: u32 = number.parse().map_err(|_| format!("code page {key:?} has no number"))?;
        let free = page.free().count() as u64;
        self.free_codes.add(sku, free);
        self.open_pages.add(key, free.min(1));
        for (index, code) in page.codes.iter().enumerate() {
            let name = code_label(sku, number as usize * CODES_PER_PAGE + index, code);
            self.indexed_codes.add(&name, 1);
            self.assigned_codes.subtract(&name, u8::from(page.taken.contains(index)));
        }
        Ok(())
    }
}

/// Identifies a code by its position and a short hash, so that a report does not reveal the code.
fn code_label(sku: &str, position: usize, code: &str) -> String {
    use std::hash::BuildHasher;
    let digest = foldhash::quality::FixedState::default().hash_one(canonical(code)) as u16;
    format!("{sku} #{position} {digest:04x}")
}

fn check_item(sku: &str, item: &ItemRecord) -> Result<(), String> {
    let ItemRecord { total, available, held, sold, .. } = *item;
    if u128::from(total) == u128::from(available) + u128::from(held) + u128::from(sold) {
        return Ok(());
    }
    Err(format!(
        "item {sku:?} has total {total}, but available {available} + held {held} + sold {sold}"
    ))
}

fn check_claim(id: &str, claim: &ClaimRecord) -> Result<(), String> {
    let is_fully_refunded =
        claim.user.is_some() && claim.items.iter().all(|it| it.refunded == it.quantity);
    if is_fully_refunded != (claim.state == ClaimState::Refunded) {
        return Err(format!("the refunds of claim {id:?} do not fit its lines and its state"));
    }
    if claim.expires_at.is_some() != (claim.state == ClaimState::Held) {
        return Err(format!("the expiry of claim {id:?} does not fit its state"));
    }
    Ok(())
}

impl Audit for SaleAudit {
    fn check_version(kind: &Kind, key: &str, json: &[u8]) -> Result<(), String> {
        if kind == ItemRecord::KIND {
            check_item(key, &ItemRecord::decode(key, json)?)
        } else {
            Ok(())
        }
    }

    fn add(&mut self, kind: &Kind, key: &str, json: &[u8]) -> Result<(), String> {
        if kind == ClaimRecord::KIND {
            let claim = ClaimRecord::decode(key, json)?;
            self.add_claim(key, &claim);
            check_claim(key, &claim)?;
        } else if kind == BuyerRecord::KIND {
            self.add_buyer(key, &BuyerRecord::decode(key, json)?);
        } else if kind == ItemRecord::KIND {
            self.add_item(key, &ItemRecord::decode(key, json)?);
        } else if kind == BuyerPage::KIND {
            self.add_listed(pair_owner(key), BuyerPage::decode(key, json)?.ids());
        } else if kind == UsageRecord::KIND {
            self.buyer_sku_units.subtract(key, UsageRecord::decode(key, json)?.units);
        } else if kind == RefundRecord::KIND {
            self.add_refund(pair_owner(key), &RefundRecord::decode(key, json)?);
        } else if kind == CodePool::KIND {
            self.add_pool(key, &CodePool::decode(key, json)?);
        } else if kind == CodePage::KIND {
            self.add_page(key, &CodePage::decode(key, json)?)?;
        } else if kind == CodeRecord::KIND {
            let (sku, code) = key.split_once('\t').unwrap_or_default();
            self.indexed_codes
                .subtract(&code_label(sku, CodeRecord::decode(key, json)?.position, code), 1);
        }
        Ok(())
    }

    fn finish(mut self) -> (Totals, Vec<String>) {
        for name in ["items", "claims", "buyers", "total", "available", "held", "sold"] {
            self.count(name, 0);
        }
        let problems = [
            self.held.differences("claims and the units held of item"),
            self.sold.differences("claims and the units sold of item"),
            self.buyer_units.differences("claims and the units counted for buyer"),
            self.buyer_sku_units.differences("claims and the units counted for buyer and item"),
            self.listed.differences("claims and the list of claims of buyer and id"),
            self.refunded.differences("refunds and the units refunded of claim and item"),
            self.restocked.differences("refunds and the units restocked of claim and item"),
            self.assigned_codes.differences("claims and the pool's mark on code"),
            self.free_codes.differences("free codes and the units available of item"),
            self.indexed_codes.differences("the pool and the index of code"),
            self.pooled_codes.differences("the pool and the total of item"),
            self.open_pages.differences("free codes and the pool's mark on page"),
        ];
        (self.totals, problems.concat())
    }
}
