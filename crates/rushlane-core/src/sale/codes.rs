//! Coupon codes.
//!
//! An item's codes are stored in pages. Each page has a bit per code that says whether it is taken,
//! and the item's pool has a bit per page that says whether it has a free code. Assigning a code
//! therefore touches one small page however many codes there are, and a whole batch of claims
//! changes only a few records.

use foldhash::{HashSet, HashSetExt};

use super::records::{CodePage, CodePool, CodeRecord, CodeUpload, LineRecord};
use super::requests::CheckedCodes;
use super::{CodesAdded, SaleBook};
use crate::key::pair_key;
use crate::{Halt, Rejection, Row, Source, Written, check};

pub(super) const CODES_PER_PAGE: usize = 64;
/// This limit keeps a pool's record under 40 KB.
const MAX_CODES_PER_ITEM: usize = 10_000_000;
/// The number of pages to request when one has to be loaded. It is enough for a full batch of
/// claims.
const PAGES_READ_AHEAD: usize = 64;

/// A code whose pool and page are loaded.
#[derive(Clone, Copy)]
pub(super) struct LoadedCode {
    pool: Row,
    page: Row,
    pub position: usize,
}

fn page_key(sku: &str, number: usize) -> String {
    pair_key(sku, &number.to_string())
}

impl CodePage {
    /// The indexes of the codes on this page that are not taken.
    pub(super) fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.codes.len()).filter(|&index| !self.taken.contains(index))
    }
}

impl SaleBook {
    pub(super) fn add_codes(
        &mut self,
        source: &mut dyn Source,
        (sku, id): (&str, &str),
        request: &CheckedCodes,
    ) -> Result<Written<CodesAdded>, Halt> {
        let item = self.items.require(source, "item", sku)?;
        let key = pair_key(sku, id);
        if let Some(row) = self.code_uploads.find(source, &key)? {
            if self.code_uploads[row].request_hash != request.request_hash {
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
        let unfilled_page = (first % CODES_PER_PAGE > 0).then(|| {
            self.code_pages.find_referenced(source, &page_key(sku, first / CODES_PER_PAGE))
        });
        let mut page = unfilled_page.transpose()?;
        let new = self.new_codes(source, sku, request)?;
        if first + new.len() > MAX_CODES_PER_ITEM {
            let reason = format!("would give the item more than {MAX_CODES_PER_ITEM} codes");
            return Err(Rejection::too_large("codes", reason).into());
        }

        let pool = pool.unwrap_or_else(|| self.code_pools.create(sku, CodePool::default()));
        for (position, (code, canonical)) in (first..).zip(&new) {
            let number = position / CODES_PER_PAGE;
            let row = page.filter(|_| position % CODES_PER_PAGE > 0).unwrap_or_else(|| {
                self.code_pages.create(&page_key(sku, number), CodePage::default())
            });
            page = Some(row);
            self.code_pages[row].codes.push(code.clone());
            self.codes.create(&pair_key(sku, canonical), CodeRecord { position });
            self.code_pools[pool].open_pages.set(number, true);
            self.code_pools[pool].count += 1;
        }
        let (added, existing) = (new.len(), request.codes.len() - new.len());
        if added > 0 {
            self.change_item(item, sku, Some("item.adjusted"), |item| {
                item.has_codes = true;
                item.restock(added as i64);
            });
        }
        let request_hash = request.request_hash.clone();
        let row =
            self.code_uploads.create(&key, CodeUpload { first, added, existing, request_hash });
        self.view_upload(source, row, (sku, id)).map(Written::first)
    }

    /// The codes in `request` that the item does not have yet, without duplicates.
    pub(super) fn new_codes<'a>(
        &mut self,
        source: &mut dyn Source,
        sku: &str,
        request: &'a CheckedCodes,
    ) -> Result<Vec<&'a (String, String)>, Halt> {
        let keys = request.codes.iter().map(|(_, canonical)| pair_key(sku, canonical));
        let known = self.codes.find_all(source, keys)?;
        let mut seen = HashSet::new();
        let unknown = request.codes.iter().zip(known).filter(|(_, row)| row.is_none());
        Ok(unknown.map(|(code, _)| code).filter(|(_, canonical)| seen.insert(canonical)).collect())
    }

    fn view_upload(
        &mut self,
        source: &mut dyn Source,
        row: Row,
        (sku, id): (&str, &str),
    ) -> Result<CodesAdded, Halt> {
        let CodeUpload { first, added, existing, .. } = self.code_uploads[row];
        let loaded_codes =
            self.load_codes(source, (first..first + added).map(|position| (sku, position)))?;
        let codes = loaded_codes.into_iter().map(|loaded| self.code(loaded).to_owned()).collect();
        Ok(CodesAdded { id: id.to_owned(), sku: sku.to_owned(), added, existing, codes })
    }

