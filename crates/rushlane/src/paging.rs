//! Asking for lists a page at a time.

use rushlane_core::{Page, Rejection, check};

/// Which page of a list to read. The default is the first 100 elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paging {
    pub(crate) after: Option<String>,
    pub(crate) limit: usize,
    pub(crate) is_newest_first: bool,
}

impl Default for Paging {
    fn default() -> Self {
        Self { after: None, limit: 100, is_newest_first: false }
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

    /// Begins with the newest element. Only a buyer's claims, an account's transfers and a statement can be
    /// read in this order.
    #[must_use]
    pub fn newest_first(self) -> Self {
        Self { is_newest_first: true, ..self }
    }

    pub(crate) fn check_oldest_first(&self) -> Result<(), Rejection> {
        let reason =
            "can be newest first only for a buyer's claims, an account's transfers or a statement";
        if self.is_newest_first { Err(Rejection::invalid("order", reason)) } else { Ok(()) }
    }

    /// The key to continue after, in a list that is ordered by key.
    pub(crate) fn key(&self) -> Result<String, Rejection> {
        check::page_limit(self.limit)?;
        self.check_oldest_first()?;
        let key = self.after.as_deref().map_or(Some(String::new()), key_of);
        key.ok_or_else(|| Rejection::invalid("after", "is not a cursor of this list"))
    }
}

/// Truncates a list that is ordered by key to `length` elements. If it was longer, the page gets a
/// cursor.
pub(crate) fn truncate_to_page<T>(
    mut data: Vec<T>,
    length: usize,
    key: impl Fn(&T) -> &str,
) -> Page<T> {
    let has_more = data.len() > length;
    data.truncate(length);
    let next = data.last().filter(|_| has_more).map(|last| cursor_of(key(last)));
    Page::new(data, next)
}

/// Encodes the key's length and bytes in hexadecimal. That is safe in a URL, and the length exposes
/// a truncated cursor.
pub(crate) fn cursor_of(key: &str) -> String {
    // A key of two ids can be longer than 255 bytes.
    let start = format!("k{:02x}", key.len() % 256);
    key.bytes().fold(start, |cursor, byte| cursor + &format!("{byte:02x}"))
}

fn key_of(cursor: &str) -> Option<String> {
    let byte = |start| u8::from_str_radix(cursor.get(start..start + 2)?, 16).ok();
    let bytes = (3..cursor.len()).step_by(2).map(byte).collect::<Option<_>>()?;
    String::from_utf8(bytes).ok().filter(|key| cursor_of(key) == cursor)
}
