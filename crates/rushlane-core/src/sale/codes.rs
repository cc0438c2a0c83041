//! Coupon codes.
//!
//! An item's codes lie in pages, each with a bit per code, and its pool has a bit per page. So
//! assigning a code touches one small page however many there are, and a whole batch of claims
//! changes only a few records.

use foldhash::{HashSet, HashSetExt};

use super::records::{CodePage, CodePool, CodeRecord, CodeUpload, LineRecord};
use super::requests::CodeOrder;
use super::{CodesAdded, SaleBook};
use crate::key::pair_key;
use crate::{Halt, Rejection, Row, Source, Written, check};

pub(super) const CODES_PER_PAGE: usize = 64;
/// This keeps a pool's record under 40 KB.
const MAX_CODES_PER_ITEM: usize = 10_000_000;
/// Enough for a full batch of claims.
const PAGES_READ_AHEAD: usize = 64;

/// A code whose records are loaded.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pool: Row,
    page: Row,
    pub place: usize,
}

fn page_key(sku: &str, number: usize) -> String {
    pair_key(sku, &number.to_string())
}

impl CodePage {
    pub(super) fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.codes.len()).filter(|&index| !self.taken.contains(index))
    }
}

impl SaleBook {
    pub(super) fn add_codes(
        &mut self,
        source: &mut dyn Source,
        (sku, id): (&str, &str),
        order: &CodeOrder,
    ) -> Result<Written<CodesAdded>, Halt> {
        let item = self.items.require(source, "item", sku)?;
        let key = pair_key(sku, id);
        if let Some(row) = self.code_uploads.find(source, &key)? {
            if self.code_uploads[row].request_hash != order.request_hash {
                return Err(Rejection::id_reused(id).into());
            }
            return self.view_upload(source, row, (sku, id)).map(Written::replay);
        }
        check::new_id("id", id)?;
        if !self.items[item].has_codes && self.items[item].total > 0 {
            let reason = format!("{sku:?} has units without codes; codes need an item of total 0");
            return Err(Rejection::invalid("sku", reason).into());
        }
        let pool = self.code_pools.find(source, sku)?;
        let first = pool.map_or(0, |pool| self.code_pools[pool].count);
        let unfilled_page = (first % CODES_PER_PAGE > 0)
            .then(|| self.code_pages.follow(source, &page_key(sku, first / CODES_PER_PAGE)));
        let mut page = unfilled_page.transpose()?;
        let new = self.new_codes(source, sku, order)?;
        if first + new.len() > MAX_CODES_PER_ITEM {
            let reason = format!("would give the item more than {MAX_CODES_PER_ITEM} codes");
            return Err(Rejection::too_large("codes", reason).into());
        }

        let pool = pool.unwrap_or_else(|| self.code_pools.create(sku, CodePool::default()));
        for (place, (code, canonical)) in (first..).zip(&new) {
            let number = place / CODES_PER_PAGE;
            let row = page.filter(|_| place % CODES_PER_PAGE > 0).unwrap_or_else(|| {
                self.code_pages.create(&page_key(sku, number), CodePage::default())
            });
            page = Some(row);
            self.code_pages[row].codes.push(code.clone());
            self.codes.create(&pair_key(sku, canonical), CodeRecord { place });
            self.code_pools[pool].open_pages.set(number, true);
            self.code_pools[pool].count += 1;
        }
        let (added, existing) = (new.len(), order.codes.len() - new.len());
        if added > 0 {
            self.change_item(item, sku, Some("item.adjusted"), |item| {
                item.has_codes = true;
                item.restock(added as i64);
            });
        }
        let request_hash = order.request_hash.clone();
        let row =
            self.code_uploads.create(&key, CodeUpload { first, added, existing, request_hash });
        self.view_upload(source, row, (sku, id)).map(Written::first)
    }

