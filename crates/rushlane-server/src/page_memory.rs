//! The memory budget for pages of lists that are being read.
//!
//! A page's size is known only after it is read, so a request first reads a sample of a few
//! elements. For a short list, the sample is the whole response. Otherwise it gives an estimate,
//! and the request waits for that much of the budget. A book whose store is not responding never
//! returns a sample, so it uses none of the budget.

use std::time::Duration;

use rushlane::{Error, Page, Rejection};
use rushlane_core::check::{self, PAGE_BYTES};
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::problem::Problem;
use crate::reply::{Answer, Reply};
use crate::response::to_json;
use crate::response_memory;

/// A sample can underestimate, so each page reserves at least this much. That also limits the
/// number of pages being read at once.
const MIN_SHARE_BYTES: usize = 1 << 20;
const SAMPLE_LENGTH: usize = 8;
const DEFAULT_LIMIT: usize = 100;

/// The memory that all pages being read share.
pub struct PageBudget {
    bytes: Semaphore,
    max_wait: Duration,
}

/// One request for a page.
pub struct PageRead<'a> {
    budget: &'a PageBudget,
    began: Instant,
    pub limit: usize,
}

impl PageBudget {
    pub fn new(bytes: usize, max_wait: Duration) -> Self {
        Self { bytes: Semaphore::new(bytes), max_wait }
    }

    pub fn begin(&self, limit: Option<usize>) -> Result<PageRead<'_>, Rejection> {
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        check::page_limit(limit)?;
        Ok(PageRead { budget: self, began: Instant::now(), limit })
    }
}

impl PageRead<'_> {
    pub fn sample_length(&self) -> usize {
        self.limit.min(SAMPLE_LENGTH)
    }

    /// Whether the sample holds all that the page would.
    fn is_whole<T>(&self, sample: &Page<T>) -> bool {
        // A page of events always has a `next`.
        sample.next.is_none() || sample.data.len() < SAMPLE_LENGTH || self.limit <= SAMPLE_LENGTH
    }

    /// Extends the deadline by the time that a long poll spent waiting, up to `wait`.
    pub fn after_waiting(self, wait: Duration) -> Self {
        Self { began: self.began + self.began.elapsed().min(wait), ..self }
    }

    /// Answers with the sample if that is the whole page, and otherwise with `whole`.
    pub async fn finish<T: Serialize>(
        self,
        sample: Page<T>,
        whole: impl Future<Output = Result<Page<T>, Error>>,
    ) -> Answer<Page<T>> {
        if self.is_whole(&sample) {
            Ok(Reply::read(sample))
        } else {
            self.read(sample, whole).await
        }
    }

    /// Answers with `whole`, which filters. It may read pages of the maximum length to fill this
    /// one, so it reserves memory for such a page.
    pub async fn search<T: Serialize>(
        self,
        sample: Page<T>,
        whole: impl Future<Output = Result<Page<T>, Error>>,
    ) -> Answer<Page<T>> {
        Self { limit: check::MAX_ELEMENTS, ..self }.read(sample, whole).await
    }

    /// Reads `whole` once the budget allows for a page of elements like those of the sample.
    async fn read<T: Serialize>(
        self,
        sample: Page<T>,
        whole: impl Future<Output = Result<Page<T>, Error>>,
    ) -> Answer<Page<T>> {
        let estimate = to_json(&sample.data).len() * self.limit / sample.data.len().max(1);
        drop(sample);
        let share = estimate.clamp(MIN_SHARE_BYTES, PAGE_BYTES) as u32;
        let read = async {
            let _share = self.budget.bytes.acquire_many(share).await;
            response_memory::admit_read(estimate).map_err(Problem::overloaded)?;
            Ok(Reply::read(whole.await?))
        };
        let answer = timeout_at(self.began + self.budget.max_wait, Box::pin(read)).await;
        answer.unwrap_or_else(|_| Err(Problem::overloaded("too many pages are being read")))
    }
}
