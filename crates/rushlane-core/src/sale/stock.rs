//! Moving units between an item's counters, with the codes and the allowance that go with them.
//!
//! A move has two phases. Planning does all the reading and checking, and changes nothing. Carrying
//! the plan out cannot fail.

use serde::Serialize;

use super::SaleBook;
use super::allowance::Allowance;
use super::codes::LoadedCode;
use super::records::{AssignedCode, ItemRecord, LineRecord};
use crate::{Halt, Rejection, Row, Source, check};

/// The loaded records that will change when the units of some lines are moved.
pub(super) struct StockMove<'a> {
    lines: &'a [LineRecord],
    pub items: Vec<Row>,
    pub allowance: Allowance<'a>,
    /// The codes to move. When they are being taken, each has the index of its line.
    codes: Vec<(usize, LoadedCode)>,
}

/// The counter of an item that holds units while they are not available.
#[derive(Clone, Copy)]
pub(super) enum Counter {
    Held,
    Sold,
}

impl SaleBook {
    /// Loads the items and the buyer's records that moving `lines` needs. It does not load codes.
    pub(super) fn plan_move<'a>(
        &mut self,
        source: &mut dyn Source,
        user: &'a str,
        lines: &'a [LineRecord],
    ) -> Result<StockMove<'a>, Halt> {
        self.effort += lines.iter().map(|line| line.codes.len().max(1)).sum::<usize>();
        let skus = lines.iter().map(|line| line.sku.as_str());
        let items = self.items.require_all(source, "item", skus.clone());
        let allowance = self.allowance(source, user, skus);
        Ok(StockMove { lines, items: items?, allowance: allowance?, codes: Vec::new() })
    }

    /// Checks the per-user limits and the stock for the planned lines, and picks their codes.
    pub(super) fn plan_take(
        &mut self,
        source: &mut dyn Source,
        plan: &mut StockMove,
        sale_limit: Option<u64>,
    ) -> Result<(), Halt> {
        let lines = || plan.lines.iter().zip(&plan.items).enumerate();
        // Limits are checked before stock, because "you already have one" tells a buyer more than
        // "sold out".
        for (index, (line, &row)) in lines() {
            let limit = self.items[row].per_user;
            self.check_item_limit(&plan.allowance, (index, &line.sku), line.quantity, limit)?;
        }
        let units = plan.lines.iter().map(|line| line.quantity).sum();
        self.check_sale_limit(&plan.allowance, units, sale_limit)?;

        let mut code_count = 0;
        for (index, (line, &row)) in lines() {
            let mut codes = self.load_named_codes(source, line)?;
            self.items[row].check_available(&line.sku, line.quantity)?;
            if self.items[row].has_codes {
                code_count += line.quantity;
                if code_count > check::MAX_ELEMENTS as u64 {
                    return Err(
                        Rejection::too_large("items", "must take at most 1000 codes").into()
                    );
                }
                self.pick_free_codes(source, line, &mut codes)?;
            }
            plan.codes.extend(codes.into_iter().map(|loaded| (index, loaded)));
        }
        Ok(())
    }

    /// Takes the planned units, and writes their codes into the claim's lines.
    pub(super) fn take_units(&mut self, plan: &mut StockMove, claim: Row, counter: Counter) {
        self.effort += plan.codes.len().saturating_sub(plan.lines.len());
        for &(index, loaded) in &plan.codes {
            let code = self.mark_code(loaded, true).to_owned();
            let assigned = AssignedCode { code, position: loaded.position, refunded: false };
            self.claims[claim].items[index].codes.push(assigned);
        }
        for (index, (line, &row)) in plan.lines.iter().zip(&plan.items).enumerate() {
            self.use_allowance(&mut plan.allowance, (index, &line.sku), line.quantity);
            self.change_item(row, &line.sku, None, |item| {
                item.available -= line.quantity;
                *item.counter(counter) += line.quantity;
            });
        }
    }

    /// Loads the records needed to put `lines` and their codes back on sale.
    pub(super) fn plan_return<'a>(
        &mut self,
        source: &mut dyn Source,
        user: &'a str,
        lines: &'a [LineRecord],
        counter: Counter,
    ) -> Result<StockMove<'a>, Halt> {
        let plan = self.plan_move(source, user, lines);
        let positions =
            lines.iter().flat_map(|it| it.codes.iter().map(|code| (&*it.sku, code.position)));
        let codes = self.load_codes(source, positions);
        let mut plan = plan?;
        plan.codes = codes?.into_iter().map(|loaded| (0, loaded)).collect();
        self.check_counter_covers(lines, &plan.items, counter)?;
        Ok(plan)
    }

    pub(super) fn return_units(&mut self, mut plan: StockMove, counter: Counter) {
        for &(_, loaded) in &plan.codes {
            self.mark_code(loaded, false);
        }
        for (index, (line, &row)) in plan.lines.iter().zip(&plan.items).enumerate() {
            self.restore_allowance(&mut plan.allowance, (index, &line.sku), line.quantity);
            self.change_item(row, &line.sku, None, |item| {
                *item.counter(counter) -= line.quantity;
                item.available += line.quantity;
            });
        }
    }

    /// Checks that each item's `counter` holds at least the units of its line. This fails only if
    /// an item was edited in the store, and keeps the counter from going below zero.
    pub(super) fn check_counter_covers(
        &self,
        lines: &[LineRecord],
        items: &[Row],
        counter: Counter,
    ) -> Result<(), Halt> {
        let is_short = |(line, row): &(&LineRecord, &Row)| {
            let item = &self.items[**row];
            line.quantity > if matches!(counter, Counter::Held) { item.held } else { item.sold }
        };
        match lines.iter().zip(items).find(is_short) {
            Some((line, _)) => {
                Err(Halt::Damaged(format!("item {:?} counts fewer units than a claim", line.sku)))
            }
            None => Ok(()),
        }
    }

    /// Changes an item and raises its version. Records `event`, and then a low-stock or sold-out
    /// event if the change took the available units down to that level.
    pub(super) fn change_item(
        &mut self,
        row: Row,
        sku: &str,
        event: Option<&'static str>,
        change: impl FnOnce(&mut ItemRecord),
    ) {
        let item = &mut self.items[row];
        let before = item.available;
        change(item);
        item.version += 1;
        if let Some(event) = event {
            self.events.push_with_data(event, sku, item.view(sku));
        }
        let fell_to = |level| before > level && item.available <= level;
        if item.low_stock.is_some_and(fell_to) {
            self.events.push_with_data("item.low_stock", sku, item.stock());
        }
        if fell_to(0) {
            self.events.push_with_data("item.sold_out", sku, item.stock());
        }
    }
}

/// An item's counters at the moment of an event.
#[derive(Serialize)]
struct Stock {
    total: u64,
    available: u64,
    held: u64,
    sold: u64,
    version: u64,
}

impl ItemRecord {
    fn stock(&self) -> Stock {
        let Self { total, available, held, sold, version, .. } = *self;
        Stock { total, available, held, sold, version }
    }

    pub(super) fn check_available(&self, sku: &str, requested: u64) -> Result<(), Rejection> {
        let Self { available, held, .. } = *self;
        if requested > available {
            return Err(Rejection::SoldOut { sku: sku.to_owned(), requested, available, held });
        }
        Ok(())
    }

    fn counter(&mut self, counter: Counter) -> &mut u64 {
        match counter {
            Counter::Held => &mut self.held,
            Counter::Sold => &mut self.sold,
        }
    }
}
