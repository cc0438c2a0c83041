//! Making claims and looking them up.

use super::records::{ClaimRecord, LineRecord, Settings};
use super::requests::CheckedClaim;
use super::stock::Counter;
use super::{Claim, ClaimState, SaleBook, SaleState};
use crate::hold::{self, HoldBook, HoldRecord};
use crate::{Halt, Millis, Page, Rejection, Row, Source, Written, check};

impl SaleBook {
    pub(super) fn claim(
        &mut self,
        source: &mut dyn Source,
        settings: Row,
        id: &str,
        request: &CheckedClaim,
        now: Millis,
    ) -> Result<Written<Claim>, Halt> {
        let Settings { hold_seconds: sale_hold_seconds, per_user, .. } = self.settings[settings];
        // Replays are recognised before any other check, so that a claim that won gets the same
        // answer after the sale has sold out or closed.
        if let Some(row) = self.claims.find(source, id)? {
            self.count_read(row);
            self.claims[row].check_same_request(id, request, sale_hold_seconds)?;
            self.expire_if_overdue(source, row, id, now)?;
            return Ok(Written::replay(self.claims[row].view(id)));
        }
        check::new_id("id", id)?;
        self.settings[settings].check_open(now)?;
        let mut plan = self.plan_move(source, &request.user, &request.lines)?;
        for (line, &row) in request.lines.iter().zip(&plan.items) {
            self.items[row].state.check_open(Some(&line.sku))?;
            check::version(("item", &line.sku), self.items[row].version, line.expected_version)?;
        }
        self.plan_take(source, &mut plan, per_user)?;

        let record = ClaimRecord::new(request, sale_hold_seconds, now);
        let (event, counter) = match record.state {
            ClaimState::Held => ("claim.held", Counter::Held),
            _ => ("claim.confirmed", Counter::Sold),
        };
        let row = self.claims.create(id, record);
        self.add_to_buyer_claims(&mut plan.allowance, id);
        self.events.push(event, id);
        self.take_units(&mut plan, row, counter);
        let mut claim = self.claims[row].view(id);
        for (line, &row) in claim.items.iter_mut().zip(&plan.items) {
            line.available = Some(self.items[row].available);
            line.version = Some(self.items[row].version);
        }
        Ok(Written::first(claim))
    }

    pub(super) fn preload_claim_request(
        &mut self,
        source: &mut dyn Source,
        request: &CheckedClaim,
    ) {
        _ = self.plan_move(source, &request.user, &request.lines);
        for line in &request.lines {
            _ = self.load_named_codes(source, line);
        }
    }

    pub(super) fn claims_of(
        &mut self,
        source: &mut dyn Source,
        user: &str,
        start: usize,
        limit: usize,
    ) -> Result<Page<Claim>, Halt> {
        let Some(buyer) = self.buyers.find(source, user)? else {
            return Ok(Page { data: Vec::new(), next: None });
        };
        let list = &self.buyers[buyer].claims;
        let ids = list.read(&mut self.buyer_pages, source, user, start, limit)?;
        ids.view(&mut self.claims, source, &mut self.effort, ClaimRecord::view)
    }
}

impl Settings {
    fn check_open(&self, now: Millis) -> Result<(), Rejection> {
        self.state.check_open(None)?;
        match (self.starts_at, self.ends_at) {
            (Some(start), _) if now < start => {
                Err(Rejection::NotStarted { starts_at: start.into() })
            }
            (_, Some(end)) if now >= end => Err(Rejection::Ended { ends_at: end.into() }),
            _ => Ok(()),
        }
    }
}

impl SaleState {
    fn check_open(self, sku: Option<&str>) -> Result<(), Rejection> {
        match self {
            Self::Open => Ok(()),
            Self::Paused => Err(Rejection::Paused { sku: sku.map(str::to_owned) }),
            Self::Closed => Err(Rejection::Closed { sku: sku.map(str::to_owned) }),
        }
    }
}

impl ClaimRecord {
    fn new(request: &CheckedClaim, sale_hold_seconds: Option<u64>, now: Millis) -> Self {
        let hold_seconds = request.hold_seconds.or(sale_hold_seconds);
        Self {
            expires_at: hold_seconds.map(|seconds| hold::expiry_after(now, seconds)),
            user: Some(request.user.as_str().into()),
            state: hold_seconds.map_or(ClaimState::Confirmed, |_| ClaimState::Held),
            items: request.lines.clone(),
            hold_seconds,
            own_hold: request.hold_seconds.is_some(),
            metadata: request.metadata.clone(),
            ..Self::tombstone(now)
        }
    }

    /// Checks that `request` asks for the same as the request that made this claim. The order of
    /// the lines does not matter.
    fn check_same_request(
        &self,
        id: &str,
        request: &CheckedClaim,
        sale_hold_seconds: Option<u64>,
    ) -> Result<(), Rejection> {
        fn sorted_lines(lines: &[LineRecord]) -> Vec<(&str, u64, Option<u64>, &[String])> {
            let lines =
                lines.iter().map(|it| (&*it.sku, it.quantity, it.expected_version, &*it.named));
            let mut lines: Vec<_> = lines.collect();
            lines.sort_unstable();
            lines
        }

        let Some(user) = &self.user else { return Err(self.hold_state().wrong_state()) };
        // If both requests left the duration to the sale, they match even if the sale's default has
        // been edited in between.
        let both_inherit = !self.own_hold && request.hold_seconds.is_none();
        let is_same = *user == request.user
            && (both_inherit || self.hold_seconds == request.hold_seconds.or(sale_hold_seconds))
            && self.metadata == request.metadata
            && sorted_lines(&self.items) == sorted_lines(&request.lines);
        if is_same { Ok(()) } else { Err(Rejection::id_reused(id)) }
    }
}