    /// Loads codes, each given by its SKU and its position among that item's codes.
    pub(super) fn load_codes<'a>(
        &mut self,
        source: &mut dyn Source,
        positions: impl Iterator<Item = (&'a str, usize)> + Clone,
    ) -> Result<Vec<LoadedCode>, Halt> {
        let pools =
            self.code_pools.find_all_referenced(source, positions.clone().map(|(sku, _)| sku));
        let pages =
            positions.clone().map(|(sku, position)| page_key(sku, position / CODES_PER_PAGE));
        let pages = self.code_pages.find_all_referenced(source, pages);
        let loaded = |((pool, page), (sku, position)): ((Row, Row), (&str, usize))| {
            if position % CODES_PER_PAGE >= self.code_pages[page].codes.len() {
                return Err(Halt::Damaged(format!("code {position} of item {sku:?} is missing")));
            }
            Ok(LoadedCode { pool, page, position })
        };
        pools?.into_iter().zip(pages?).zip(positions).map(loaded).collect()
    }

    /// Loads the codes that a line asks for by name. Rejects the line unless all of them are free.
    pub(super) fn load_named_codes(
        &mut self,
        source: &mut dyn Source,
        LineRecord { sku, named, .. }: &LineRecord,
    ) -> Result<Vec<LoadedCode>, Halt> {
        if named.is_empty() {
            return Ok(Vec::new());
        }
        let unavailable = || Rejection::CodeUnavailable { sku: sku.to_string() };
        let rows = self.codes.find_all(source, named.iter().map(|code| pair_key(sku, code)))?;
        let positions = rows.into_iter().map(|row| Some((sku.as_str(), self.codes[row?].position)));
        let positions: Vec<_> = positions.collect::<Option<_>>().ok_or_else(unavailable)?;
        let loaded_codes = self.load_codes(source, positions.into_iter())?;
        let is_taken =
            |it: &LoadedCode| self.code_pages[it.page].taken.contains(it.position % CODES_PER_PAGE);
        if loaded_codes.iter().any(is_taken) { Err(unavailable().into()) } else { Ok(loaded_codes) }
    }

    /// Adds the first free codes to the named ones in `loaded_codes`, until there is one for each
    /// unit of the line.
    pub(super) fn pick_free_codes(
        &mut self,
        source: &mut dyn Source,
        LineRecord { sku, quantity, .. }: &LineRecord,
        loaded_codes: &mut Vec<LoadedCode>,
    ) -> Result<(), Halt> {
        let pool = self.code_pools.find_referenced(source, sku)?;
        let open_pages = &self.code_pools[pool].open_pages;
        let named: Vec<_> = loaded_codes.iter().map(|loaded| loaded.position).collect();
        let (wanted, mut numbers) = (*quantity as usize, open_pages.members_from(0));
        while loaded_codes.len() < wanted {
            let too_few_codes =
                || Halt::Damaged(format!("item {sku:?} has fewer codes than units"));
            let number = numbers.next().ok_or_else(too_few_codes)?;
            let page = self
                .code_pages
                .find_referenced(source, &page_key(sku, number))
                .inspect_err(|_| {
                    for number in open_pages.members_from(number).take(PAGES_READ_AHEAD) {
                        self.code_pages.preload_undecoded(source, &page_key(sku, number));
                    }
                })?;
            let free = self.code_pages[page].free().map(|index| number * CODES_PER_PAGE + index);
            let free =
                free.filter(|position| !named.contains(position)).take(wanted - loaded_codes.len());
            loaded_codes.extend(free.map(|position| LoadedCode { pool, page, position }));
        }
        Ok(())
    }

    /// Marks a code as taken or as free, and returns its text.
    pub(super) fn mark_code(&mut self, loaded: LoadedCode, is_taken: bool) -> &str {
        let page = &mut self.code_pages[loaded.page];
        page.taken.set(loaded.position % CODES_PER_PAGE, is_taken);
        let (number, is_open) = (loaded.position / CODES_PER_PAGE, page.free().next().is_some());
        if self.code_pools[loaded.pool].open_pages.contains(number) != is_open {
            self.code_pools[loaded.pool].open_pages.set(number, is_open);
        }
        self.code(loaded)
    }

    fn code(&self, loaded: LoadedCode) -> &str {
        &self.code_pages[loaded.page].codes[loaded.position % CODES_PER_PAGE]
    }
}
