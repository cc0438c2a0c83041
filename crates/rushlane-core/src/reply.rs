//! Shapes that the replies of every kind of book share.

use serde::Serialize;

/// The result of a write that the caller named with an id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written<T> {
    /// The thing as it is now.
    pub value: T,
    /// Whether an earlier request had already made it, so that this one changed nothing.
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
    /// Pass this as `after` for the next page. Only its absence means that the list has ended.
    #[cfg_attr(feature = "openapi", schema(required))]
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// A page of `data`, which the page at `next` follows.
    pub fn new(data: Vec<T>, next: Option<String>) -> Self {
        Self { data, next }
    }
}
