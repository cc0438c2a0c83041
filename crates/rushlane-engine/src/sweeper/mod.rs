//! Background work that no request triggers. Every instance looks for it in every book.

pub(crate) mod checkpoints;
pub(crate) mod holds;

/// How many books a sweep handles at once.
const CONCURRENT_BOOKS: usize = 8;
