//! `import`, `dedupe` and streams, on collections of the user's own.

mod dedupe;
mod import;
mod refusals;
mod streams;
