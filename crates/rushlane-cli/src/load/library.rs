//! Buying through the library.

use rushlane::sale::{Claim, ClaimFilter, NewClaim, SaleHandle};
use rushlane::{Error, Paging, Rejection, Written};

use super::{Books, Click, Outcome, SKU, Shop};

impl Shop for SaleHandle {
    async fn buy(&self, mut clicks: Vec<Click>) -> anyhow::Result<Vec<Outcome>> {
        let claim = |Click { id, user }| (id, NewClaim::one(user, SKU));
        if clicks.len() == 1 {
            let (id, claim) = claim(clicks.remove(0));
            return Ok(vec![outcome(self.claim(id, claim).await)?]);
        }
        let results = self.claim_batch(clicks.into_iter().map(claim).collect()).await?;
        results.into_iter().map(outcome).collect()
    }

    async fn books(&self) -> anyhow::Result<Books> {
        let item = self.item(SKU).await?;
        let (mut claims, mut paging) = (0, Some(Paging::default().limit(1_000)));
        while let Some(this) = paging {
            let page = self.claims(&ClaimFilter::default(), &this).await?;
            claims += page.data.len() as u64;
            paging = page.next.map(|cursor| this.after(cursor));
        }
        Ok(Books { deducted: item.total - item.available, claims })
    }
}

fn outcome(result: Result<Written<Claim>, Error>) -> anyhow::Result<Outcome> {
    Ok(match result {
        Ok(claim) if claim.replayed => Outcome::Replayed,
        Ok(_) => Outcome::Won,
        Err(Error::Rejected(Rejection::SoldOut { .. })) => Outcome::SoldOut,
        Err(Error::Rejected(Rejection::LimitReached { .. })) => Outcome::LimitReached,
        Err(error) if error.is_retryable() => Outcome::TryAgain,
        Err(error) => return Err(error.into()),
    })
}
