//! Making, settling and reading a sale's claims.

use rushlane_core::hold::Settlement;
use rushlane_core::sale::records::{ClaimRecord, RefundRecord};
use rushlane_core::sale::{
    Claim, ClaimConfirmation, ClaimState, Command, Line, NewClaim, NewRefund, Refund, Reply,
};

use super::handle::SaleHandle;
use crate::handle::expect_reply;
use crate::search::search;
use crate::{Error, Page, Paging, Rejection, Timestamp, Written};

/// Which claims to list. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClaimFilter {
    user: Option<String>,
    state: Option<ClaimState>,
    draw: Option<String>,
}

impl ClaimFilter {
    /// Only the claims of `user`.
    #[must_use]
    pub fn user(self, user: impl Into<String>) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    /// Only claims in `state`. In a large sale, a page may then be short or empty before the end.
    #[must_use]
    pub fn state(self, state: ClaimState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Only the winners of the draw `id`. In a large sale, a page may then be short or empty before
    /// the end.
    #[must_use]
    pub fn draw(self, id: impl Into<String>) -> Self {
        Self { draw: Some(id.into()), ..self }
    }

    /// Whether `claim` passes the filter.
    pub fn matches(&self, claim: &Claim) -> bool {
        (self.user.is_none() || self.user == claim.user)
            && self.state.is_none_or(|state| state == claim.state)
            && (self.draw.is_none() || self.draw == claim.draw)
    }
}

impl SaleHandle {
    /// Claims units under `id`, a name of the caller's choice such as an order number.
    ///
    /// The same request under the same id is a replay, for ever. A refused claim is not
    /// remembered, so its id stays free. With [`NewClaim::wait_seconds`], or in a sale with a draw,
    /// check the claim's state: it may have no units yet.
    ///
    /// ```
    /// use rushlane::sale::{Line, NewClaim, SaleHandle};
    /// use rushlane::{Error, Rejection};
    ///
    /// async fn buy(sale: &SaleHandle, order: &str, user: &str) -> Result<bool, Error> {
    ///     let basket = NewClaim::basket(user, [Line::new("moutai", 2), Line::new("glass", 4)]);
    ///     let mut may_have_won = false;
    ///     loop {
    ///         match sale.claim(order, basket.clone()).await {
    ///             Ok(_) => return Ok(true),
    ///             Err(Error::Rejected(_)) if !may_have_won => return Ok(false),
    ///             // An earlier attempt may yet win, unless its id is released.
    ///             Err(Error::Rejected(_)) => {
    ///                 return match sale.release(order).await {
    ///                     Err(Error::Rejected(Rejection::WrongState { .. })) => Ok(true),
    ///                     released => released.map(|_| false),
    ///                 };
    ///             }
    ///             Err(error) if error.is_retryable() => {
    ///                 may_have_won |= error == Error::OutcomeUnknown;
    ///                 tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    ///             }
    ///             Err(error) => return Err(error),
    ///         }
    ///     }
    /// }
    /// ```
    pub async fn claim(
        &self,
        id: impl Into<String>,
        claim: NewClaim,
    ) -> Result<Written<Claim>, Error> {
        Ok(expect_reply!(
            Claim,
            self.book().run(Command::claim(&self.name, id.into(), claim)).await?
        ))
    }

    /// Fails with [`Error::Overloaded`] if a batch of `count` claims would be refused on arrival, and
    /// counts them as refused. A server can call this to avoid parsing such a batch. It reserves nothing.
    pub fn check_room(&self, count: usize) -> Result<(), Error> {
        self.book().check_room(count)
    }

    /// Makes up to 1,000 claims, each with its id. They are decided in order, and each succeeds or
    /// fails independently.
    pub async fn claim_batch(
        &self,
        claims: Vec<(String, NewClaim)>,
    ) -> Result<Vec<Result<Written<Claim>, Error>>, Rejection> {
        let commands = claims.into_iter().map(|(id, claim)| Command::claim(&self.name, id, claim));
        let replies = self.book().run_all("claims", commands).await?.into_iter();
        Ok(replies.map(|reply| Ok(expect_reply!(Claim, reply?))).collect())
    }

    /// Makes a held claim final. Once the hold has expired, this is rejected with
    /// [`Rejection::HoldExpired`].
    pub async fn confirm(&self, id: &str) -> Result<Claim, Error> {
        self.settle(id, Settlement::Confirm).await
    }

