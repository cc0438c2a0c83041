//! A sale's items and their stock.

use std::collections::{BTreeSet, HashMap};

use rushlane_core::check::MAX_ELEMENTS;
use rushlane_core::sale::records::{AdjustmentRecord, ItemRecord};
use rushlane_core::sale::{
    Adjustment, Command, Delta, Item, ItemEdit, ItemsAdded, NewItem, Reply, SaleState, SaleTotals,
};

use super::handle::SaleHandle;
use crate::handle::expect_reply;
use crate::search::search_prefix;
use crate::{Error, Page, Paging, Rejection, Timestamp, Written};

/// Which items to list. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ItemFilter {
    prefix: String,
    state: Option<SaleState>,
    is_sold_out: Option<bool>,
    has_codes: Option<bool>,
    has_waiting: Option<bool>,
}

impl ItemFilter {
    /// Only the items whose SKU starts with `prefix`.
    #[must_use]
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Only the items in `state`.
    #[must_use]
    pub fn state(self, state: SaleState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Only the items of which no unit is claimable or, with `false`, only the others.
    #[must_use]
    pub fn sold_out(self, is_sold_out: bool) -> Self {
        Self { is_sold_out: Some(is_sold_out), ..self }
    }

    /// Only the items that have coupon codes or, with `false`, only the others.
    #[must_use]
    pub fn has_codes(self, has_codes: bool) -> Self {
        Self { has_codes: Some(has_codes), ..self }
    }

    /// Only the items that a claim waits for or, with `false`, only the others.
    #[must_use]
    pub fn waiting(self, has_waiting: bool) -> Self {
        Self { has_waiting: Some(has_waiting), ..self }
    }

    fn matches(&self, item: &Item) -> bool {
        self.state.is_none_or(|state| state == item.state)
            && self.is_sold_out.is_none_or(|is_sold_out| is_sold_out == (item.claimable == 0))
            && self.has_codes.is_none_or(|has_codes| has_codes == item.has_codes)
            && self.has_waiting.is_none_or(|has_waiting| has_waiting == (item.waiting > 0))
    }
}

impl SaleHandle {
    /// Adds up to 1,000 items. Those whose SKU is there already are left alone.
    pub async fn add_items(&self, items: Vec<NewItem>) -> Result<ItemsAdded, Error> {
        Ok(expect_reply!(ItemsAdded, self.book().run(Command::add_items(&self.name, items)).await?))
    }

    /// Reads an item and its stock.
    pub async fn item(&self, sku: &str) -> Result<Item, Error> {
        Ok(expect_reply!(Item, self.book().run(Command::read_item(&self.name, sku)).await?))
    }

    /// Lists the items, by SKU.
    pub async fn items(&self, paging: &Paging) -> Result<Page<Item>, Error> {
        let mut page =
            self.book().list(Command::read_sale(&self.name), paging, ItemRecord::view).await?;
        self.limit_to_used_items(&mut page.data).await.map(|()| page)
    }

    /// Lists the items that pass `filter`, by SKU. In a large sale, a page may be short or empty before the end.
    pub async fn items_where(
        &self,
        filter: &ItemFilter,
        paging: &Paging,
    ) -> Result<Page<Item>, Error> {
        if *filter == ItemFilter::default() {
            return self.items(paging).await;
        }
        let read = |paging| async move { self.items(&paging).await };
        search_prefix((&filter.prefix, |it: &Item| &it.sku), paging, read, |it| filter.matches(it))
            .await
    }

    /// The sums over all items, in constant time. In a sale that a release without them has written to, the
    /// items are read and added up instead.
    pub async fn totals(&self) -> Result<SaleTotals, Error> {
        if let Some(totals) =
            expect_reply!(Totals, self.book().run(Command::read_totals(&self.name)).await?)
        {
            return Ok(*totals);
        }
        let (mut totals, mut next) =
            (SaleTotals::default(), Some(Paging::default().limit(MAX_ELEMENTS)));
        while let Some(paging) = next {
            let page =
                self.book().list(Command::read_sale(&self.name), &paging, ItemRecord::view).await?;
            page.data.iter().for_each(|item| totals.count(item));
            next = page.next.map(|cursor| paging.after(cursor));
        }
        Ok(totals)
    }

    /// Edits an item. With a `version`, it is rejected with [`Rejection::VersionMismatch`] if the
    /// item has changed since, also by a claim. Setting the total needs one.
    pub async fn edit_item(
        &self,
        sku: &str,
        edit: ItemEdit,
        version: Option<u64>,
    ) -> Result<Item, Error> {
        Ok(expect_reply!(
            Item,
            self.book().run(Command::edit_item(&self.name, sku, edit, version)).await?
        ))
    }

    /// Adds units or withdraws available ones, under `id`: all of up to 1,000 lines or none.
    /// Unlike setting a total, this needs no version, and so works in the middle of a rush.
    pub async fn adjust(&self, id: &str, lines: Vec<Delta>) -> Result<Written<Adjustment>, Error> {
        self.run_on_adjustment(Command::adjust(&self.name, id, lines, None)).await
    }

    /// Like [`SaleHandle::adjust`], from the instant `at`. If that is in the future, a withdrawal takes
    /// only as many units as are available then.
    pub async fn adjust_at(
        &self,
        id: &str,
        lines: Vec<Delta>,
        at: Timestamp,
    ) -> Result<Written<Adjustment>, Error> {
        self.run_on_adjustment(Command::adjust(&self.name, id, lines, Some(at))).await
    }

    /// Cancels a scheduled adjustment. Once it is applied, this is rejected with
    /// [`Rejection::WrongState`].
    pub async fn cancel_adjustment(&self, id: &str) -> Result<Adjustment, Error> {
        Ok(self.run_on_adjustment(Command::cancel_adjustment(&self.name, id)).await?.value)
    }

    /// Looks an adjustment up by its id.
    pub async fn get_adjustment(&self, id: &str) -> Result<Adjustment, Error> {
        Ok(self.run_on_adjustment(Command::read_adjustment(&self.name, id)).await?.value)
    }

    /// Lists the adjustments, by id.
    pub async fn adjustments(&self, paging: &Paging) -> Result<Page<Adjustment>, Error> {
        self.book().list(Command::read_sale(&self.name), paging, AdjustmentRecord::view).await
    }

    async fn run_on_adjustment(
        &self,
        command: Result<Command, Rejection>,
    ) -> Result<Written<Adjustment>, Error> {
        Ok(expect_reply!(Adjustment, self.book().run(command).await?))
    }

    /// Lowers each item's `claimable` to what the items that it uses allow.
    async fn limit_to_used_items(&self, items: &mut [Item]) -> Result<(), Error> {
        let listed = items.iter().map(|item| (item.sku.clone(), item.claimable));
        let mut claimable: HashMap<_, _> = listed.collect();
        let used = items.iter().flat_map(|item| &item.uses).map(|used| &used.sku);
        let unlisted: BTreeSet<_> = used.filter(|&sku| !claimable.contains_key(sku)).collect();
        let reads =
            Vec::from_iter(unlisted.into_iter().map(|sku| Command::read_item(&self.name, sku)));
        for reply in self.book().lanes.submit_all(&self.name, reads.into_iter()).await {
            let item = expect_reply!(Item, reply?);
            claimable.insert(item.sku, item.claimable);
        }
        items.iter_mut().for_each(|item| item.limit_to_used_items(|sku| claimable[sku]));
        Ok(())
    }
}
