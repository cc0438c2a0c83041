//! Ranges of ids, which both stores compare byte by byte.

/// Returns the exclusive bounds of the ids that start with `prefix/` and sort after `prefix/after`.
pub(crate) fn ids_between(prefix: &str, after: &str) -> (String, String) {
    // '0' is the character after '/'.
    (format!("{prefix}/{after}"), format!("{prefix}0"))
}
