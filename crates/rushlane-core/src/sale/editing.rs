//! Changes that operators make while a sale runs: edits of the sale and its items, and adjustments
//! of stock.

use super::records::{AdjustmentRecord, ItemRecord};
use super::requests::check_window;
use super::{Adjustment, Delta, Item, ItemEdit, Sale, SaleBook, SaleEdit, SaleState};
use crate::{Halt, Millis, Rejection, Row, Source, Written, check};

impl SaleBook {
    pub(super) fn edit(
        &mut self,
        (row, name): (Row, &str),
        edit: &SaleEdit,
        version: Option<u64>,
        now: Millis,
    ) -> Result<Sale, Rejection> {
        let old = &self.settings[row];
        check::version(("sale", name), old.version, version)?;
        let mut new = old.clone();
        new.state = edit.state.unwrap_or(old.state);
        new.starts_at = edit.starts_at.map_or(old.starts_at, |time| time.map(Millis::from));
        new.ends_at = edit.ends_at.map_or(old.ends_at, |time| time.map(Millis::from));
        new.per_user = edit.per_user.unwrap_or(old.per_user);
        new.hold_seconds = edit.hold_seconds.unwrap_or(old.hold_seconds);
        check_window(new.starts_at, new.ends_at)?;
        if new != *old {
            let event = match new.state {
                state if state == old.state => "sale.updated",
                SaleState::Open => "sale.resumed",
                SaleState::Paused => "sale.paused",
                SaleState::Closed => "sale.closed",
            };
            new.version += 1;
            self.events.push_with_data(event, name, new.view(name, now));
            self.settings[row] = new;
        }
        Ok(self.settings[row].view(name, now))
    }

    pub(super) fn edit_item(
        &mut self,
        source: &mut dyn Source,
        sku: &str,
        edit: &ItemEdit,
        version: Option<u64>,
    ) -> Result<Item, Halt> {
        let row = self.items.require(source, "item", sku)?;
        let old = &self.items[row];
        check::version(("item", sku), old.version, version)?;
        let mut new = old.clone();
        new.state = edit.state.unwrap_or(old.state);
        new.per_user = edit.per_user.unwrap_or(old.per_user);
        new.low_stock = edit.low_stock.unwrap_or(old.low_stock);
        new.metadata = edit.metadata.as_ref().unwrap_or(&old.metadata).clone();
        if let Some(total) = edit.total.filter(|&total| total != old.total) {
            old.check_without_codes("total", sku)?;
            let taken = old.held + old.sold;
            new.total = total;
            new.available = total.checked_sub(taken).ok_or_else(|| {
                Rejection::invalid("total", format!("must be at least the {taken} held and sold"))
            })?;
        }
        if new != *old {
            let state_event = (new.state != old.state).then_some(match new.state {
                SaleState::Open => "item.resumed",
                SaleState::Paused => "item.paused",
                SaleState::Closed => "item.closed",
            });
            let adjusted = (new.total != old.total).then_some("item.adjusted");
            let event = adjusted.or(state_event).unwrap_or("item.updated");
            self.change_item(row, sku, Some(event), |item| *item = new);
            if let Some(event) = adjusted.and(state_event) {
                self.events.push_with_data(event, sku, self.items[row].view(sku));
            }
        }
        Ok(self.items[row].view(sku))
    }

    pub(super) fn adjust(
        &mut self,
        source: &mut dyn Source,
        id: &str,
        lines: &[Delta],
        now: Millis,
    ) -> Result<Written<Adjustment>, Halt> {
        let view = |created_at: Millis| Adjustment {
            id: id.to_owned(),
            items: lines.to_vec(),
            created_at: created_at.into(),
        };
        if let Some(row) = self.adjustments.find(source, id)? {
            if self.adjustments[row].items != lines {
                return Err(Rejection::id_reused(id).into());
            }
            return Ok(Written::replay(view(self.adjustments[row].created_at)));
        }
        check::new_id("id", id)?;
        let rows = self.items.require_all(source, "item", lines.iter().map(|line| &*line.sku))?;
        for (Delta { sku, delta }, &row) in lines.iter().zip(&rows) {
            let item = &self.items[row];
            item.check_without_codes("items", sku)?;
            item.check_available(sku, delta.min(&0).unsigned_abs())?;
            if item.total.saturating_add_signed(*delta) > check::MAX_INTEGER {
                let reason = format!("would take the total of {sku:?} past {}", check::MAX_INTEGER);
                return Err(Rejection::invalid("items", reason).into());
            }
        }
        self.adjustments.create(id, AdjustmentRecord { items: lines.to_vec(), created_at: now });
        for (Delta { sku, delta }, row) in lines.iter().zip(rows) {
            self.change_item(row, sku, Some("item.adjusted"), |item| item.restock(*delta));
        }
        Ok(Written::first(view(now)))
    }
}

impl ItemRecord {
    pub(super) fn restock(&mut self, delta: i64) {
        self.total = self.total.saturating_add_signed(delta);
        self.available = self.available.saturating_add_signed(delta);
    }

    fn check_without_codes(&self, field: &str, sku: &str) -> Result<(), Rejection> {
        if self.has_codes {
            let reason = format!("the units of {sku:?} are its codes; add codes, or pause it");
            return Err(Rejection::invalid(field, reason));
        }
        Ok(())
    }
}
