//! Asking for lists a page at a time.

use rushlane_core::{Page, Rejection, check};

/// Which page of a list to read. The default is the first 100 elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paging {
    pub(crate) after: Option<String>,
    pub(crate) limit: usize,
}

impl Default for Paging {
    fn default() -> Self {
        Self { after: None, limit: 100 }
    }
}

impl Paging {
    /// Continues after the [`Page::next`] of an earlier page.
    #[must_use]
    pub fn after(self, cursor: impl Into<String>) -> Self {
        Self { after: Some(cursor.into()), ..self }
    }

    /// Asks for up to `limit` elements: from 1 to 1,000.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// The key to continue after, in a list that is ordered by key.
    pub(crate) fn key(&self) -> Result<&str, Rejection> {
        check::page_limit(self.limit)?;
        self.after.as_deref().map_or(Ok(""), |key| check::id("after", key).map(|()| key))
    }

    /// Cuts `limit + 1` elements to a page. The extra one shows whether the list goes on.
    pub(crate) fn cut<T>(&self, mut data: Vec<T>, key: impl Fn(&T) -> &str) -> Page<T> {
        let goes_on = data.len() > self.limit;
        data.truncate(self.limit);
        let next = data.last().filter(|_| goes_on).map(|last| key(last).to_owned());
        Page { data, next }
    }
}
