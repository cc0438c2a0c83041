//! How a held claim ends: confirmed, released or expired.

use super::records::{ClaimRecord, LineRecord};
use super::stock::Counter;
use super::{Claim, ClaimState, SaleBook};
use crate::hold::{Settlement, Stage, Step};
use crate::{Halt, Millis, Row, Source, check};

impl SaleBook {
    pub(super) fn settle(
        &mut self,
        source: &mut dyn Source,
        settings: Row,
        id: &str,
        settlement: Settlement,
        now: Millis,
    ) -> Result<Claim, Halt> {
        if settlement == Settlement::Release && self.claims.find(source, id)?.is_none() {
            check::new_id("id", id)?;
            self.claims.create(id, ClaimRecord::released_id(now));
            self.events.push("claim.released", id);
        }
        let row = self.current_claim(source, id, now)?;
        match self.claims[row].stage().step(settlement, now)? {
            None => {}
            Some(Step::Confirm) => self.confirm(source, row, id)?,
            Some(Step::Reacquire) => self.reacquire(source, settings, row, id)?,
            Some(Step::Release) => self.end_hold(source, row, id, ClaimState::Released)?,
            Some(Step::Extend(until)) => {
                self.change_claim("claim.extended", row, id).expires_at = Some(until);
            }
        }
        Ok(self.claims[row].view(id))
    }

    /// Finds a claim. If its hold has run out, that takes effect first.
    pub(super) fn current_claim(
        &mut self,
        source: &mut dyn Source,
        id: &str,
        now: Millis,
    ) -> Result<Row, Halt> {
        let row = self.claims.require(source, "claim", id)?;
        self.effort += self.claims.effort(row);
        self.expire_if_overdue(source, row, id, now)?;
        Ok(row)
    }

    pub(super) fn expire_if_overdue(
        &mut self,
        source: &mut dyn Source,
        row: Row,
        id: &str,
        now: Millis,
    ) -> Result<(), Halt> {
        if self.claims[row].stage().is_overdue(now) {
            self.end_hold(source, row, id, ClaimState::Expired)?;
        }
        Ok(())
    }

    /// Asks for a claim and, once it is loaded and if `is_moving`, for what its units touch.
    pub(super) fn hint_claim(
        &mut self,
        source: &mut dyn Source,
        id: &str,
        is_moving: impl Fn(ClaimState) -> bool,
    ) {
        let row = self.claims.hint(source, id);
        self.effort += row.map_or(0, |row| self.claims.effort(row));
        if let Some(row) = row.filter(|&row| is_moving(self.claims[row].state)) {
            let (user, lines) = self.claims[row].contents();
            _ = self.plan_return(source, &user, &lines, Counter::Held);
        }
    }

    fn confirm(&mut self, source: &mut dyn Source, row: Row, id: &str) -> Result<(), Halt> {
        let lines = self.claims[row].items.clone();
        self.effort += lines.len();
        let items = self.items.follow_all(source, lines.iter().map(|line| &line.sku))?;
        self.check_counted(&lines, &items, Counter::Held)?;
        self.change_claim("claim.confirmed", row, id).enter(ClaimState::Confirmed);
        for (line, item) in lines.iter().zip(items) {
            self.change_item(item, &line.sku, None, |item| {
                item.held -= line.quantity;
                item.sold += line.quantity;
            });
        }
        Ok(())
    }

    /// The claim is not new, so the window, a pause and its expected versions do not stop it.
    fn reacquire(
        &mut self,
        source: &mut dyn Source,
        settings: Row,
        row: Row,
        id: &str,
    ) -> Result<(), Halt> {
        let (user, lines) = self.claims[row].contents();
        let mut plan = self.plan(source, &user, &lines)?;
        self.plan_taking(source, &mut plan, self.settings[settings].per_user)?;
        self.change_claim("claim.confirmed", row, id).enter(ClaimState::Confirmed);
        self.take(&mut plan, row, Counter::Sold);
        Ok(())
    }

    fn end_hold(
        &mut self,
        source: &mut dyn Source,
        row: Row,
        id: &str,
        state: ClaimState,
    ) -> Result<(), Halt> {
        let (user, lines) = self.claims[row].contents();
        let plan = self.plan_return(source, &user, &lines, Counter::Held)?;
        let event = if state == ClaimState::Expired { "claim.expired" } else { "claim.released" };
        let claim = self.change_claim(event, row, id);
        claim.enter(state);
        claim.items.iter_mut().for_each(|line| line.codes.clear());
        self.give_back(plan, Counter::Held);
        Ok(())
    }

    fn change_claim(&mut self, event: &'static str, row: Row, id: &str) -> &mut ClaimRecord {
        self.events.change(event, (&mut self.claims, row, id), None)
    }
}

impl ClaimRecord {
    pub(super) fn stage(&self) -> Stage {
        match self.state {
            ClaimState::Held => Stage::Held(self.expires_at.unwrap_or_default()),
            ClaimState::Confirmed => Stage::Confirmed,
            ClaimState::Expired => Stage::Expired(self.expired_at.unwrap_or_default()),
            ClaimState::Released => Stage::Released,
            ClaimState::Refunded => Stage::Refunded,
        }
    }

    /// The buyer and the lines, copied so that the draft can change meanwhile.
    pub(super) fn contents(&self) -> (String, Vec<LineRecord>) {
        (self.user.clone().unwrap_or_default(), self.items.clone())
    }

    fn enter(&mut self, state: ClaimState) {
        self.expired_at = self.expires_at.take().filter(|_| state == ClaimState::Expired);
        self.state = state;
    }
}
