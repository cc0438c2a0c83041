//! Buying through the library.

use rushlane::sale::{ClaimFilter, NewClaim, SaleHandle};
use rushlane::{Error, Page, Paging, Rejection, Written};

use crate::{Attempt, Outcome, SKU, Shop, Totals};

impl Shop for SaleHandle {
    async fn buy(&self, mut attempts: Vec<Attempt>) -> anyhow::Result<Vec<Outcome>> {
        let claim = |Attempt { id, user }| (id, NewClaim::one(user, SKU));
        if attempts.len() == 1 {
            let (id, claim) = claim(attempts.remove(0));
            return Ok(vec![outcome(self.claim(id, claim).await)?]);
        }
        let results = self.claim_batch(attempts.into_iter().map(claim).collect()).await?;
        results.into_iter().map(outcome).collect()
    }

    async fn totals(&self) -> anyhow::Result<Totals> {
        let all = ClaimFilter::default();
        Ok(Totals {
            deducted: sum(async |at| self.items(at).await, |it| it.total - it.available).await?,
            claims: sum(async |at| self.claims(&all, at).await, |_| 1).await?,
        })
    }
}

/// Adds up a figure over every page of a list.
pub async fn sum<T>(
    read: impl AsyncFn(&Paging) -> Result<Page<T>, Error>,
    figure: impl Fn(&T) -> u64,
) -> Result<u64, Error> {
    let (mut sum, mut paging) = (0, Some(Paging::default().limit(1_000)));
    while let Some(this) = paging {
        let page = read(&this).await?;
        sum += page.data.iter().map(&figure).sum::<u64>();
        paging = page.next.map(|cursor| this.after(cursor));
    }
    Ok(sum)
}

/// Classifies the result of a write. An error that is not retryable ends the run.
pub fn outcome<T>(result: Result<Written<T>, Error>) -> anyhow::Result<Outcome> {
    Ok(match result {
        Ok(claim) if claim.replayed => Outcome::Replayed,
        Ok(_) => Outcome::Won,
        Err(Error::Rejected(Rejection::SoldOut { .. })) => Outcome::SoldOut,
        Err(Error::Rejected(Rejection::LimitReached { .. })) => Outcome::LimitReached,
        Err(error) if error.is_retryable() => Outcome::TryAgain,
        Err(error) => return Err(error.into()),
    })
}
