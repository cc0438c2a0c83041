//! `import`, `dedupe` and streams, which work on the user's own collections.

mod blocked_writes;
mod dedupe;
mod import;
mod streams;
