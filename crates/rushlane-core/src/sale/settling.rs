//! How units move when a held claim is settled. The rules for settling are in [`crate::hold`].

use super::records::{ClaimRecord, LineRecord};
use super::stock::Counter;
use super::{ClaimState, SaleBook};
use crate::events::Events;
use crate::hold::{HoldBook, HoldEvents, HoldRecord, HoldState, Outcome};
use crate::{Halt, Millis, Row, Source, Table};

impl HoldBook for SaleBook {
    type Hold = ClaimRecord;
    /// The sale's per-user limit.
    type Limits = Option<u64>;

    fn holds_and_events(&mut self) -> (&mut Table<ClaimRecord>, &mut Events) {
        (&mut self.claims, &mut self.events)
    }

    fn count_read(&mut self, row: Row) {
        self.effort += self.claims.effort(row);
    }

    fn confirm_hold(&mut self, source: &mut dyn Source, row: Row, id: &str) -> Result<(), Halt> {
        let lines = self.claims[row].items.clone();
        self.effort += lines.len();
        let items = self.items.find_all_referenced(source, lines.iter().map(|line| &line.sku))?;
        self.check_counter_covers(&lines, &items, Counter::Held)?;
        self.record_outcome(row, id, Outcome::Confirmed);
        for (line, item) in lines.iter().zip(items) {
            self.change_item(item, &line.sku, None, |item| {
                item.held -= line.quantity;
                item.sold += line.quantity;
            });
        }
        Ok(())
    }

    /// The claim is not new, so the sale's start and end times, a pause and the claim's expected
    /// versions are not checked again.
    fn reacquire(
        &mut self,
        source: &mut dyn Source,
        row: Row,
        id: &str,
        per_user: Option<u64>,
    ) -> Result<(), Halt> {
        let (user, lines) = self.claims[row].user_and_lines();
        let mut plan = self.plan_move(source, &user, &lines)?;
        self.plan_take(source, &mut plan, per_user)?;
        self.record_outcome(row, id, Outcome::Confirmed);
        self.take_units(&mut plan, row, Counter::Sold);
        Ok(())
    }

    fn cancel_hold(
        &mut self,
        source: &mut dyn Source,
        row: Row,
        id: &str,
        outcome: Outcome,
    ) -> Result<(), Halt> {
        self.has_cancelled_holds = true;
        let (user, lines) = self.claims[row].user_and_lines();
        let plan = self.plan_return(source, &user, &lines, Counter::Held)?;
        self.record_outcome(row, id, outcome);
        self.claims[row].items.iter_mut().for_each(|line| line.codes.clear());
        self.return_units(plan, Counter::Held);
        Ok(())
    }
}

impl SaleBook {
    /// Asks for what confirming a hold changes: the claim and its items, but not its buyer.
    pub(super) fn preload_confirm(&mut self, source: &mut dyn Source, id: &str) {
        self.preload_claim(source, id, |_| false);
        if let Some(row) = self.claims.preload(source, id) {
            _ = self.items.find_all(source, self.claims[row].items.iter().map(|line| &line.sku));
        }
    }

    /// Asks for a claim ahead of time. If it is already loaded and `will_move_units` is true for
    /// its state, also asks for the records that moving its units changes.
    pub(super) fn preload_claim(
        &mut self,
        source: &mut dyn Source,
        id: &str,
        will_move_units: impl Fn(ClaimState) -> bool,
    ) {
        let row = self.claims.preload(source, id);
        self.effort += row.map_or(0, |row| self.claims.effort(row));
        if let Some(row) = row.filter(|&row| will_move_units(self.claims[row].state)) {
            let (user, lines) = self.claims[row].user_and_lines();
            _ = self.plan_return(source, &user, &lines, Counter::Held);
        }
    }
}

impl HoldRecord for ClaimRecord {
    const NOUN: &'static str = "claim";
    const EVENTS: HoldEvents = HoldEvents {
        confirmed: "claim.confirmed",
        released: "claim.released",
        expired: "claim.expired",
        extended: "claim.extended",
    };

    fn tombstone(now: Millis) -> Self {
        Self {
            expires_at: None,
            user: None,
            state: ClaimState::Released,
            items: Vec::new(),
            created_at: now,
            expired_at: None,
            hold_seconds: None,
            own_hold: false,
            metadata: None,
        }
    }

    fn hold_state(&self) -> HoldState {
        match self.state {
            ClaimState::Held => HoldState::Held(self.expires_at.unwrap_or_default()),
            ClaimState::Confirmed => HoldState::Confirmed,
            ClaimState::Expired => HoldState::Expired(self.expired_at.unwrap_or_default()),
            ClaimState::Released => HoldState::Released,
            ClaimState::Refunded => HoldState::Refunded,
        }
    }

    fn set_outcome(&mut self, outcome: Outcome) {
        self.state = match outcome {
            Outcome::Confirmed => ClaimState::Confirmed,
            Outcome::Released => ClaimState::Released,
            Outcome::Expired => ClaimState::Expired,
        };
    }

    fn expiry_fields(&mut self) -> (&mut Option<Millis>, &mut Option<Millis>) {
        (&mut self.expires_at, &mut self.expired_at)
    }
}

impl ClaimRecord {
    /// Copies the buyer and the lines, so that the caller can change the draft while it uses them.
    fn user_and_lines(&self) -> (String, Vec<LineRecord>) {
        (self.user.as_deref().unwrap_or_default().to_owned(), self.items.clone())
    }
}
