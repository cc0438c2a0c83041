//! Reply types that all kinds of book share.

use serde::Serialize;

/// The result of a write that the caller identified with an id or a name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written<T> {
    /// The current state of what was written.
    pub value: T,
    /// Whether an earlier request had already made this write, so that this request changed
    /// nothing.
    pub replayed: bool,
}

impl<T> Written<T> {
    pub(crate) fn first(value: T) -> Self {
        Self { value, replayed: false }
    }

    pub(crate) fn replay(value: T) -> Self {
        Self { value, replayed: true }
    }
}

/// One page of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Page<T> {
    /// This page's elements.
    pub data: Vec<T>,
    /// The cursor to pass as `after` to get the next page. The list has ended only when there is no
    /// cursor, however short the page is.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// A page of `data`, with `next` as the cursor of the following page.
    pub fn new(data: Vec<T>, next: Option<String>) -> Self {
        Self { data, next }
    }
}