    pub(super) fn new_codes<'a>(
        &mut self,
        source: &mut dyn Source,
        sku: &str,
        order: &'a CodeOrder,
    ) -> Result<Vec<&'a (String, String)>, Halt> {
        let keys = order.codes.iter().map(|(_, canonical)| pair_key(sku, canonical));
        let known = self.codes.find_all(source, keys)?;
        let mut listed = HashSet::new();
        let unknown = order.codes.iter().zip(known).filter(|(_, row)| row.is_none());
        Ok(unknown
            .map(|(code, _)| code)
            .filter(|(_, canonical)| listed.insert(canonical))
            .collect())
    }

    fn view_upload(
        &mut self,
        source: &mut dyn Source,
        row: Row,
        (sku, id): (&str, &str),
    ) -> Result<CodesAdded, Halt> {
        let CodeUpload { first, added, existing, .. } = self.code_uploads[row];
        let slots = self.slots(source, (first..first + added).map(|place| (sku, place)))?;
        let codes = slots.into_iter().map(|slot| self.code(slot).to_owned()).collect();
        Ok(CodesAdded { id: id.to_owned(), sku: sku.to_owned(), added, existing, codes })
    }

    /// Loads the codes at these places of these SKUs.
    pub(super) fn slots<'a>(
        &mut self,
        source: &mut dyn Source,
        places: impl Iterator<Item = (&'a str, usize)> + Clone,
    ) -> Result<Vec<Slot>, Halt> {
        let pools = self.code_pools.follow_all(source, places.clone().map(|(sku, _)| sku));
        let pages = places.clone().map(|(sku, place)| page_key(sku, place / CODES_PER_PAGE));
        let pages = self.code_pages.follow_all(source, pages);
        let slot = |((pool, page), (sku, place)): ((Row, Row), (&str, usize))| {
            if place % CODES_PER_PAGE >= self.code_pages[page].codes.len() {
                return Err(Halt::Damaged(format!("code {place} of item {sku:?} is missing")));
            }
            Ok(Slot { pool, page, place })
        };
        pools?.into_iter().zip(pages?).zip(places).map(slot).collect()
    }

    /// The codes that a line names, all of which must be free.
    pub(super) fn named_slots(
        &mut self,
        source: &mut dyn Source,
        LineRecord { sku, named, .. }: &LineRecord,
    ) -> Result<Vec<Slot>, Halt> {
        if named.is_empty() {
            return Ok(Vec::new());
        }
        let unavailable = || Rejection::CodeUnavailable { sku: sku.clone() };
        let rows = self.codes.find_all(source, named.iter().map(|code| pair_key(sku, code)))?;
        let places = rows.into_iter().map(|row| Some((sku.as_str(), self.codes[row?].place)));
        let places: Vec<_> = places.collect::<Option<_>>().ok_or_else(unavailable)?;
        let slots = self.slots(source, places.into_iter())?;
        let is_taken =
            |it: &Slot| self.code_pages[it.page].taken.contains(it.place % CODES_PER_PAGE);
        if slots.iter().any(is_taken) { Err(unavailable().into()) } else { Ok(slots) }
    }

    /// Adds the first free codes to the named ones in `slots`, until the line has enough.
    pub(super) fn add_free_slots(
        &mut self,
        source: &mut dyn Source,
        LineRecord { sku, quantity, .. }: &LineRecord,
        slots: &mut Vec<Slot>,
    ) -> Result<(), Halt> {
        let pool = self.code_pools.follow(source, sku)?;
        let open_pages = &self.code_pools[pool].open_pages;
        let named: Vec<_> = slots.iter().map(|slot| slot.place).collect();
        let (wanted, mut numbers) = (*quantity as usize, open_pages.members_from(0));
        while slots.len() < wanted {
            let lacking = || Halt::Damaged(format!("item {sku:?} has fewer codes than units"));
            let number = numbers.next().ok_or_else(lacking)?;
            let page =
                self.code_pages.follow(source, &page_key(sku, number)).inspect_err(|_| {
                    for number in open_pages.members_from(number).take(PAGES_READ_AHEAD) {
                        self.code_pages.prefetch(source, &page_key(sku, number));
                    }
                })?;
            let free = self.code_pages[page].free().map(|index| number * CODES_PER_PAGE + index);
            let free = free.filter(|place| !named.contains(place)).take(wanted - slots.len());
            slots.extend(free.map(|place| Slot { pool, page, place }));
        }
        Ok(())
    }

    /// Takes a code out of the pool or puts it back, and returns it.
    pub(super) fn mark_code(&mut self, slot: Slot, is_taken: bool) -> &str {
        let page = &mut self.code_pages[slot.page];
        page.taken.set(slot.place % CODES_PER_PAGE, is_taken);
        let (number, is_open) = (slot.place / CODES_PER_PAGE, page.free().next().is_some());
        if self.code_pools[slot.pool].open_pages.contains(number) != is_open {
            self.code_pools[slot.pool].open_pages.set(number, is_open);
        }
        self.code(slot)
    }

    fn code(&self, slot: Slot) -> &str {
        &self.code_pages[slot.page].codes[slot.place % CODES_PER_PAGE]
    }
}
