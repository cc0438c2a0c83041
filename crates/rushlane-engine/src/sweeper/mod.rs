//! Work that no request asks for. Every instance looks for it in every book.

pub(crate) mod checkpoints;
pub(crate) mod holds;

/// How many books a sweep attends to at once.
const CONCURRENT_BOOKS: usize = 8;
