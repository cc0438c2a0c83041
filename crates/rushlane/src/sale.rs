//! Sales: limited stock that many buyers claim at once.

use rushlane_core::sale::records::{ClaimRecord, ItemRecord};
pub use rushlane_core::sale::{
    Claim, ClaimLine, ClaimState, Item, ItemsAdded, Line, NewClaim, NewItem, NewSale, Sale,
    SaleState,
};
use rushlane_core::sale::{Command, Reply, SaleBook};
use rushlane_core::{Page, Rejection, Written, check};
use rushlane_engine::{Error, Lanes};

use crate::{Paging, Rushlane};

/// Takes the one variant of [`Reply`] that a command is documented to give.
macro_rules! expect {
    ($variant:ident, $reply:expr) => {
        match $reply {
            Reply::$variant(value) => value,
            other => unreachable!("a command gave the wrong kind of reply: {other:?}"),
        }
    };
}

/// One sale. Every read includes everything that any instance acknowledged before it began.
#[derive(Clone, Debug)]
pub struct SaleHandle {
    pub(crate) rushlane: Rushlane,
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

    /// Only claims in `state`. A page may then be short, or empty, before the list has ended.
    #[must_use]
    pub fn state(self, state: ClaimState) -> Self {
        Self { state: Some(state), ..self }
    }
}

impl SaleHandle {
    /// Creates the sale. The same request again is a replay, and a different one is rejected
    /// with [`Rejection::AlreadyExists`].
    pub async fn create(&self, sale: NewSale) -> Result<Written<Sale>, Error> {
        Ok(expect!(Sale, self.run(Command::create(&self.name, sale)?).await?))
    }

    /// Reads the sale's settings.
    pub async fn get(&self) -> Result<Sale, Error> {
        Ok(expect!(Sale, self.run(Command::read_sale(&self.name)?).await?).value)
    }

    /// Adds up to 1,000 items. Those whose SKU is there already are left alone.
    pub async fn add_items(&self, items: Vec<NewItem>) -> Result<ItemsAdded, Error> {
        Ok(expect!(ItemsAdded, self.run(Command::add_items(&self.name, items)?).await?))
    }

    /// Reads an item and its stock.
    pub async fn item(&self, sku: &str) -> Result<Item, Error> {
        Ok(expect!(Item, self.run(Command::read_item(&self.name, sku)?).await?))
    }

    /// Lists the items, by SKU.
    pub async fn items(&self, paging: &Paging) -> Result<Page<Item>, Error> {
        self.list(paging.scan(self.lanes(), &self.name, ItemRecord::view)).await
    }

    /// Claims units under `id`, a name of the caller's choice such as an order number.
    ///
    /// The same request under the same id is a replay, for ever. A refused claim is not
    /// remembered, so its id stays free.
    ///
    /// ```
    /// use rushlane::sale::{Line, NewClaim, SaleHandle};
    ///
    /// async fn buy(sale: &SaleHandle, order: &str, user: &str) -> Result<bool, rushlane::Error> {
    ///     let basket = NewClaim::basket(user, [Line::new("moutai", 2), Line::new("glass", 4)]);
    ///     loop {
    ///         match sale.claim(order, basket.clone()).await {
    ///             Ok(_) => return Ok(true),
    ///             Err(rushlane::Error::Rejected(_)) => return Ok(false),
    ///             Err(error) if error.is_retryable() => {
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
        Ok(expect!(Claim, self.run(Command::claim(&self.name, id.into(), claim)?).await?))
    }

    /// Makes up to 1,000 claims, each with its id. They are decided in order and each alone.
    pub async fn claim_batch(
        &self,
        claims: Vec<(String, NewClaim)>,
    ) -> Result<Vec<Result<Written<Claim>, Error>>, Rejection> {
        check::book_name("sale", &self.name)?;
        check::count("claims", claims.len(), 0)?;
        let commands = claims.into_iter().map(|(id, claim)| Command::claim(&self.name, id, claim));
        let replies = self.lanes().submit_all(&self.name, commands).await.into_iter();
        Ok(replies.map(|reply| Ok(expect!(Claim, reply?))).collect())
    }

    /// Looks a claim up by its id.
    pub async fn get_claim(&self, id: &str) -> Result<Claim, Error> {
        Ok(expect!(Claim, self.run(Command::read_claim(&self.name, id)?).await?).value)
    }

    /// Lists claims: one buyer's oldest first, and otherwise by id.
    pub async fn claims(
        &self,
        filter: &ClaimFilter,
        paging: &Paging,
    ) -> Result<Page<Claim>, Error> {
        let mut page = if let Some(user) = &filter.user {
            let after = paging.after.as_deref();
            let read = Command::read_claims_of(&self.name, user, after, paging.limit)?;
            expect!(Claims, self.run(read).await?)
        } else {
            self.list(paging.scan(self.lanes(), &self.name, ClaimRecord::view)).await?
        };
        page.data.retain(|claim| filter.state.is_none_or(|state| claim.state == state));
        Ok(page)
    }

    /// Waits, without a deadline, until everything acknowledged so far can be queried in the
    /// store's plain collections. Durability never depends on this.
    pub async fn flush(&self) -> Result<(), Error> {
        check::book_name("sale", &self.name)?;
        self.lanes().flush(&self.name).await
    }

    /// Runs a scan, which by itself would take a missing sale for an empty one.
    async fn list<T>(&self, scan: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        tokio::try_join!(biased; self.get(), scan).map(|(_, page)| page)
    }

    async fn run(&self, command: Command) -> Result<Reply, Error> {
        self.lanes().submit(&self.name, command).await
    }

    fn lanes(&self) -> &Lanes<SaleBook> {
        &self.rushlane.0.sales
    }
}