    /// Like [`SaleHandle::confirm`], but an expired claim takes its units again, if stock and the
    /// buyer's limits allow.
    pub async fn confirm_or_reacquire(&self, id: &str) -> Result<Claim, Error> {
        self.settle(id, Settlement::ConfirmOrReacquire).await
    }

    /// Confirms a claim, perhaps only in part or with more metadata.
    ///
    /// If the claim is confirmed already, but with other units or without this metadata, this is
    /// rejected with [`Rejection::WrongState`].
    pub async fn confirm_with(
        &self,
        id: &str,
        confirmation: ClaimConfirmation,
    ) -> Result<Claim, Error> {
        self.run_on_claim(Command::confirm(&self.name, id, confirmation)).await
    }

    /// Makes a held claim keep only `kept`, and puts the rest back on sale. Its expiry time stays.
    pub async fn reduce(&self, id: &str, kept: Vec<Line>) -> Result<Claim, Error> {
        self.run_on_claim(Command::reduce(&self.name, id, kept)).await
    }

    /// Gives a held, waiting or entered claim up. If no claim has the id, none can win under it
    /// from now on.
    pub async fn release(&self, id: &str) -> Result<Claim, Error> {
        self.settle(id, Settlement::Release).await
    }

    /// Lets a hold run at least until `expires_at`.
    pub async fn extend(&self, id: &str, expires_at: Timestamp) -> Result<Claim, Error> {
        self.settle(id, Settlement::Extend(expires_at)).await
    }

    /// Refunds the confirmed claim `claim`, whole or in part, under the refund's own `id`.
    pub async fn refund(
        &self,
        claim: &str,
        id: &str,
        refund: NewRefund,
    ) -> Result<Written<Refund>, Error> {
        Ok(expect_reply!(
            Refund,
            self.book().run(Command::refund(&self.name, claim, id, refund)).await?
        ))
    }

    /// Looks a claim up by its id.
    pub async fn get_claim(&self, id: &str) -> Result<Claim, Error> {
        self.run_on_claim(Command::read_claim(&self.name, id)).await
    }

    /// Lists claims: one buyer's oldest first or [newest first](Paging::newest_first), and otherwise by id.
    pub async fn claims(
        &self,
        filter: &ClaimFilter,
        paging: &Paging,
    ) -> Result<Page<Claim>, Error> {
        if filter.state.is_none() && filter.draw.is_none() {
            return self.claims_of(filter, paging).await;
        }
        let read = |paging| async move { self.claims_of(filter, &paging).await };
        search(paging, read, |claim| filter.matches(claim)).await
    }

    /// Lists the refunds, each with its claim, by the claim's id and then their own.
    pub async fn refunds(&self, paging: &Paging) -> Result<Page<(Refund, Claim)>, Error> {
        let view = |refund: &RefundRecord, id: &str, reply| {
            let claim: Claim = expect_reply!(Claim, reply).value;
            (refund.view(&claim.id, id, claim.state), claim)
        };
        let read_claim = |id: &str| Command::read_claim(&self.name, id);
        self.book().list_refunds(Command::read_sale(&self.name), paging, read_claim, view).await
    }

    /// Lists one claim's refunds, by id.
    pub async fn refunds_of(&self, claim: &str, paging: &Paging) -> Result<Page<Refund>, Error> {
        // An invalid request is refused before anything is read.
        paging.key()?;
        let state = self.get_claim(claim).await?.state;
        let view = |refund: &RefundRecord, id: &str| refund.view(claim, id, state);
        self.book().list_refunds_of(Command::read_sale(&self.name), claim, paging, view).await
    }

    async fn claims_of(&self, filter: &ClaimFilter, paging: &Paging) -> Result<Page<Claim>, Error> {
        let Some(user) = &filter.user else {
            return self
                .book()
                .list(Command::read_sale(&self.name), paging, ClaimRecord::view)
                .await;
        };
        let read = Command::read_claims_of(&self.name, user, paging.after.as_deref(), paging.limit);
        Ok(expect_reply!(
            Claims,
            self.book().run(read.map(|it| it.newest_first(paging.is_newest_first))).await?
        ))
    }

    async fn settle(&self, id: &str, settlement: Settlement) -> Result<Claim, Error> {
        self.run_on_claim(Command::settle(&self.name, id, settlement)).await
    }

    async fn run_on_claim(&self, command: Result<Command, Rejection>) -> Result<Claim, Error> {
        Ok(expect_reply!(Claim, self.book().run(command).await?).value)
    }
}
