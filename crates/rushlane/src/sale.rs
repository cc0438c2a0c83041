//! Sales: limited stock that many buyers claim at once.
//!
//! ```
//! use rushlane::sale::{ClaimState, NewClaim, NewItem, NewRefund, NewSale};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let rushlane = rushlane::Rushlane::open(&folder.path().join("a").display().to_string()).await?;
//! let sale = rushlane.sale("double11");
//! sale.create(NewSale::new([NewItem::new("moutai", 100)]).hold_seconds(900)).await?;
//!
//! let claim = sale.claim("order-1", NewClaim::one("u42", "moutai")).await?.value;
//! assert_eq!(claim.state, ClaimState::Held);
//! sale.confirm("order-1").await?;
//! assert_eq!(sale.item("moutai").await?.sold, 1);
//!
//! sale.refund("order-1", "return-1", NewRefund::restocking()).await?;
//! assert_eq!(sale.item("moutai").await?.available, 100);
//! # Ok(()) }
//! ```

use std::sync::Arc;
use std::time::{Duration, Instant};

use rushlane_core::hold::Settlement;
use rushlane_core::sale::records::{ClaimRecord, ItemRecord};
pub use rushlane_core::sale::{
    Adjustment, Claim, ClaimLine, ClaimState, CodesAdded, Delta, Item, ItemEdit, ItemsAdded, Line,
    NewClaim, NewCodes, NewItem, NewRefund, NewSale, Refund, RefundLine, Sale, SaleEdit, SaleState,
};
use rushlane_core::sale::{Command, Reply, SaleBook};
use rushlane_core::{PageBudget, check};

use crate::handle::{Handle, expect_reply};
use crate::instance::Instance;
use crate::{Error, Event, Page, Paging, Rejection, Second, Timestamp, Written};

/// How long a list looks for claims in one state before it returns what it has.
const SEARCH_TIME: Duration = Duration::from_millis(300);

/// One sale. Every read includes everything that any instance acknowledged before it began.
#[derive(Clone, Debug)]
pub struct SaleHandle {
    pub(crate) instance: Arc<Instance>,
    pub(crate) name: String,
}

/// Which claims to list. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClaimFilter {
    user: Option<String>,
    state: Option<ClaimState>,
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
}

impl SaleHandle {
    /// Creates the sale. The same request again is a replay, and a different one is rejected
    /// with [`Rejection::AlreadyExists`].
    pub async fn create(&self, sale: NewSale) -> Result<Written<Sale>, Error> {
        Ok(expect_reply!(Sale, self.book().run(Command::create(&self.name, sale)).await?))
    }

    /// Reads the sale's settings.
    pub async fn get(&self) -> Result<Sale, Error> {
        Ok(expect_reply!(Sale, self.book().run(Command::read_sale(&self.name)).await?).value)
    }

    /// Edits the settings. With a `version`, it is rejected with [`Rejection::VersionMismatch`]
    /// if they were edited since.
    pub async fn edit(&self, edit: SaleEdit, version: Option<u64>) -> Result<Sale, Error> {
        Ok(expect_reply!(Sale, self.book().run(Command::edit(&self.name, edit, version)).await?)
            .value)
    }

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
        self.book().list(Command::read_sale(&self.name), paging, ItemRecord::view).await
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
        Ok(expect_reply!(
            Adjustment,
            self.book().run(Command::adjust(&self.name, id, lines)).await?
        ))
    }

    /// Adds coupon codes under `id`, to an item that was created with a total of 0.
    pub async fn add_codes(
        &self,
        sku: &str,
        id: &str,
        codes: NewCodes,
    ) -> Result<Written<CodesAdded>, Error> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|cause| {
            Error::StoreUnavailable(format!("no source of randomness: {cause}"))
        })?;
        let command = Command::add_codes(&self.name, (sku, id), codes, secret);
        Ok(expect_reply!(CodesAdded, self.book().run(command).await?))
    }

    /// Claims units under `id`, a name of the caller's choice such as an order number.
    ///
    /// The same request under the same id is a replay, for ever. A refused claim is not
    /// remembered, so its id stays free.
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

    /// Gives a held claim up. If no claim has the id, none can win under it from now on.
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
        Ok(expect_reply!(Claim, self.book().run(Command::read_claim(&self.name, id)).await?).value)
    }

    /// Lists claims: one buyer's oldest first, and otherwise by id.
    pub async fn claims(
        &self,
        filter: &ClaimFilter,
        paging: &Paging,
    ) -> Result<Page<Claim>, Error> {
        let Some(state) = filter.state else { return self.claims_of(filter, paging).await };
        check::page_limit(paging.limit)?;
        let (give_up, mut data) = (Instant::now() + SEARCH_TIME, Vec::new());
        let mut budget = PageBudget::new(paging.limit);
        let mut at = paging.clone().limit(check::MAX_ELEMENTS);
        loop {
            let page = self.claims_of(filter, &at).await?;
            let mut with_page = budget.clone();
            let is_surplus = |it: &Claim| it.state == state && !with_page.take(json_length(it));
            if let Some(surplus) = page.data.iter().position(is_surplus) {
                // The cursor must point at the last claim that fits, so read a shorter page that
                // ends there.
                at.limit = surplus;
                continue;
            }
            budget = with_page;
            data.extend(page.data.into_iter().filter(|claim| claim.state == state));
            match page.next {
                Some(next) if !budget.is_full() && Instant::now() < give_up => at = at.after(next),
                next => return Ok(Page::new(data, next)),
            }
        }
    }

    async fn claims_of(&self, filter: &ClaimFilter, paging: &Paging) -> Result<Page<Claim>, Error> {
        let Some(user) = &filter.user else {
            return self
                .book()
                .list(Command::read_sale(&self.name), paging, ClaimRecord::view)
                .await;
        };
        let read = Command::read_claims_of(&self.name, user, paging.after.as_deref(), paging.limit);
        Ok(expect_reply!(Claims, self.book().run(read).await?))
    }

    /// Reads the sale's events in order, from the start or from [`Paging::after`]. If there is
    /// none yet, it waits up to `wait`, at most 60 s. The page always has a [`Page::next`].
    pub async fn events(&self, paging: &Paging, wait: Duration) -> Result<Page<Event>, Error> {
        self.book().events(paging, wait).await
    }

    /// The claims that this instance has answered in each of the last 120 seconds, oldest first.
    pub fn activity(&self) -> Vec<Second> {
        self.book().lanes.activity(&self.name)
    }

    /// Reads up to `limit` of the newest events, oldest first. [`Page::next`] goes on after them.
    pub async fn latest_events(&self, limit: usize) -> Result<Page<Event>, Error> {
        self.book().latest_events(limit).await
    }

    /// Waits, without a deadline, until everything acknowledged so far can be queried in the
    /// store's plain collections. Durability never depends on this.
    pub async fn flush(&self) -> Result<(), Error> {
        self.book().flush().await
    }

    async fn settle(&self, id: &str, settlement: Settlement) -> Result<Claim, Error> {
        Ok(expect_reply!(
            Claim,
            self.book().run(Command::settle(&self.name, id, settlement)).await?
        )
        .value)
    }

    fn book(&self) -> Handle<'_, SaleBook> {
        Handle { lanes: &self.instance.sales, name: &self.name }
    }
}

fn json_length(claim: &Claim) -> usize {
    serde_json::to_vec(claim).expect("a claim is plain data").len()
}
